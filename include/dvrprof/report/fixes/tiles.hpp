// The fix that gives each warp 8x4 pixels, and each four lanes 2x2 of them.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "dvrprof/report/fixes/effects.hpp"

namespace dvrprof::detail {

/// The warps that a launch would have if each took 8x4 pixels. A warp takes as many steps as its
/// longest ray, and each step costs what it did in the warps from which its pixels come.
class TiledWarps {
 public:
  /// `lengths` has the length of each pixel's ray, in any unit. `lanes` is the fraction of a warp's
  /// lanes that is active.
  TiledWarps(const LaunchWork& launch, const std::vector<WarpPlace>& places,
             const PixelMap& lengths, FrameSize frame, double lanes = 1)
      : lanes_(lanes),
        columns_(static_cast<u32>(divide_up(frame.width, 8))),
        rows_(static_cast<u32>(divide_up(frame.height, 4))),
        cells_(std::size_t{columns_} * rows_) {
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (places[i].is_compact()) add(launch.warps[i], places[i].area, lengths, frame.width);
    }
  }

  /// The pixels of a block of that many warps: as near to a square as they can be.
  static Tile block_of(u32 warps) {
    u32 across = 1;
    while (warps % (2 * across) == 0 && 4 * across * across <= warps) across *= 2;
    return {0, 0, 8 * across, 4 * warps / across};
  }

  /// The steps of the new warps, as a fraction of those of the old. A warp also takes extra steps
  /// where its rays branch apart. Rays
  /// of one length can still branch, so those steps shrink less than the spread of lengths does.
  /// The steps of lanes that stay apart do not shrink at all.
  double fraction_of_steps() const {
    double longest = 0;
    for (const Cell& cell : cells_) longest += cell.longest;
    const double mean = lengths_ / warp_size, steps = old_steps(), apart = steps * fraction_apart();
    const double spread = old_longest_ - mean;
    const double unlike = spread > 0.01 * mean ? std::max(0.0, longest - mean) / spread : 1;
    constexpr double power = 0.9;  // a fit to the instructions of tiled tracers and marchers
    const double branching = steps - apart - old_longest_;
    return steps == 0 ? 1 : (longest + std::pow(unlike, power) * branching + apart) / steps;
  }

  /// The new warps, block by block in the order of a 2D grid.
  std::vector<WarpWork> in_blocks_of(u32 warps) const {
    const Tile block = block_of(warps);
    const u32 across = block.width / 8, down = block.height / 4;
    const auto apart = static_cast<float>(fraction_apart());
    std::vector<WarpWork> all;
    for (u32 top = 0; top < rows_; top += down) {
      for (u32 left = 0; left < columns_; left += across) {
        bool has_work = false;
        for (u32 i = 0; i < warps; ++i) {
          const u32 x = left + i % across, y = top + i / across;
          const Cell cell = x < columns_ && y < rows_ ? cells_[y * columns_ + x] : Cell{};
          WarpWork& warp = all.emplace_back();
          const float steps = (1 - apart) * cell.longest / std::max(1.0F, cell.lengths);
          for (u32 k = 0; k < warp_sum_count; ++k)
            warp.values[k] = steps * cell.of_step.values[k] + apart * cell.of_rays.values[k];
          has_work |= cell.longest != 0;
        }
        if (!has_work) all.resize(all.size() - warps);
      }
    }
    return all;
  }

 private:
  struct Cell {
    float longest, lengths;  ///< The greatest length of its rays, and their sum.
    WarpWork of_step;        ///< The work of one step, times the ray's length, over its rays.
    WarpWork of_rays;        ///< Its rays' part of the old warps' work, if they ran one by one.
  };

  void add(const WarpWork& warp, const Tile& area, const PixelMap& lengths, u32 width) {
    in_warp_.clear();
    float longest = 0, all = 0;
    for (u32 y = area.y; y < area.y + area.height; ++y) {
      for (u32 x = area.x; x < area.x + area.width;) {
        Cell& cell = cells_[y / 4 * columns_ + x / 8];
        u64 most = 0, sum = 0;
        for (const u32 end = std::min(area.x + area.width, x / 8 * 8 + 8); x < end; ++x) {
          // A pixel with no step still needs its thread.
          const u64 length = std::max<u64>(1, lengths[std::size_t{y} * width + x]);
          most = std::max(most, length);
          sum += length;
        }
        longest = std::max(longest, static_cast<float>(most));
        cell.longest = std::max(cell.longest, static_cast<float>(most));
        all += in_warp_.emplace_back(&cell, static_cast<float>(sum)).second;
      }
    }
    for (const auto& [cell, sum] : in_warp_) {
      cell->lengths += sum;
      lengths_ += sum;
      for (u32 i = 0; i < warp_sum_count; ++i) {
        cell->of_step.values[i] += sum * warp.values[i] / longest;
        cell->of_rays.values[i] += sum * warp.values[i] / all;
      }
    }
    old_longest_ += longest;
  }

