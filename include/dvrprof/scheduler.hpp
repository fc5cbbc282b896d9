// A work scheduler in the style of Softshell: a persistent kernel, queues on the device, spawning,
// priorities and re-convergence; and the splitting of long items among lanes. docs/scheduler.md
// describes it. It is optional: dvrprof.hpp does not include it, and it needs no frame.
#pragma once

#include "dvrprof/detail/hide_macros.inc"

#include <algorithm>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "dvrprof/scheduler/splitter.hpp"

namespace dvrprof {
inline namespace DVRPROF_DETAIL_MODE {

struct SchedulerOptions {
  /// The items that can wait at each priority. It is rounded up to a power of two.
  std::size_t capacity = std::size_t{1} << 20;
  unsigned priorities = 1;       ///< Up to 4.
  unsigned block_threads = 128;  ///< A multiple of 32.
  unsigned blocks = 0;           ///< 0: as many as are resident at once.
  bool warp_items = false;       ///< A whole warp runs each item, and not one thread.
  /// Less than a block's worth of items waits until no block is running. That keeps lanes busy, but
  /// holds up work that others depend on.
  bool fill_blocks = true;
  cudaStream_t stream = nullptr;
  std::string pass{};  ///< As in LaunchConfig.
  /// As in LaunchConfig. In a frame it also decides how many blocks count as resident.
  unsigned registers_per_thread = 0;
};

struct SchedulerStats {
  unsigned blocks = 0;
  std::uint64_t batches = 0;
  std::uint64_t spawned_items = 0;
  std::uint64_t regroupings = 0;  ///< The batches that were put back.
  std::uint64_t moved_items = 0;  ///< The live items in those.
};

/// Owns the queues. It runs one procedure at a time, and can be used again, also after an error.
template <class Item>
class Scheduler : public detail::SchedulerMemory {
  static_assert(std::is_trivially_copyable_v<Item>, "items are copied as bytes");

 public:
  explicit Scheduler(const SchedulerOptions& options = {}) : options_(options) {
    require(options.capacity - 1 < std::size_t{1} << 31, "a capacity from 1 to 2^31");
    require(options.priorities - 1 < detail::max_priorities, "1 to 4 priorities");
    require(options.block_threads - 1 < 1024 && options.block_threads % 32 == 0,
            "blocks of up to 1024 threads, in whole warps");
    require(options.registers_per_thread <= 255, "at most 255 registers a thread");
    while (capacity() < options.capacity) ++capacity_shift_;
    allocate(states_offset() + slots() * sizeof(detail::u32));
  }

  /// Runs the items procedure.seed(0) to procedure.seed(seeds - 1), and all that they spawn,
  /// through procedure.run(item, spawn). It waits for them, and throws if a queue overflows.
  template <class Procedure>
  SchedulerStats run(const Procedure& procedure, std::uint64_t seeds) {
    return serve(detail::RunOnce<Item, Procedure>{procedure}, seeds, {1, 0});
  }

  /// Likewise, for a procedure whose items iterate, and may change threads in between:
  ///
  ///     State resume(const Item&) const;
  ///     bool run(State&, unsigned iterations, const Spawner<Item>&) const;  // true if unfinished
  ///     Item suspend(const State&) const;
  template <class Procedure>
  SchedulerStats run(const Procedure& procedure, std::uint64_t seeds, Reconvergence rule) {
    require_valid(rule);
    require(!options_.warp_items, "items of one thread for re-convergence");
    return serve(procedure, seeds, rule);
  }

 private:
  using Counters = detail::QueueCounters;
  using Queue = detail::Queue<Item>;

  std::size_t capacity() const { return std::size_t{1} << capacity_shift_; }
  std::size_t slots() const { return capacity() * options_.priorities; }
  std::size_t states_offset() const {
    return sizeof(Counters) + slots() * Queue::words * sizeof(uint4);
  }

  template <class Procedure>
  SchedulerStats serve(const Procedure& procedure, std::uint64_t seeds, Reconvergence rule) {
    require(seeds < std::uint64_t{1} << 62, "fewer than 2^62 seeds");
    const unsigned item_threads = options_.warp_items ? 32 : 1;
    const Queue queue{at<Counters>(0),
                      at<uint4>(sizeof(Counters)),
                      at<detail::u32>(states_offset()),
                      capacity_shift_,
                      options_.priorities,
                      options_.block_threads / item_threads,
                      options_.fill_blocks,
                      seeds};
    Counters counters{};
    counters.unfinished = seeds;
    const cudaStream_t stream = options_.stream;  // NOLINT(misc-misplaced-const)
    check(
        cudaMemcpyAsync(queue.counters, &counters, sizeof counters, cudaMemcpyHostToDevice, stream),
        "start");
    check(cudaMemsetAsync(queue.states, 0, slots() * sizeof *queue.states, stream), "start");
    const unsigned blocks =
        launch_workers(detail::WorkerJob<Item, Procedure>{queue, procedure, rule, item_threads});
    check(
        cudaMemcpyAsync(&counters, queue.counters, sizeof counters, cudaMemcpyDeviceToHost, stream),
        "finish");
    check(cudaStreamSynchronize(stream), "finish");
    throw_failure(counters.failure);
    std::uint64_t pushed = 0;
    for (const Counters::Level& level : counters.levels) pushed += level.tail;
    return {blocks, counters.batches, pushed - counters.moved_items, counters.regroupings,
            counters.moved_items};
  }

  void throw_failure(detail::u32 failure) const {
    if (failure == Counters::full) {
      throw Error("dvrprof: a queue of " + std::to_string(capacity()) +
                  " items is full, and work was left undone; raise SchedulerOptions::capacity");
    }
    if (failure == Counters::bad_priority) {
      throw Error("dvrprof: an item was spawned with a priority above " +
                  std::to_string(options_.priorities - 1) + "; raise SchedulerOptions::priorities");
    }
    if (failure != Counters::none)
      throw Error("dvrprof: the scheduler gave up waiting for a block that was using its queue");
  }

  /// Returns the number of blocks.
  template <class Procedure>
  unsigned launch_workers(const detail::WorkerJob<Item, Procedure>& job) const {
    const unsigned threads = options_.block_threads;
    unsigned blocks = options_.blocks;
    const detail::LaunchLabel label{options_.pass, options_.registers_per_thread};
#if DVRPROF_DETAIL_CUDA
    const auto frame = detail::LaunchGate::instance().frame_needs();
    void (*kernel)(detail::WorkerJob<Item, Procedure>) = detail::serve_queue<Item, Procedure>;
    if (frame) kernel = detail::serve_queue_in_frame<Item, Procedure>;
    if (blocks == 0) {
      int device = 0, sms = 0, fitting = 0;
      check(cudaGetDevice(&device), "find the GPU");
      check(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, device), "count the SMs");
      check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&fitting, kernel,
                                                          static_cast<int>(threads), 0),
            "find its occupancy");
      auto resident = static_cast<unsigned>(fitting);
      if (frame) {
        const unsigned bare = label.needs(*frame).registers_per_thread;
        resident = std::min(resident, detail::warps_in_registers(bare) / (threads / 32));
      }
      blocks = static_cast<unsigned>(sms) * std::max(resident, 1U);
    }
    dvrprof::launch(
        kernel, {blocks, threads, 0, options_.stream, label.pass, label.registers_per_thread}, job);
#else
    // Blocks that are not resident would start only when all is done.
    const unsigned resident = detail::CpuCapture::resident_blocks(threads, label);
    if (blocks == 0) blocks = resident;
    using Worker = detail::Worker<Item, Procedure>;
    std::vector<Worker> workers(std::size_t{std::min(blocks, resident)} * threads);
    const detail::Persistence persistence{
        [&](detail::u32 block) { return workers[std::size_t{block} * threads].is_busy(); },
        [&] { return job.queue.has_offer(); }, [&] { return job.queue.has_ended(); }};
    const auto turn = [&] {
      // On the stack, which stands for registers: hooks leave it out of the caches.
      const auto own_job = job;
      Worker& kept = workers[std::size_t{blockIdx.x} * threads + threadIdx.x];
      Worker worker = kept;
      worker.take_turn(own_job);
      kept = worker;
    };
    detail::CpuCapture::run({turn, reinterpret_cast<detail::u64>(&Scheduler::require),
                             std::min(blocks, resident), threads, 0, label, &persistence});
#endif
    return blocks;
  }

  SchedulerOptions options_;
  detail::u32 capacity_shift_ = 0;
};

}  // namespace DVRPROF_DETAIL_MODE
}  // namespace dvrprof

#include "dvrprof/detail/restore_macros.inc"
