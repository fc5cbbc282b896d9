#include <algorithm>
#include <cmath>
#include <list>
#include <map>
#include <set>

#include "harness/script.hpp"

namespace testing {
namespace {

using std::uint64_t;

uint64_t splitmix(uint64_t x) {
  x ^= x >> 30;
  x *= 0xbf58476d1ce4e5b9;
  x ^= x >> 27;
  x *= 0x94d049bb133111eb;
  return x ^ x >> 31;
}

class NaiveCache {
 public:
  NaiveCache(unsigned sets, unsigned ways) : sets_(sets), ways_(ways) {}

  bool hits(uint64_t address) {
    const uint64_t line = address / 128;
    std::list<uint64_t>& set =
        order_[(line + ((splitmix(line / sets_) >> 32) * sets_ >> 32)) % sets_];
    set.remove(line);
    set.push_front(line);
    if (set.size() > ways_) {
      sectors_.erase(set.back());
      set.pop_back();
    }
    return !sectors_[line].insert(address / 32).second;
  }

 private:
  unsigned sets_, ways_;
  std::map<uint64_t, std::list<uint64_t>> order_;
  std::map<uint64_t, std::set<uint64_t>> sectors_;
};

struct Warp {
  std::list<Step> steps;  ///< With each float3 taken apart.
  std::map<int, int> pixel_of_lane;
  uint64_t issued = 0;
};

struct Block {
  std::vector<Warp> warps;
  unsigned place = 0;
  uint64_t start = 0, period = 0;
};

class NaiveSimulator {
 public:
  NaiveSimulator(const Script& script, uint64_t pool)
      : script_(script),
        pool_(pool),
        l2_(script.gpu.l2_partitions, {script.gpu.l2_sets, script.gpu.l2_ways}) {
    const dvrprof::PixelMap zeros(static_cast<std::size_t>(script.width) * script.height);
    out_.pixels = {zeros, zeros, zeros};
    for (const ScriptTag& tag : script.tags)
      out_.allocations.push_back({tag.name, tag.bytes, {}, {}, {zeros, zeros, zeros}});
    out_.allocations.push_back({"untagged", 0, {}, {}, {zeros, zeros, zeros}});
  }

  Counts run() {
    for (const ScriptLaunch& launch : script_.launches) run_launch(launch);
    if (out_.allocations.back().totals.sectors + out_.allocations.back().stores.sectors == 0)
      out_.allocations.pop_back();
    for (const auto& [action, site] : sites_) out_.sites.push_back(site);
    for (auto [name, scope] : scopes_) {
      scope.name = name;
      out_.scopes.push_back(scope);
    }
    return out_;
  }

 private:
  static Warp to_warp(const std::vector<Step>& steps) {
    Warp warp;
    for (Step step : steps) {
      for (int part = 0; part < (step.action == Action::load_float3 ? 3 : 1); ++part) {
        warp.steps.push_back(step);
        for (auto& offset : step.a) offset += 4;
      }
    }
    return warp;
  }

  std::list<Block> blocks_with_hooks(const ScriptLaunch& launch) const {
    std::list<Block> blocks;
    for (uint64_t index = 0; index * launch.warps_per_block() < launch.warps.size(); ++index) {
      Block block;
      for (unsigned w = 0; w < launch.warps_per_block(); ++w) {
        block.warps.push_back(to_warp(launch.warps[index * launch.warps_per_block() + w]));
      }
      block.period = 1024 + splitmix(splitmix(script_.seed + 1) + (launches_ << 32) + index) %
                                (std::lround(script_.drift * 1024) + 1);
      if (!is_over(block)) blocks.push_back(block);
    }
    return blocks;
  }

  static bool is_over(const Block& block) {
    return std::all_of(block.warps.begin(), block.warps.end(),
                       [](const Warp& w) { return w.steps.empty(); });
  }

  void run_launch(const ScriptLaunch& launch) {
    const ScriptGpu& gpu = script_.gpu;
    std::list<Block> waiting = blocks_with_hooks(launch);
    if (!waiting.empty()) ++launches_;
    l1_.assign(gpu.sms, {gpu.l1_sets, gpu.l1_ways});
    std::list<Block> running;
    for (uint64_t round = 0; !waiting.empty() || !running.empty(); ++round) {
      for (unsigned place = 0; place < gpu.sms * gpu.resident_blocks; ++place) {
        while (!waiting.empty() && std::none_of(running.begin(), running.end(),
                                                [&](const Block& b) { return b.place == place; })) {
          Block& block = running.emplace_back(waiting.front());
          waiting.pop_front();
          block.place = place;
          block.start = round;
          for (Warp& warp : block.warps) bind_pixels(warp);
          running.remove_if(is_over);
        }
      }
      for (unsigned sm = 0; sm < gpu.sms; ++sm) {
        for (Block& block : running) {
          for (Warp& warp : block.warps) {
            const bool due = block.start + warp.issued * block.period / 1024 == round;
            if (block.place % gpu.sms == sm && due && !warp.steps.empty()) issue(warp, sm);
          }
        }
      }
      running.remove_if(is_over);
    }
  }

  void bind_pixels(Warp& warp) {
    for (; !warp.steps.empty() && warp.steps.front().action == Action::bind_pixel;
         warp.steps.pop_front()) {
      const Step& step = warp.steps.front();
      for (const int lane : lanes_of(step)) {
        const int x = step.a[lane];
        const int y = step.b[lane];
        if (x >= 0 && y >= 0 && x < script_.width && y < script_.height) {
          warp.pixel_of_lane[lane] = y * script_.width + x;
        } else {
          warp.pixel_of_lane.erase(lane);
          ++out_.pixels_outside_frame;
        }
      }
    }
  }

