#pragma once

#include <cstdint>
#include <string>

namespace examples {

/// How a frame was run. All but `launches` is 0 without the scheduler.
struct RunStats {
  std::uint64_t launches = 0;
  std::uint64_t blocks = 0;
  std::uint64_t spawned_items = 0, regroupings = 0, moved_items = 0;

  /// Takes a dvrprof::SchedulerStats.
  template <class Stats>
  void add_scheduled(const Stats& stats) {
    ++launches;
    blocks = stats.blocks;
    spawned_items += stats.spawned_items;
    regroupings += stats.regroupings;
    moved_items += stats.moved_items;
  }

  /// One line, which scripts read.
  std::string text() const {
    return "launches: " + std::to_string(launches) +
           "; scheduler blocks: " + std::to_string(blocks) +
           "; spawned items: " + std::to_string(spawned_items) +
           "; regroupings: " + std::to_string(regroupings) +
           "; moved items: " + std::to_string(moved_items);
  }
};

}  // namespace examples
