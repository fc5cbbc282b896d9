// Runs the threads of a block on one host thread.
//
// Hooks change no values, so lanes need not run in step. Each runs alone until it returns or has to
// meet others, and only then does it need a fiber of its own: in a kernel without barriers, votes
// and shuffles, one fiber runs a whole warp, lane after lane.
#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <exception>
#include <functional>
#include <string>
#include <vector>

#include "dvrprof/cpu/block_memory.hpp"
#include "dvrprof/cpu/fiber.hpp"
#include "dvrprof/cpu/threads.hpp"

namespace dvrprof::detail {

/// Follows the running of a block. Threads and warps are numbered within the block.
class BlockObserver {
 public:
  virtual void thread_resumes(u32 thread) = 0;
  virtual void thread_pauses(u32 thread) = 0;
  /// All of the warp's lanes have returned, or wait at one point.
  virtual void warp_converges(u32 warp) = 0;

 protected:
  ~BlockObserver() = default;
};

/// It belongs to the host thread that made it.
class BlockRunner final : private Meetings {
 public:
  /// `observer` may be null.
  BlockRunner(const std::function<void()>& kernel, dim3 grid, dim3 block, BlockMemory& memory,
              BlockObserver* observer)
      : kernel_(kernel),
        memory_(memory),
        observer_(observer),
        threads_(std::size_t{block.x} * block.y * block.z) {
    for (u32 i = 0; i < threads_.size(); ++i) {
      threads_[i].index = {i % block.x, i / block.x % block.y, i / block.x / block.y};
    }
    idle_fibers_.reserve(threads_.size());  // a fiber has nowhere to throw to
    gridDim = grid;
    blockDim = block;
    running_block = this;
  }
  BlockRunner(const BlockRunner&) = delete;
  BlockRunner& operator=(const BlockRunner&) = delete;
  ~BlockRunner() { running_block = nullptr; }

  /// Throws what the kernel throws, and on a deadlock. The runner is then of no further use.
  void run(u64 block) {
    blockIdx = {static_cast<u32>(block % gridDim.x),
                static_cast<u32>(block / gridDim.x % gridDim.y),
                static_cast<u32>(block / gridDim.x / gridDim.y)};
    for (Thread& thread : threads_) thread.state = State::fresh;
    do {
      for (u32 first = 0; first < threads_.size(); first += warp_size) run_warp(first);
    } while (release_barrier());
  }

  /// Whether any block so far has come to a __syncthreads.
  bool has_synchronised() const { return has_synchronised_; }

 private:
  enum class State : u8 { fresh, ready, at_warp, at_active, at_barrier, returned };

  struct Thread {
    uint3 index{};
    State state = State::fresh;
    Fiber* fiber = nullptr;
    u32 lanes = 0;  ///< Whom it waits for; afterwards, who came.
    u64 value = 0;  ///< What it brings to the meeting.
  };

  Exchange meet_warp(u32 lanes, u64 value) override {
    const u32 lane = current_ % warp_size;
    return {lane, wait(State::at_warp, lanes | 1U << lane, value), exchanged_.data()};
  }
  u32 meet_active(u32 line) override { return wait(State::at_active, 0, line); }
  Count meet_block(bool vote) override {
    has_synchronised_ = true;
    wait(State::at_barrier, 0, vote ? 1 : 0);
    return barrier_count_;
  }
  void* dynamic_shared() override { return memory_.dynamic_shared(); }

  u32 wait(State state, u32 lanes, u64 value) {
    Thread& thread = threads_[current_];
    thread.lanes = lanes;
    thread.value = value;
    pause(state);
    thread.fiber->switch_to(scheduler_);
    return thread.lanes;
  }

  void enter(u32 thread) {
    current_ = thread;
    threadIdx = threads_[thread].index;
    if (observer_ != nullptr) observer_->thread_resumes(thread);
  }

  void pause(State state) {
    threads_[current_].state = state;
    if (observer_ != nullptr) observer_->thread_pauses(current_);
  }

  static void fiber_main() {
    auto& self = static_cast<BlockRunner&>(*running_block);
    Fiber::entered_from(self.scheduler_);
    for (;;) {
      Fiber* const fiber = self.threads_[self.current_].fiber;
      try {
        self.kernel_();
      } catch (...) {
        self.failure_ = std::current_exception();
      }
      self.pause(State::returned);
      const u32 next = self.current_ + 1;
      if (!self.failure_ && next % warp_size != 0 && next < self.threads_.size() &&
          self.threads_[next].state == State::fresh) {
        self.threads_[next].fiber = fiber;
        self.enter(next);
      } else {
        self.idle_fibers_.push_back(fiber);
        fiber->switch_to(self.scheduler_);
      }
    }
  }

