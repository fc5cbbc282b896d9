// Fixes that change the size, the number or the order of a pass's blocks.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "dvrprof/report/fixes/effects.hpp"
#include "dvrprof/report/limits.hpp"

namespace dvrprof::detail {

class LaunchFixes {
 public:
  /// `index` is that of the pass's longest launch.
  LaunchFixes(Advisor& advisor, std::size_t index)
      : advisor_(advisor),
        work_(advisor.work),
        typical_(work_.launches[index]),
        places_(work_.places[index]),
        estimate_(work_.estimates[index]),
        of_pass_(advisor.of_pass(typical_.pass)) {}

  void try_all() {
    // The blocks of a region are only a part of the grid.
    const bool is_whole = advisor_.report.sample.region.width == 0;
    if (!work_.gpu.resident_blocks_per_sm) resize_blocks(is_whole);
    // Without the instructions, the cost of dividing a thread's work is unknown.
    if (is_whole && advisor_.report.code) enlarge_grid();
    start_long_blocks_first();
  }

 private:
  /// The warps that a block should have, or those that it has if no other size is worth a trial.
  u32 better_block(bool is_whole) const {
    constexpr u32 usual = 4;
    const u32 now = typical_.warps_per_block;
    // Warps that share memory and a barrier work together, and cannot simply be parted.
    const bool can_shrink = !typical_.synchronises || typical_.needs.shared_bytes == 0;
    if (is_whole && typical_.grid_blocks() < work_.speeds.sms) {
      u32 warps = now;
      while (can_shrink && warps % 2 == 0 && typical_.warps.size() / warps < work_.speeds.sms)
        warps /= 2;
      return warps;
    }
    return now <= usual / 2 || (can_shrink && now >= 2 * usual) ? usual : now;
  }

  void resize_blocks(bool is_whole) {
    const u32 now = typical_.warps_per_block, warps = better_block(is_whole);
    if (warps == now) return;
    Fix fix;
    fix.changes[typical_.pass] = {};
    const std::size_t first = typical_.blocks() / 2 * now;
    const Tile before = area_of(&places_[first], now);
    const Tile after =
        area_of(&places_[first], std::min<std::size_t>(warps, places_.size() - first));
    for (const WorkPart* part : advisor_.parts_of(typical_.pass)) {
      if (before.is_empty() || after.is_empty()) break;
      Demand demand = part->demand;
      change_misses(*part, {misses_in_tile(*part, before, after)}, work_.speeds.delays, demand);
      fix.replace(*part, demand);
    }
    const auto resize = [this, warps](LaunchWork& launch, std::size_t /*index*/) {
      KernelNeeds& needs = launch.needs;
      needs.shared_bytes = needs.shared_bytes * warps / launch.warps_per_block;
      launch.warps.resize(divide_up(launch.warps.size(), warps) * warps);
      launch.warps_per_block = warps;
      launch.blocks_per_sm = occupancy(work_.gpu, warps, needs).blocks_per_sm;
    };
    fix.on_launch = resize;
    Candidate* const found = advisor_.propose("blocks", fix);
    if (found == nullptr) return;
    Finding& finding = found->finding;
    const std::string threads = grouped(u64{now} * warp_size) + " threads";
    finding.title = "The blocks" + of_pass_ + (warps > now ? " are too small" : " are too large");
    finding.advice = "Launch blocks of " + grouped(u64{warps} * warp_size) + " threads.";
    if (warps > now) {
      finding.evidence =
          "With " + threads + " a block, an SM holds " +
          percent(rate(u64{typical_.blocks_per_sm} * now, work_.gpu.max_warps_per_sm)) +
          " of the warps that it could, and " + grouped(typical_.grid_blocks()) +
          " blocks have to start.";
    } else if (typical_.grid_blocks() < work_.speeds.sms) {
      finding.evidence = describe_idle_sms();
    } else {
      finding.evidence = "A block of " + threads +
                         " stays on its SM until its last warp ends. Its warps run for " +
                         percent(busy_fraction()) + " of that time, and an SM has room for only " +
                         grouped(typical_.blocks_per_sm) + " such blocks.";
    }
  }

  /// The mean serial time of a warp, as a fraction of that of its block's longest.
  double busy_fraction() const {
    double busy = 0, held = 0;
    for (const WarpWork& warp : typical_.warps) busy += warp[WarpSum::serial];
    for (std::size_t i = 0; i < typical_.blocks(); ++i) held += typical_.longest_in(i);
    return busy / std::max(1.0, held * typical_.warps_per_block);
  }

  std::string describe_idle_sms() const {
    return grouped(typical_.grid_blocks()) + (typical_.grid_blocks() == 1 ? " block" : " blocks") +
           " cannot fill " + grouped(work_.speeds.sms) + " SMs.";
  }

