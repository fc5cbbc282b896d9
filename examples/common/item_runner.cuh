// Runs a procedure of the scheduler's in any way: with a thread for each item, with re-convergence,
// or split.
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

/// Those of each schedule's kernel, without hooks.
struct ScheduleRegisters {
  unsigned plain, regrouped, split;
};

template <class Item>
class ItemRunner {
 public:
  ItemRunner(const Regrouping& regrouping, unsigned items, const char* pass,
             ScheduleRegisters registers)
      : regrouping_(regrouping), items_(items), pass_(pass), registers_(registers.plain) {
    if (regrouping.splits())
      splitter_.emplace(items, dvrprof::SplitOptions{nullptr, pass, registers.split});
    if (regrouping.is_plain() || regrouping.splits()) return;
    dvrprof::SchedulerOptions options;
    // Blocks take seeds only while the queue is short, so it holds little more than they do.
    options.capacity = std::min<std::size_t>(items, options.capacity);
    options.block_threads = block_threads;
    options.blocks = regrouping.blocks;
    options.pass = pass;
    options.registers_per_thread = registers.regrouped;
    scheduler_.emplace(options);
  }

  void add_queue_to(std::vector<NamedBuffer>& buffers) const {
    if (scheduler_) buffers.push_back({"queue", scheduler_->data(), scheduler_->size()});
    if (splitter_) buffers.push_back({"queue", splitter_->data(), splitter_->size()});
  }

  /// See Splitter::run() for `most_iterations`.
  template <class Procedure>
  void run(const Procedure& procedure, RunStats& stats, unsigned most_iterations) {
    const dvrprof::Reconvergence rule{regrouping_.interval(), regrouping_.threshold()};
    if (scheduler_)
      return stats.add_scheduled(scheduler_->run(Scheduled<Procedure>{procedure}, items_, rule));
    if (splitter_) {
      splitter_->run(procedure, items_, rule, most_iterations);
      stats.launches += 2;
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
  std::optional<dvrprof::Splitter<Item>> splitter_;
};

}  // namespace examples
