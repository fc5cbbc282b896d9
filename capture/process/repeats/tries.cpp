#include "capture/process/repeats/tries.hpp"

#include <numeric>

#include "capture/process/repeats/change_texts.hpp"
#include "capture/progress.hpp"
#include "dvrprof/model/gpu.hpp"

namespace run {
namespace {

using instrument::Change;

/// The most registers with which more warps are resident, or 0 if they are no limit.
u32 fewer_registers(u32 registers) {
  constexpr u32 fewest = 32;
  u32 limit = registers;
  while (limit > fewest && warps_in_registers(limit) == warps_in_registers(registers)) --limit;
  return registers > fewest ? limit : 0;
}

/// The changes of one thing each that leave the kernel's meaning as it is.
std::vector<Change> valid_changes(const RepeatedLaunch& repeated, std::set<std::string>& notes) {
  const instrument::BareKernel& bare = repeated.variants.bare;
  const ptx::ParsedFunction& kernel = bare.kernel().parsed;
  const instrument::LaunchShape& shape = repeated.shape;
  const KernelNeeds& needs = repeated.launch.info.needs;
  std::vector<Change> changes;
  const bool may_move_blocks = !bare.polls && !kernel.needs_cluster &&
                               !repeated.given.binds_blocks && kernel.required_threads == 0 &&
                               shape.blocks() * shape.threads() >> 31 == 0;
  if (!may_move_blocks) {
    notes.insert("no thread is moved, since its blocks work together or must keep their shape");
  } else if (bare.knows_its_block || bare.knows_its_warp) {
    notes.insert(std::string("its warps and blocks keep their threads, since it has ") +
                 (bare.knows_its_block ? "shared memory or a barrier"
                                       : "a shuffle or another instruction of the whole warp"));
  } else if (shape.threads() % warp_size == 0) {
    const bool is_plane =
        shape.grid[2] == 1 && shape.block[2] == 1 && (!shape.is_linear() || shape.width != 0);
    if (is_plane && (shape.is_linear() || shape.block[0] != 8))
      changes.push_back({.warps = Change::tiles});
    if (is_plane) changes.push_back({.warps = Change::quads});
    if (shape.is_linear() && shape.width == 0)
      notes.insert("no tiles are tried, since the image's width is unknown (--size)");
    const u32 smaller = shape.threads() > 128 ? 128 : 64;
    if (shape.threads() > smaller && shape.threads() % smaller == 0)
      changes.push_back({.threads = smaller});
  }
  if (may_move_blocks && shape.blocks() > 1) changes.push_back({.is_ordered = true});
  if (const u32 limit = fewer_registers(needs.registers_per_thread);
      limit != 0 && !kernel.limits_registers)
    changes.push_back({.registers = limit});
  for (const int carveout : {0, 100}) {
    if (needs.shared_bytes != 0 && needs.preferred_carveout != carveout)
      changes.push_back({.carveout = carveout});
  }
  if (bare.loads_globally) changes.push_back({.bypasses_l1 = true});
  return changes;
}

Change with_both(Change change, const Change& other) {
  change.warps = change.warps != Change::as_launched ? change.warps : other.warps;
  change.threads |= other.threads;
  change.is_ordered |= other.is_ordered;
  change.registers |= other.registers;
  change.bypasses_l1 |= other.bypasses_l1;
  change.carveout = change.carveout >= 0 ? change.carveout : other.carveout;
  return change;
}

class ChangeTrier {
 public:
  ChangeTrier(RepeatedLaunch& repeated, Timer& timer) : repeated_(repeated), timer_(timer) {
    set_activity("timing " + repeated.launch.info.name);
    const RepeatedTime plain = timer.time(repeated, nullptr, {}, nullptr);
    outcome.seconds = plain.seconds, outcome.spread = plain.spread;
    repeated.memory.keep_output();
  }

  /// Returns the launch's seconds with the change if that wins, and else nothing.
  std::optional<double> try_change(const Change& change) {
    Tried tried = describe_change(change, repeated_.shape, repeated_.launch.info.name);
    try {
      DeviceArray<u32> order;
      if (change.is_ordered) order.upload(longest_first(change));
      set_activity("trying " + tried.what);
      tried.seconds = timer_
                          .time(repeated_, &repeated_.variants.changed(change, repeated_.shape),
                                change, order.data())
                          .seconds;
      tried.same_output = repeated_.memory.has_same_output();
      if (!tried.same_output) repeated_.memory.restore_all();
    } catch (const std::runtime_error& error) {
      outcome.notes.insert(tried.what + " could not be tried: " + error.what());
      return {};
    }
    outcome.tries.push_back(tried);
    return outcome.wins(tried) ? std::optional(tried.seconds) : std::nullopt;
  }

  TryOutcome outcome;

 private:
  std::vector<u32> longest_first(Change change) {
    change.is_ordered = false;
    const std::vector<double> times = timer_.block_times(repeated_, change);
    std::vector<u32> order(times.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](u32 block) { return times[block]; });
    return order;
  }

  RepeatedLaunch& repeated_;
  Timer& timer_;
};

}  // namespace

TryOutcome try_changes(RepeatedLaunch& repeated, Timer& timer, std::optional<Change>& combined) {
  // A launch that is hardly longer than an empty one has nothing to gain.
  constexpr double least_seconds = 5e-6;
  ChangeTrier trier(repeated, timer);
  if (repeated.launch.kernel.is_of_library()) return trier.outcome;
  if (trier.outcome.seconds < least_seconds) {
    trier.outcome.notes.insert("a launch of under 5 us is too short for anything to be tried");
    return trier.outcome;
  }
  const std::vector<Change> changes = valid_changes(repeated, trier.outcome.notes);
  for (const Change& change : changes)
    repeated.variants.changed(change, repeated.shape);  // assembles them side by side
  std::multimap<double, Change> winners;
  for (const Change& change : changes) {
    if (const std::optional<double> seconds = trier.try_change(change))
      winners.emplace(*seconds, change);
  }
  if (!combined) {
    combined.emplace();
    for (const auto& [seconds, change] : winners) combined = with_both(*combined, change);
  }
  // The order can also pay only after another change, which has made the blocks less alike.
  Change unordered = *combined, ordered = *combined;
  unordered.is_ordered = false, ordered.is_ordered = true;
  const auto is_among = [&](const Change& change) {
    return std::ranges::count(changes, change) != 0;
  };
  const bool is_valid =
      (combined->warps == Change::as_launched || is_among({.warps = combined->warps})) &&
      (combined->threads == 0 || is_among({.threads = combined->threads}));
  if (!is_valid || unordered == Change{}) return trier.outcome;
  if (!is_among(unordered)) trier.try_change(unordered);
  if (is_among({.is_ordered = true})) trier.try_change(ordered);
  return trier.outcome;
}

}  // namespace run