  /// Proposes dividing each thread's work among several, if the grid leaves SMs idle or gives each
  /// under 8 warps. Each new thread repeats the set-up, and the results have to be combined.
  void enlarge_grid() {
    constexpr double enough_warps = 8, most_pieces = 4;
    const double sms = work_.speeds.sms;
    const double lacking =
        std::max(sms / real(typical_.grid_blocks()),
                 enough_warps * sms / real(typical_.grid_blocks() * typical_.warps_per_block));
    if (lacking <= 1) return;
    const auto pieces = static_cast<u32>(lacking > 2 ? most_pieces : 2);
    Fix fix;
    fix.changes[typical_.pass] = {};
    fix.on_launch = [this, pieces](LaunchWork& launch, std::size_t /*index*/) {
      constexpr float overhead = 4;  // in units of table_lookup()
      const WarpWork extra = table_lookup(advisor_);
      std::vector<WarpWork> warps;
      for (u32 piece = 0; piece < pieces; ++piece) {
        for (WarpWork warp : launch.warps) {
          for (u32 i = 0; i < warp_sum_count; ++i)
            warp.values[i] =
                warp.values[i] / static_cast<float>(pieces) + overhead * extra.values[i];
          warps.push_back(warp);
        }
      }
      replace_warps(launch, std::move(warps));
    };
    Candidate* const found = advisor_.propose("grid", fix);
    if (found == nullptr) return;
    found->finding.title = "The grid" + of_pass_ + " is too small for the GPU";
    found->finding.evidence =
        real(typical_.grid_blocks()) < sms
            ? describe_idle_sms()
            : "An SM gets " +
                  one_decimal(real(typical_.grid_blocks() * typical_.warps_per_block) / sms, 1,
                              "") +
                  " of the " + grouped(work_.gpu.max_warps_per_sm) +
                  " warps that it could hold, which is too few to hide their waits.";
    found->finding.advice = "Launch " + grouped(pieces) +
                            " times as many threads: give each a part of a pixel's samples or of "
                            "its ray, and combine their results.";
  }

  /// Proposes an order from a table. Blocks that run together are then no longer neighbours. On an
  /// H100 that added up to 10% to the reads of L2, and 7% to those of DRAM for data of twice L2.
  void start_long_blocks_first() {
    double longest = 0, mean = 0;
    for (std::size_t i = 0; i < typical_.blocks(); ++i) {
      longest = std::max<double>(longest, typical_.longest_in(i));
      mean += typical_.longest_in(i) / real(typical_.blocks());
    }
    if (longest <= 1.5 * mean || typical_.grid_blocks() <= work_.speeds.sms ||
        estimate_.needed[Unit::tail] < Advisor::least_gain * estimate_.seconds) {
      return;
    }
    const double beyond_l2 =
        std::max(0.0, 1 - work_.speeds.l2_capacity / (typical_.demand[Need::dram_reads] + 1));
    Fix fix;
    fix.changes[typical_.pass] = {};
    for (const WorkPart* part : advisor_.parts_of(typical_.pass)) {
      Demand demand = part->demand;
      const double shared = part->traffic.totals.l1_hit_rate().value_or(0);
      const double reused = part->traffic.totals.l2_hit_rate().value_or(0);
      change_misses(*part, {1 + 0.05 * shared, 1 + 0.15 * reused * beyond_l2}, work_.speeds.delays,
                    demand);
      fix.replace(*part, demand);
    }
    fix.on_launch = [this](LaunchWork& launch, std::size_t /*index*/) {
      std::vector<std::pair<float, std::size_t>> ranks;
      for (std::size_t i = 0; i < launch.blocks(); ++i) {
        // A renderer can only guess a block's cost. The guess is taken to be within a factor of 2.
        const float error = std::exp2(static_cast<float>(mix(i) % 1024) / 512 - 1);
        ranks.emplace_back(-launch.longest_in(i) * error, i);
      }
      std::sort(ranks.begin(), ranks.end());
      const WarpWork extra = table_lookup(advisor_);
      std::vector<WarpWork> warps;
      for (std::size_t i = 0, size = launch.warps_per_block; i < launch.warps.size(); ++i) {
        WarpWork& warp = warps.emplace_back(launch.warps[ranks[i / size].second * size + i % size]);
        for (u32 k = 0; k < warp_sum_count; ++k) warp.values[k] += extra.values[k];
      }
      replace_warps(launch, std::move(warps));
    };
    Candidate* const found = advisor_.propose("tail", fix);
    if (found == nullptr) return;
    found->finding.title = "Long blocks" + of_pass_ + " start late";
    found->finding.evidence = "The longest takes " + one_decimal(longest / mean, 1, "") +
                              " times the mean " + time_name(advisor_.report) +
                              " of a block, which leaves SMs idle at the end.";
    found->finding.advice =
        "Start the long blocks first: let each block read its tile from a table, and sort that by "
        "what the tiles cost in the last frame.";
  }

  Advisor& advisor_;
  const FrameWork& work_;
  const LaunchWork& typical_;
  const std::vector<WarpPlace>& places_;
  const Estimate& estimate_;
  std::string of_pass_;
};

inline void try_launch_fixes(Advisor& advisor) {
  if (advisor.work.places.empty()) return;
  for (const std::size_t launch : advisor.typical_launches())
    LaunchFixes(advisor, launch).try_all();
}

}  // namespace dvrprof::detail