  Fiber* take_fiber() {
    if (!idle_fibers_.empty()) {
      Fiber* const fiber = idle_fibers_.back();
      idle_fibers_.pop_back();
      return fiber;
    }
    // The stacks' tops are staggered, or they would all compete for one set of the processor's
    // cache.
    const auto index = static_cast<u32>(fibers_.size());
    const std::size_t bytes = BlockMemory::stack_bytes - std::size_t{index % 128} * 448;
    return &fibers_.emplace_back(memory_.take_stack(index), bytes, fiber_main);
  }

  /// Runs the warp that begins at thread `first` until each lane has returned or is at a barrier.
  void run_warp(u32 first) {
    const u32 end = std::min(first + warp_size, static_cast<u32>(threads_.size()));
    do {
      for (u32 i = first; i < end; ++i) {
        Thread& thread = threads_[i];
        if (thread.state == State::fresh) {
          thread.fiber = take_fiber();
        } else if (thread.state != State::ready) {
          continue;
        }
        enter(i);
        scheduler_.switch_to(*thread.fiber);
        if (failure_) std::rethrow_exception(failure_);
      }
    } while (release_lanes(first, end - first));
    if (observer_ != nullptr) observer_->warp_converges(first / warp_size);
  }

  /// Ends the meetings within a warp that can end. Returns whether there were any.
  bool release_lanes(u32 first, u32 count) {
    Thread* const warp = &threads_[first];
    const auto lanes_where = [&](const auto& holds) {
      u32 lanes = 0;
      for (u32 lane = 0; lane < count; ++lane) lanes |= holds(warp[lane]) ? 1U << lane : 0;
      return lanes;
    };
    const u32 alive = lanes_where([](const Thread& t) { return t.state != State::returned; });
    const u32 at_warp = lanes_where([](const Thread& t) { return t.state == State::at_warp; });
    const auto release = [&](u32 lanes) {
      for_each_lane(lanes, [&](u32 lane) {
        exchanged_[lane] = warp[lane].value;
        warp[lane].lanes = lanes;
        warp[lane].state = State::ready;
      });
    };

    bool released = false;
    for (u32 unseen = at_warp; unseen != 0;) {
      const u32 wanted = warp[__builtin_ctz(unseen)].lanes & alive;
      const u32 come = lanes_where([&](const Thread& t) {
        return t.state == State::at_warp && (t.lanes & alive) == wanted;
      });
      unseen &= ~come;
      if (come != wanted) continue;
      release(come);
      released = true;
      if (come == alive && observer_ != nullptr) observer_->warp_converges(first / warp_size);
    }
    if (released) return true;

    // The earliest line goes first, so that its lanes can catch up with those further down.
    u64 line = ~0ULL;
    for (u32 lane = 0; lane < count; ++lane) {
      if (warp[lane].state == State::at_active) line = std::min(line, warp[lane].value);
    }
    const u32 active = lanes_where(
        [&](const Thread& t) { return t.state == State::at_active && t.value == line; });
    release(active);
    if (active == 0 && at_warp != 0) {
      throw Error("dvrprof: deadlock in warp " + std::to_string(first / warp_size) + " of block (" +
                  std::to_string(blockIdx.x) + ", " + std::to_string(blockIdx.y) + ", " +
                  std::to_string(blockIdx.z) + "): the mask of a *_sync call names lanes that " +
                  "wait at __syncthreads or with another mask");
    }
    return active != 0;
  }

  bool release_barrier() {
    barrier_count_ = {0, 0};
    for (Thread& thread : threads_) {
      if (thread.state != State::at_barrier) continue;
      thread.state = State::ready;
      barrier_count_.yes += static_cast<u32>(thread.value);
      ++barrier_count_.threads;
    }
    return barrier_count_.threads != 0;
  }

  const std::function<void()>& kernel_;
  BlockMemory& memory_;
  BlockObserver* observer_;
  std::vector<Thread> threads_;
  u32 current_ = 0;
  std::array<u64, warp_size> exchanged_{};  // one warp runs at a time
  Count barrier_count_{};
  bool has_synchronised_ = false;
  Fiber scheduler_;
  std::deque<Fiber> fibers_;
  std::vector<Fiber*> idle_fibers_;
  std::exception_ptr failure_;
};

}  // namespace dvrprof::detail
