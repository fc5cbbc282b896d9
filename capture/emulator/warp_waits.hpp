// How long the blocks of a persistent kernel wait for each other.
//
// How often a warp polls depends on the order in which the emulator runs the warps. So each warp
// has a clock, which its instructions advance as they would with an SM to itself, and the emulator
// runs the earliest. A warp's waits are then its sleeps, its time at barriers, and its time in the
// queue of a line of L2 that many warps poll and change.
#pragma once

#include <array>
#include <unordered_map>
#include <unordered_set>

#include "capture/basics.hpp"
#include "capture/instrument/probe.hpp"
#include "dvrprof/model/speeds.hpp"

namespace run {

/// What the warps of one launch share. They run on one thread. All times are in cycles of an H100.
class LaunchWaits {
 public:
  LaunchWaits(const Code& code, u64 blocks);

  /// See LaunchInfo::waits.
  std::vector<float> by_block() const;

 private:
  friend class WarpWaits;

  struct Block {
    /// When the last warp has reached a barrier. Barriers take turns, since a warp may reach the
    /// next before another has left this one.
    std::array<double, 2> arrivals{};
    double start = -1, end = 0, most_work = 0;
    /// The sectors that the block has loaded since its last fence. They stand for L1, since the
    /// caches are replayed only later.
    std::unordered_set<u64> sectors;
  };

  /// A line of L2 serves one request at a time.
  struct LineQueue {
    double time = 0, backlog = 0;  ///< The cycles of service that were still due at that time.
    bool is_polled = false, is_changed = false;

    /// Returns how long a request waits. Clocks are only nearly in order, so `now` may be past.
    double join(double now, double service, bool is_atomic);
  };

  Speeds speeds_;
  std::vector<double> cycles_;     ///< By CodeBlock.
  std::vector<bool> fences_;       ///< By CodeBlock: whether it ends in a fence.
  std::vector<SiteTraits> sites_;  ///< By location.
  std::vector<Block> blocks_;
  std::unordered_map<u64, LineQueue> lines_;
  double work_ = 0;      ///< Of all warps.
  double last_end_ = 0;  ///< Of a warp. A block that has waited for a place starts then.
};

class WarpWaits {
 public:
  WarpWaits(LaunchWaits& launch, u64 block);
  WarpWaits(const WarpWaits&) = delete;
  ~WarpWaits();

  /// `addresses` has one for each lane, if the probe is of an access. Returns whether that goes
  /// to L2 for a value that other warps may change on its way.
  bool see(const instrument::Probe& probe, u32 lanes, const u64* addresses);
  void sleep(u32 nanoseconds) { clock_ = clock() + nanoseconds * 1e-9 * launch_.speeds_.hertz; }
  double clock() const {
    return is_at_barrier_ ? std::max(clock_, block_.arrivals[barriers_ % 2]) : clock_;
  }

 private:
  bool misses_l1(u32 lanes, const u64* addresses);
  /// Puts an access into the queues of its lines, and returns its longest wait there, in cycles.
  double join_queues(const instrument::Probe& probe, u32 lanes, const u64* addresses);
  /// The cycles by which an access lengthens the wait for its batch of loads.
  double wait_for(const instrument::Probe& probe, u32 lanes, const u64* addresses);

  LaunchWaits& launch_;
  LaunchWaits::Block& block_;
  double clock_, work_ = 0;
  double batch_ticks_ = 0;  ///< The latency of the slowest load in the latest batch.
  double served_ = 0;  ///< When the last of its accesses leaves its queue. A fence waits for that.
  u32 barriers_ = 0;
  bool is_at_barrier_ = false;
};

}  // namespace run