  static std::vector<int> lanes_of(const Step& step) {
    std::vector<int> lanes;
    for (int lane = 0; lane < 32; ++lane) {
      if ((step.lanes >> lane & 1) != 0) lanes.push_back(lane);
    }
    return lanes;
  }

  static std::set<int> pixels_of(const Warp& warp, const std::vector<int>& lanes) {
    std::set<int> pixels;
    for (const auto& [lane, pixel] : warp.pixel_of_lane) {
      if (std::count(lanes.begin(), lanes.end(), lane) != 0) pixels.insert(pixel);
    }
    return pixels;
  }

  dvrprof::AllocationReport& allocation_at(std::uint32_t offset) {
    std::size_t i = 0;
    while (i < script_.tags.size() && offset - script_.tags[i].offset >= script_.tags[i].bytes) ++i;
    return out_.allocations[i];
  }

  /// Where the caches see a byte of the pool, which is aligned to a line.
  uint64_t modelled_address(std::uint32_t offset) const {
    const std::vector<ScriptTag>& tags = script_.tags;
    std::size_t anchor = tags.size();
    // Follow the chain of tags that share lines down to its lowest.
    for (std::uint32_t line = offset / 128, tries = 0; tries < tags.size(); ++tries) {
      for (std::size_t i = 0; i < tags.size(); ++i) {
        const bool touches =
            tags[i].offset / 128 <= line && line <= (tags[i].offset + tags[i].bytes - 1) / 128;
        if (!touches || (anchor != tags.size() && tags[anchor].offset < tags[i].offset)) continue;
        anchor = i;
        line = tags[i].offset / 128;
      }
    }
    if (anchor == tags.size()) return (uint64_t{1} << 59) + pool_ + offset;
    return (uint64_t{1} << 60) + (uint64_t{anchor} << 45) + offset -
           uint64_t{tags[anchor].offset} / 128 * 128;
  }

  void issue(Warp& warp, unsigned sm) {
    const Step step = warp.steps.front();
    const std::vector<int> lanes = lanes_of(step);
    const bool load = step.action != Action::store_float;
    const auto add = [&](dvrprof::AllocationReport& allocation, const dvrprof::Totals& more) {
      const auto add_to = [&](auto& part) {
        dvrprof::Totals& t = part.totals;
        dvrprof::StoreTotals& s = part.stores;
        if (load) {
          t = {t.requests + more.requests, t.active_lanes + more.active_lanes,
               t.sectors + more.sectors,   t.l1_hits + more.l1_hits,
               t.l2_hits + more.l2_hits,   t.dram_sectors + more.dram_sectors};
        } else {
          s = {s.requests + more.requests, s.active_lanes + more.active_lanes,
               s.sectors + more.sectors};
        }
      };
      add_to(out_);
      add_to(allocation);
      add_to(sites_[step.action]);
      add_to(scopes_[step.inner ? "inner" : "outer"]);
    };
    add(allocation_at(step.a[lanes[0]]), {1, lanes.size(), 0, 0, 0, 0});

    for (const int lane : lanes) {
      std::vector<int> sharing;
      std::copy_if(lanes.begin(), lanes.end(), std::back_inserter(sharing),
                   [&](int other) { return step.a[other] / 32 == step.a[lane] / 32; });
      if (sharing[0] != lane) continue;
      const dvrprof::Totals sector = look_up(modelled_address(step.a[lane]), sm, load);
      dvrprof::AllocationReport& allocation = allocation_at(step.a[lane]);
      add(allocation, sector);
      for (const int pixel : load ? pixels_of(warp, sharing) : std::set<int>()) {
        allocation.pixels.sectors[pixel] += 1;
        allocation.pixels.l1_hits[pixel] += sector.l1_hits;
        allocation.pixels.l2_hits[pixel] += sector.l2_hits;
      }
    }
    if (load) {
      for (const int pixel : pixels_of(warp, lanes)) {
        out_.pixels.requests[pixel] += 1;
        out_.pixels.active_lanes[pixel] += lanes.size();
      }
      for (const int pixel : pixels_of(warp, lanes_of({step.action, ~0U, false, {}, {}})))
        out_.pixels.warp_requests[pixel] += 1;
    }
    warp.steps.pop_front();
    ++warp.issued;
    bind_pixels(warp);
  }

  dvrprof::Totals look_up(uint64_t address, unsigned sm, bool load) {
    if (l1_[sm].hits(address) && load) return {0, 0, 1, 1, 0, 0};
    const std::size_t near = sm % l2_.size();
    const std::size_t home = address / 4096 % l2_.size();
    const bool near_hit = l2_[near].hits(address);
    const bool home_hit = home != near && l2_[home].hits(address);
    return {0, 0, 1, 0, near_hit ? 1U : 0U, near_hit || home_hit ? 0U : 1U};
  }

  const Script& script_;
  uint64_t pool_;
  uint64_t launches_ = 0;
  std::vector<NaiveCache> l1_, l2_;
  std::map<Action, dvrprof::SiteReport> sites_;
  std::map<std::string, dvrprof::ScopeReport> scopes_;
  Counts out_;
};

}  // namespace

Counts count_naively(const Script& script, std::uint64_t pool_address) {
  return NaiveSimulator(script, pool_address).run();
}

}  // namespace testing
