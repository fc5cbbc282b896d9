// Predicts what the scheduler's re-convergence would make of a plain kernel's loop, from nothing
// but the number of iterations that each thread took.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <queue>
#include <utility>
#include <vector>

#include "dvrprof/detail/config.hpp"

namespace dvrprof::detail {

struct RegroupingRule {
  u32 interval;      ///< L: the iterations between two checks of how many threads are live.
  double threshold;  ///< P: a block regroups once fewer than this fraction are live.
};

struct RegroupingOutcome {
  u64 iterations = 0;  ///< The iterations that warps execute.
  u64 regroupings = 0;
  u64 moved_items = 0;
};

/// The rules that a report has predictions for.
inline std::vector<RegroupingRule> predicted_rules() {
  std::vector<RegroupingRule> rules;
  for (const u32 interval : {1, 5, 20, 50}) {
    for (const double threshold : {0.25, 0.5, 0.7, 0.95}) rules.push_back({interval, threshold});
  }
  return rules;
}

/// Simulates the policy of scheduler/queue.hpp, with an iteration as the unit of time. A work item
/// is represented by the number of iterations that it has left.
class RegroupingModel {
 public:
  /// `seeds` has each thread's number of iterations, in whole blocks, in the order of the launch.
  RegroupingModel(const std::vector<u32>& seeds, u32 block_threads, u64 resident_blocks,
                  RegroupingRule rule)
      : seeds_(seeds),
        block_threads_(block_threads),
        rule_(rule),
        survivors_(std::clamp<u64>(resident_blocks, 1, seeds.size() / block_threads + 1)) {}

  RegroupingOutcome run() && {
    std::vector<u32> idle;
    for (auto block = static_cast<u32>(survivors_.size()); block-- != 0;) idle.push_back(block);
    for (u64 now = 0;;) {
      for (; !idle.empty() && take_batch(); idle.pop_back())
        running_.emplace(now + run_batch(survivors_[idle.back()]), idle.back());
      if (running_.empty()) return outcome_;
      const auto [end, block] = running_.top();
      running_.pop();
      now = end;
      queue_.insert(queue_.end(), survivors_[block].begin(), survivors_[block].end());
      idle.push_back(block);
    }
  }

 private:
  bool take_batch() {
    const bool full = queue_.size() >= block_threads_;
    if (!full && next_seed_ != seeds_.size()) {
      batch_.assign(&seeds_[next_seed_], &seeds_[next_seed_] + block_threads_);
      next_seed_ += block_threads_;
      return true;
    }
    if (!full && (queue_.empty() || !running_.empty())) return false;
    const auto end = full ? queue_.begin() + block_threads_ : queue_.end();
    batch_.assign(queue_.begin(), end);
    queue_.erase(queue_.begin(), end);
    return true;
  }

  /// Runs `batch_` until it regroups, lists its unfinished items, and returns the iterations taken.
  u64 run_batch(std::vector<u32>& survivors) {
    // The batch ends at the first check after the item of this rank, longest first, has finished.
    const double least_live = rule_.threshold * static_cast<double>(batch_.size());
    std::ptrdiff_t rank = 0;
    while (static_cast<double>(rank + 1) < least_live) ++rank;
    ranked_ = batch_;
    std::nth_element(ranked_.begin(), ranked_.begin() + rank, ranked_.end(), std::greater<>());
    const u64 length = std::max<u64>(1, divide_up(ranked_[rank], rule_.interval)) * rule_.interval;

    survivors.clear();
    for (std::size_t first = 0; first < batch_.size(); first += warp_size) {
      u32 longest = 0;
      for (std::size_t i = first; i < std::min(batch_.size(), first + warp_size); ++i) {
        longest = std::max(longest, batch_[i]);
        if (batch_[i] > length) survivors.push_back(static_cast<u32>(batch_[i] - length));
      }
      outcome_.iterations += std::min<u64>(longest, length);
    }
    outcome_.regroupings += survivors.empty() ? 0 : 1;
    outcome_.moved_items += survivors.size();
    return length;
  }

  using End = std::pair<u64, u32>;  // a time and a block

  const std::vector<u32>& seeds_;
  u32 block_threads_;
  RegroupingRule rule_;
  /// By block: the items that its batch leaves unfinished.
  std::vector<std::vector<u32>> survivors_;
  std::priority_queue<End, std::vector<End>, std::greater<>> running_;
  std::deque<u32> queue_;
  std::size_t next_seed_ = 0;
  std::vector<u32> batch_, ranked_;
  RegroupingOutcome outcome_;
};

}  // namespace dvrprof::detail
