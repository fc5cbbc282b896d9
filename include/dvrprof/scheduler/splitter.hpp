// Gives a long item several lanes. docs/scheduler.md describes it. Include <dvrprof/scheduler.hpp>.
#pragma once

#include <algorithm>
#include <cmath>

#include "dvrprof/scheduler/memory.hpp"
#include "dvrprof/scheduler/split.hpp"

namespace dvrprof {
inline namespace DVRPROF_DETAIL_MODE {

/// These are as in LaunchConfig.
struct SplitOptions {
  cudaStream_t stream = nullptr;
  std::string pass{};
  unsigned registers_per_thread = 0;
};

/// Runs each of the seeds on `lanes` lanes, in one launch. It does not wait.
template <unsigned lanes, class Procedure>
static void split(const Procedure& procedure, unsigned seeds, const SplitOptions& options = {}) {
  static_assert(lanes - 1 < 1024 && (lanes & (lanes - 1)) == 0,
                "lanes must be a power of two, up to 1024");
  constexpr unsigned threads = lanes > detail::warp_size ? lanes : detail::split_block_threads;
  if (seeds == 0) return;
  const auto blocks = static_cast<unsigned>(detail::divide_up(detail::u64{seeds} * lanes, threads));
  dvrprof::launch(detail::split_seeds<lanes, Procedure>,
                  {blocks, threads, 0, options.stream, options.pass, options.registers_per_thread},
                  procedure, seeds);
}

/// For items of very unequal lengths. It owns a list with room for that many seeds.
template <class Item>
class Splitter : public detail::SchedulerMemory {
  static_assert(std::is_trivially_copyable_v<Item>, "items are copied as bytes");

 public:
  explicit Splitter(std::size_t most_seeds, SplitOptions options = {})
      : options_(std::move(options)), capacity_(static_cast<unsigned>(most_seeds)) {
    require(most_seeds <= std::size_t{1} << 31, "at most 2^31 seeds to split");
    allocate(items_offset + most_seeds * sizeof(Item));
  }

  /// One launch runs each seed on a thread, and a second gives a warp to each item that is left. An
  /// item is left if it expects or has had over `most_iterations`, or if the rule finds too few
  /// lanes of its warp live. It does not wait.
  template <class Procedure>
  void run(const Procedure& procedure, unsigned seeds, Reconvergence rule = {},
           unsigned most_iterations = 32) {
    require(seeds <= capacity_, "a Splitter with room for all the seeds");
    require_valid(rule);
    if (seeds == 0) return;
    constexpr unsigned threads = detail::split_block_threads;
    // Several times the blocks that any GPU holds, so that its own scheduler evens out their work.
    constexpr detail::u64 most_blocks = 8192;
    const auto config = [&](detail::u64 blocks) {
      return LaunchConfig{static_cast<unsigned>(blocks), threads, 0, options_.stream, options_.pass,
                          options_.registers_per_thread};
    };
    const detail::LongItems<Item> list{at<Item>(items_offset), capacity_, at<detail::u32>(0)};
    const auto least_lanes =
        static_cast<detail::u32>(std::ceil(rule.threshold * detail::warp_size));
    check(cudaMemsetAsync(list.counts, 0, 2 * sizeof *list.counts, options_.stream), "start");
    dvrprof::launch(detail::list_long_items<Item, Procedure>,
                    config(detail::divide_up(seeds, threads)), procedure, seeds,
                    detail::ListingRule{rule.interval, std::max(least_lanes, 1U), most_iterations},
                    list);
    dvrprof::launch(detail::split_long_items<Item, Procedure>,
                    config(std::min<detail::u64>(
                        detail::divide_up(seeds, threads / detail::warp_size), most_blocks)),
                    procedure, list);
  }

 private:
  static constexpr std::size_t items_offset = 256;

  SplitOptions options_;
  unsigned capacity_;
};

}  // namespace DVRPROF_DETAIL_MODE
}  // namespace dvrprof