  double old_steps() const { return std::max(old_longest_, lengths_ / warp_size / lanes_); }

  /// The fraction of the old steps that are due to lanes that stay apart. Lanes that rejoin in each
  /// step take about twice the steps of their longest ray at most, for both arms of their branches.
  double fraction_apart() const {
    return old_longest_ == 0 ? 0 : std::max(0.0, 1 - 2 * old_longest_ / old_steps());
  }

  double lanes_;
  u32 columns_, rows_;
  std::vector<Cell> cells_;  ///< One for each new warp, row by row.
  std::vector<std::pair<Cell*, float>> in_warp_;
  double lengths_ = 0, old_longest_ = 0;  ///< Sums over all rays, and over each old warp's longest.
};

class TileFix {
 public:
  /// `index` is that of the pass's longest launch.
  TileFix(Advisor& advisor, std::size_t index)
      : advisor_(advisor),
        report_(advisor.report),
        typical_(advisor.work.launches[index]),
        places_(advisor.work.places[index]),
        index_(index),
        busiest_(report_.textures && report_.textures->totals.requests > report_.totals.requests
                     ? *report_.textures
                     : report_),
        lengths_(report_.code ? report_.code->pixels.instructions : busiest_.pixels.requests) {}

  void try_it() {
    const WarpPlace* const usual = usual_warp();
    if (usual == nullptr || report_.width < 8 || report_.height < 4 || lengths_.empty()) return;
    shape_ = usual->area;
    const bool is_strip = std::max(shape_.width, shape_.height) >= 16;
    const bool lacks_quads = !usual->has_square_quads && typical_.demand[Need::texture] > 0;
    if (!is_strip && !lacks_quads) return;

    Fix fix;
    if (is_strip) {
      const std::size_t warp = usual - places_.data(), size = typical_.warps_per_block;
      retile(area_of(&places_[warp / size * size], size), fix);
    }
    if (lacks_quads) square_quads(fix);
    Candidate* const found = advisor_.propose("tile", fix);
    if (found != nullptr) describe(is_strip, *found);
  }

 private:
  /// A full warp whose pixels have the shape that most of the launch's work has, or null.
  const WarpPlace* usual_warp() const {
    const WarpPlace* usual = nullptr;
    double lead = 0, alike = 0, all = 0;
    const auto is_like_usual = [&](const WarpPlace& place) {
      return place.is_compact() && place.area.width == usual->area.width &&
             place.area.height == usual->area.height;
    };
    for (std::size_t i = 0; i < places_.size(); ++i) {  // Boyer and Moore's majority vote
      if (places_[i].pixels != warp_size || !places_[i].is_compact()) continue;
      const double weight = typical_.warps[i][WarpSum::serial];
      lead += usual != nullptr && is_like_usual(places_[i]) ? weight : -weight;
      if (lead >= 0) continue;
      usual = &places_[i];
      lead = -lead;
    }
    for (std::size_t i = 0; usual != nullptr && i < places_.size(); ++i) {
      all += typical_.warps[i][WarpSum::serial];
      alike += is_like_usual(places_[i]) ? typical_.warps[i][WarpSum::serial] : 0;
    }
    return 2 * alike > all ? usual : nullptr;
  }

  TiledWarps tiled(std::size_t launch) const {
    const FrameWork& work = advisor_.work;
    const auto lanes = report_.code ? report_.code->lane_share() : busiest_.totals.branching_rate();
    return {work.launches[launch],
            work.places[launch],
            lengths_,
            {report_.width, report_.height},
            lanes.value_or(1)};
  }

  /// `block` is the area of a block as it is now.
  void retile(const Tile& block, Fix& fix) {
    const Delays& delays = advisor_.work.speeds.delays;
    const TiledWarps warps = tiled(index_);
    steps_ = std::max(0.05, warps.fraction_of_steps());
    for (const WorkPart* part : advisor_.parts_of(typical_.pass)) {
      Demand demand = part->demand;
      // No line can do with fewer steps than would fill all of its lanes.
      const double steps = std::max(steps_, std::min(part->lanes, std::sqrt(steps_)));
      const double least = std::min(demand[Need::l1], part->requests() * delays.least_request);
      demand[Need::l1] = steps * (least + conflicts_in_tile(*part) * (demand[Need::l1] - least));
      // The texture unit works on active quads, and those stay as many.
      scale(
          demand,
          {Need::issue, Need::alu, Need::fp64, Need::sfu, Need::constant, Need::shared, Need::wait},
          steps_);
      const Tile new_block = TiledWarps::block_of(typical_.warps_per_block);
      change_misses(*part, {misses_in_tile(*part, block, new_block), 1, steps_}, delays, demand);
      fix.replace(*part, demand);
    }
    // The blocks of a sample are not neighbours, so they cannot be cut up anew.
    if (report_.sample.blocks_taken != report_.sample.block_period && !report_.sample.in_runs)
      return;
    fix.on_launch = [this, own = warps.in_blocks_of(typical_.warps_per_block)](LaunchWork& launch,
                                                                               std::size_t index) {
      std::vector<WarpWork> other =
          index == index_ ? own : tiled(index).in_blocks_of(launch.warps_per_block);
      if (!other.empty()) launch.warps = std::move(other);
    };
  }

