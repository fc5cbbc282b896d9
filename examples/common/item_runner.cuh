// Runs a procedure of the scheduler's either way: a thread for each item, or with re-convergence.
#pragma once

#include <dvrprof/scheduler.hpp>
#include <optional>

#include "common/buffer.hpp"
#include "common/regrouping.hpp"
#include "common/run_stats.hpp"

namespace examples {

/// The procedure's iterate() is the loop, which both forms share.
template <class Procedure>
static __global__ void run_plainly(Procedure procedure, unsigned items) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= items) return;
  typename Procedure::State state = procedure.resume(procedure.seed(index));
  procedure.iterate(state, ~0U);
}

/// The same procedure in the form that the scheduler takes.
template <class Procedure>
struct Scheduled : Procedure {
  template <class Spawner>
  __device__ bool run(typename Procedure::State& state, unsigned iterations,
                      const Spawner& /*spawn*/) const {
    return this->iterate(state, iterations);
  }
};

template <class Item>
class ItemRunner {
 public:
  /// `registers` are those of the kernel that `regrouping` chooses, without hooks.
  ItemRunner(const Regrouping& regrouping, unsigned items, const char* pass, unsigned registers)
      : regrouping_(regrouping), items_(items), pass_(pass), registers_(registers) {
    if (regrouping.is_plain()) return;
    dvrprof::SchedulerOptions options;
    // Blocks take seeds only while the queue is short, so it holds little more than they do.
    options.capacity = std::min<std::size_t>(items, options.capacity);
    options.block_threads = block_threads;
    options.blocks = regrouping.blocks;
    options.pass = pass;
    options.registers_per_thread = registers;
    scheduler_.emplace(options);
  }

  void add_queue_to(std::vector<NamedBuffer>& buffers) const {
    if (scheduler_) buffers.push_back({"queue", scheduler_->data(), scheduler_->size()});
  }

  template <class Procedure>
  void run(const Procedure& procedure, RunStats& stats) {
    if (scheduler_) {
      stats.add_scheduled(scheduler_->run(Scheduled<Procedure>{procedure}, items_,
                                          {regrouping_.interval(), regrouping_.threshold()}));
      return;
    }
    const unsigned blocks = (items_ + block_threads - 1) / block_threads;
    dvrprof::launch(run_plainly<Procedure>, {blocks, block_threads, 0, nullptr, pass_, registers_},
                    procedure, items_);
    ++stats.launches;
  }

 private:
  static constexpr unsigned block_threads = 128;

  Regrouping regrouping_;
  unsigned items_;
  const char* pass_;
  unsigned registers_;
  std::optional<dvrprof::Scheduler<Item>> scheduler_;
};

}  // namespace examples
