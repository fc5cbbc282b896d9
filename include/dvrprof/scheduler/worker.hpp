// The scheduler's persistent kernel: each block takes a batch, runs it, and regroups what is left.
#pragma once

#include "dvrprof/scheduler/queue.hpp"

namespace dvrprof {
inline namespace DVRPROF_DETAIL_MODE {

/// Lets a running item add more.
template <class Item>
class Spawner {
 public:
  __device__ explicit Spawner(const detail::Queue<Item>& queue) : queue_(queue) {}

  /// Any lanes may call it. The new item sees what the caller has written before, through loads
  /// that do not use the read-only cache. Higher priorities go first, as a rule.
  __device__ void operator()(const Item& item, unsigned priority = 0) const {
    DVRPROF_SCOPE("queue");
    queue_.push(__activemask(), item, priority);
  }

 private:
  const detail::Queue<Item>& queue_;
};

/// Every `interval` iterations (L), a block whose live items are fewer than the fraction
/// `threshold` (P) of its batch puts them back, to be regrouped with others.
struct Reconvergence {
  unsigned interval = 20;
  double threshold = 0.7;
};

}  // namespace DVRPROF_DETAIL_MODE

namespace detail {
inline namespace DVRPROF_DETAIL_MODE {

/// Makes a procedure without iterations look like one with.
template <class Item, class Procedure>
struct RunOnce {
  using State = Item;

  Procedure procedure;

  __device__ Item seed(u64 index) const { return procedure.seed(index); }
  __device__ State resume(const Item& item) const { return item; }
  __device__ Item suspend(const State& state) const { return state; }
  __device__ bool run(State& state, u32 /*iterations*/, const Spawner<Item>& spawn) const {
    procedure.run(state, spawn);
    return false;
  }
};

template <class Item, class Procedure>
struct WorkerJob {
  Queue<Item> queue;
  Procedure procedure;
  Reconvergence rule;
  u32 item_threads;
};

/// What a thread keeps from one turn to the next.
template <class Item, class Procedure>
class Worker {
 public:
  using Job = WorkerJob<Item, Procedure>;

  /// The same for all threads of a block.
  __host__ __device__ bool is_busy() const { return batch_size_ != 0; }

  /// Runs one interval, of a new batch if need be. Returns false if there was no work. The whole
  /// block must call it.
  __device__ bool take_turn(const Job& job) {
    if (!is_busy() && !take_batch(job)) return false;
    const Queue<Item>& queue = job.queue;
    if (live_) live_ = job.procedure.run(state_, job.rule.interval, Spawner<Item>(queue));
    const int live = __syncthreads_count(live_ ? 1 : 0);
    if (live != 0 && live >= job.rule.threshold * batch_size_) return true;

    DVRPROF_SCOPE("queue");
    if (live != 0) {
      const u32 lanes = __ballot_sync(all_lanes, live_ ? 1 : 0);
      if (live_) {
        DVRPROF_COUNT(DVRPROF_DETAIL_REGROUPED_COUNTER, 1);
        queue.push(lanes, job.procedure.suspend(state_), 0);
      }
      __syncthreads();
    }
    DVRPROF_NO_PIXEL();
    if (threadIdx.x == 0) {
      if (live != 0) {
        atomicAdd(&queue.counters->regroupings, u64{1});
        atomicAdd(&queue.counters->moved_items, static_cast<u64>(live));
      }
      queue.finish(batch_size_);
    }
    batch_size_ = 0;
    return true;
  }

 private:
  __device__ static Batch wait_for_batch(const Queue<Item>& queue) {
    for (u32 waits = 0; !queue.has_ended(); ++waits) {
      const Batch batch = queue.claim();
      // On the CPU an idle block waits between its turns.
      if (batch.size != 0 || !DVRPROF_DETAIL_CUDA) return batch;
      let_others_run(waits);
    }
    return {};
  }

  __device__ bool take_batch(const Job& job) {
    const Queue<Item>& queue = job.queue;
    const u32 index = threadIdx.x / job.item_threads;
    __shared__ Batch batch;
    Item item{};
    {
      DVRPROF_SCOPE("queue");
      if (threadIdx.x == 0) batch = wait_for_batch(queue);
      __syncthreads();
      batch_size_ = batch.size;
      live_ = index < batch.size;
      if (!batch.of_seeds) {
        live_ = live_ && queue.read(batch, index, item);
        if (job.item_threads > 1) {
          __syncwarp();  // all must have read the slot before one empties it
          live_ = __all_sync(all_lanes, live_ ? 1 : 0) != 0;
        }
        if (live_ && threadIdx.x % job.item_threads == 0) queue.release(batch, index);
        // No thread may wait for a slot that its own block has still to empty.
        __syncthreads();
      }
    }
    if (live_ && batch.of_seeds) item = job.procedure.seed(batch.first_seed + index);
    if (live_) state_ = job.procedure.resume(item);
    return is_busy();
  }

  typename Procedure::State state_{};
  bool live_ = false;
  u32 batch_size_ = 0;
};

#if DVRPROF_DETAIL_CUDA
template <class Item, class Procedure>
static __global__ void serve_queue(WorkerJob<Item, Procedure> job) {
  Worker<Item, Procedure> worker;
  while (worker.take_turn(job)) {
  }
}

// A limit on registers needs CUDA 12.4. With -rdc or -G, functions that exceed it would not link.
#if DVRPROF_DETAIL_HOOKS && defined(__maxnreg__) && !defined(__CUDACC_RDC__) && \
    !defined(__CUDACC_DEBUG__)
/// The kernel of a frame. Hooks add registers, so fewer blocks would be resident than without them,
/// and would divide the work differently. With 32 registers, any number of blocks is resident
/// that the bare kernel could have. What it spills is not recorded.
template <class Item, class Procedure>
static __global__ void __maxnreg__(32) serve_queue_in_frame(WorkerJob<Item, Procedure> job) {
  Worker<Item, Procedure> worker;
  while (worker.take_turn(job)) {
  }
}
#else
template <class Item, class Procedure>
static constexpr auto serve_queue_in_frame = serve_queue<Item, Procedure>;
#endif
#endif

}  // namespace DVRPROF_DETAIL_MODE
}  // namespace detail
}  // namespace dvrprof