  /// The factor by which a request's conflicts in L1 change. If a sector serves w by w pixels, a
  /// warp of x by y touches (1 + (x - 1) / w)(1 + (y - 1) / w). Only some of those are in conflict,
  /// so on an H100 the time falls by about the square root of that.
  double conflicts_in_tile(const WorkPart& part) const {
    const Totals& loads = part.traffic.totals;
    if (loads.requests == 0 || loads.used_share() >= 0.75 || part.side != global_side ||
        part.demand[Need::excess_sectors] > real(loads.sectors) / 2) {
      return 1;
    }
    const double sectors = real(loads.sectors) / real(loads.requests);
    const double per_pixel = (sectors - 1) / std::max(1.0, part.lanes * warp_size - 1);
    const auto touched = [&](u32 x, u32 y) {
      return (1 + (x - 1) * per_pixel) * (1 + (y - 1) * per_pixel);
    };
    return std::sqrt(std::min(1.0, touched(8, 4) / touched(shape_.width, shape_.height)));
  }

  void square_quads(Fix& fix) {
    Demand& change = fix.changes[typical_.pass];
    for (const WorkPart* part : advisor_.parts_of(typical_.pass)) {
      const Demand& demand = part->demand;
      if (demand[Need::sampled_texture] == 0) continue;
      // A warp of one row has no fetches from which to form the new quads. On an H100 they have
      // half of the conflicts, except in a table, where the data choose the texels.
      const AllocationReport* const texture = advisor_.allocation_of(*part);
      const bool is_table = texture != nullptr && is_small_table(*texture);
      if (shape_.width != 8 && shape_.width != 16 && is_table) continue;
      const double after = shape_.width == 8 ? demand[Need::quads8_texture]
                           : shape_.width == 16
                               ? demand[Need::quads16_texture]
                               : (demand[Need::sampled_texture] + demand[Need::least_texture]) / 2;
      const double saved = demand[Need::texture] * (1 - after / demand[Need::sampled_texture]);
      change[Need::texture] -= saved;
      by_quads_ += saved / advisor_.work.passes[typical_.pass].demand[Need::texture];
    }
  }

  void describe(bool is_strip, Candidate& found) const {
    const auto size = [](const Tile& tile) {
      return std::to_string(tile.width) + 'x' + std::to_string(tile.height);
    };
    Finding& finding = found.finding;
    const std::string of_pass = advisor_.of_pass(typical_.pass);
    const std::string quads =
        "A texture unit works on four lanes at a time. With 2x2 pixels in those, it would need " +
        percent(by_quads_) + " fewer cycles.";
    const std::string mapping =
        "Give lane i the pixel (i / 4 % 4 * 2 + i % 2, i / 16 * 2 + i / 2 % 2) of 8x4.";
    if (!is_strip) {
      finding.title = "The texture quads" + of_pass + " are not 2x2 pixels";
      finding.evidence = quads;
      finding.advice = mapping;
      return;
    }
    finding.title = "Warps" + of_pass + " are strips of " + size(shape_) + " pixels";
    finding.evidence = "Rays in a tile are more alike, and share more data.";
    if (std::abs(1 - steps_) >= 0.01) {
      finding.evidence += " Going by their lengths, warps of 8x4 pixels would do " +
                          percent(std::abs(1 - steps_)) +
                          (steps_ <= 1 ? " fewer steps." : " more steps.");
    }
    finding.advice = "Give each warp 8x4 pixels, and each block " +
                     size(TiledWarps::block_of(typical_.warps_per_block)) + '.';
    if (by_quads_ > 0.01) {
      finding.evidence += ' ' + quads;
      finding.advice += ' ' + mapping;
    }
    const FrameMaps& maps = report_.pixels;
    if (!maps.idle.empty()) found.weights = {{&maps.idle, 1}};
  }

  Advisor& advisor_;
  const ReportData& report_;
  const LaunchWork& typical_;
  const std::vector<WarpPlace>& places_;
  std::size_t index_;
  const Breakdown& busiest_;  ///< The loads, or the fetches if there are more of those.
  const PixelMap& lengths_;   ///< The length of each ray, in instructions or requests.
  Tile shape_{};              ///< The pixels of a warp as it is now.
  double steps_ = 1;          ///< See TiledWarps::fraction_of_steps().
  double by_quads_ = 0;       ///< The fraction of the texture unit's time that 2x2 quads save.
};

inline void try_tile_fixes(Advisor& advisor) {
  if (advisor.work.places.empty()) return;
  for (const std::size_t launch : advisor.typical_launches()) TileFix(advisor, launch).try_it();
}

}  // namespace dvrprof::detail
