// Once a frame is replayed, its time is known, and so what each request and instruction costs. A
// second walk over the trace then shares time and traffic among the pixels. That needs no order.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "dvrprof/simulate/counters.hpp"

namespace dvrprof::detail {

// Prices are whole numbers, of a unit that has no meaning of its own. The report scales the maps.

struct SitePrice {
  u64 request, sector;  ///< As if all its loads hit.
  u32 map;              ///< That of its line.
};

struct AllocationPrice {
  static constexpr u32 fraction_bits = 10;

  u64 l2, dram;  ///< Of one unit of a ReadShare, with so many bits of fraction.
  u32 map;
};

/// One line's part in a block of code, or that of all lines with no map.
struct LinePrice {
  u64 execution, wavefront;
  u32 map;

  DVRPROF_DETAIL_HOT u64 of(const Record& event) const {
    return execution + wavefront * Execution::of(event).value;
  }
};

struct PassPrices {
  std::vector<SitePrice> sites;  ///< By site id.
  std::vector<u32>
      first_lines;  ///< For each block, where its `lines` begin; and the last one's end.
  std::vector<LinePrice> lines;
  u32 map;
};

/// What one read of a cell bears of its misses.
DVRPROF_DETAIL_HOT u64 price_of_misses(const AllocationPrice& allocation, ReadShare share) {
  return (share.l2 * allocation.l2 + share.dram * allocation.dram) >>
         AllocationPrice::fraction_bits;
}

DVRPROF_DETAIL_HOT u64 price_of_requests(const Record& record, const SitePrice& site) {
  return record.starts_burst() ? record.parts() * site.request : 0;
}

/// What a record of a burst adds to that burst's price. `share` is its cell's, or 0 if it is no
/// load.
DVRPROF_DETAIL_HOT u64 price_of(const Record& record, const SitePrice& site,
                                const AllocationPrice& allocation, ReadShare share) {
  return (record.repeats() + 1) * (site.sector + price_of_misses(allocation, share)) +
         price_of_requests(record, site);
}

class Prices {
 public:
  /// It chooses the parts that get maps, and makes room for the result in `counters.shares`.
  Prices(const Replay& replay, Counters& counters)
      : replay_(replay), counters_(counters), passes_(counters.costs.passes()) {
    double seconds = 0;
    for (const PassTime& pass : passes_) seconds += pass.estimate.seconds;
    // So that most pixels' sums fit four bytes.
    const double all =
        std::clamp(std::ldexp(static_cast<double>(replay.pixels()), 24), 0x1p40, 0x1p50);
    units_per_second_ = seconds > 0 ? all / seconds : 0;
    share_reads();
    choose_maps();
    price_misses();
  }

  PassPrices of_pass(u32 pass) const {
    PassPrices prices{std::vector<SitePrice>(replay_.trace.sites.size()),
                      {0},
                      {},
                      map_in(counters_.shares.passes, pass)};
    price_sites(pass, prices);
    for (u32 block = 0; block < replay_.trace.code.blocks.size(); ++block) {
      std::map<u32, LinePrice> by_map;
      for_each_line(
          pass, block,
          [&](const SourceSite& site, double seconds, const BlockTally& tally, bool is_shared) {
            const u32 map = map_in(counters_.shares.lines, InlinedLine::of(site));
            LinePrice& line = by_map.emplace(map, LinePrice{0, 0, map}).first->second;
            (is_shared ? line.wavefront : line.execution) +=
                price(seconds, is_shared ? tally.values : tally.executions);
          });
      for (const auto& line : by_map) prices.lines.push_back(line.second);
      prices.first_lines.push_back(static_cast<u32>(prices.lines.size()));
    }
    return prices;
  }

  ZeroedArray<ReadShare> read_shares;  ///< By cell.
  std::vector<AllocationPrice> allocations;
  std::vector<u32> scope_maps;  ///< By site id.

 private:
  template <class Key>
  static u32 map_in(const std::map<Key, u32>& maps, const Key& key) {
    const auto found = maps.find(key);
    return found == maps.end() ? Shares::no_map : found->second;
  }

  void share_reads() {
    read_shares = ZeroedArray<ReadShare>(counters_.uses.size());
    std::set<u32> accessed;
    for (const auto& entry : counters_.passes) accessed.insert(entry.first.second);
    for (const u32 allocation : accessed) {
      const Cells cells = counters_.cells[allocation];
      for (u32 cell = cells.first; cell != cells.first + cells.count; ++cell)
        read_shares[cell] = ReadShare::of(counters_.uses[cell]);
    }
  }

  u64 price(double seconds, u64 count) const {
    return count == 0 ? 0 : std::llround(seconds * units_per_second_ / static_cast<double>(count));
  }

  /// Calls visit(site, seconds, tally, whether it is an access to shared memory).
  template <class Visit>
  void for_each_line(u32 pass, u32 index, const Visit& visit) const {
    const auto found = counters_.blocks.find({pass, index});
    if (found == counters_.blocks.end()) return;
    const Code& code = replay_.trace.code;
    const CodeBlock& block = code.blocks[index];
    for (const auto& [location, demand] :
         demands_of(code, block, found->second, replay_.speeds.delays))
      visit(code.locations[location], passes_[pass].seconds_of(demand), found->second,
            block.lines.empty());
  }

  /// Takes out of `demand` what is due to its loads' misses.
  static Demand take_misses(Demand& demand) {
    Demand misses{};
    for (const Need need : {Need::miss_wait, Need::l2_sectors, Need::dram_reads}) {
      if (demand[Need::l2_sectors] > 0 || misses[Need::l2_sectors] > 0)
        misses[need] = std::exchange(demand[need], 0);
    }
    return misses;
  }

  void price_sites(u32 pass, PassPrices& prices) const {
    struct Sum {
      Demand demand{};
      u64 requests = 0, sectors = 0;
    };
    std::map<u32, Sum> sums;
    const auto& accesses = counters_.costs.accesses;
    for (auto at = accesses.lower_bound({pass, 0, 0}); at != accesses.lower_bound({pass + 1, 0, 0});
         ++at) {
      Sum& sum = sums[std::get<1>(at->first)];
      Demand demand = at->second;
      take_misses(demand);
      sum.demand += demand;
      const auto tally = counters_.parts.find(at->first);
      for (const AccessClass access :
           {AccessClass::loads, AccessClass::stores, AccessClass::atomics}) {
        if (tally == counters_.parts.end()) break;
        sum.requests += tally->second.get(access, Count::requests);
        sum.sectors += tally->second.get(access, Count::sectors);
      }
    }
    for (const auto& [site, sum] : sums) {
      Demand fixed{};
      fixed[Need::wait] = sum.demand[Need::wait];
      fixed[Need::texture] = sum.demand[Need::texture];
      fixed[Need::l1] =
          std::min(sum.demand[Need::l1],
                   static_cast<double>(sum.requests * replay_.speeds.delays.least_request));
      const double of_requests = passes_[pass].seconds_of(fixed);
      const double of_sectors = std::max(0.0, passes_[pass].seconds_of(sum.demand) - of_requests);
      prices.sites[site] = {
          price(of_requests, sum.requests), price(of_sectors, sum.sectors),
          map_in(counters_.shares.lines, InlinedLine::of(replay_.trace.sites[site]))};
    }
  }

  void price_misses() {
    std::map<std::pair<u32, u32>, Demand> misses;  // by allocation and pass
    for (auto [key, demand] : counters_.costs.accesses)
      misses[{std::get<2>(key), std::get<0>(key)}] += take_misses(demand);
    std::vector<Demand> all(replay_.allocations());
    std::vector<double> of_l2(all.size()), of_dram(all.size());
    const Delays& delays = replay_.speeds.delays;
    for (const auto& [key, demand] : misses) {
      const double slower = demand[Need::dram_reads] * (delays.dram - delays.l2);
      Demand far{};
      far[Need::dram_reads] = demand[Need::dram_reads];
      far[Need::miss_wait] =
          demand[Need::miss_wait] * slower / (slower + demand[Need::l2_sectors] * delays.l2 + 1);
      of_dram[key.first] += passes_[key.second].seconds_of(far);
      of_l2[key.first] +=
          passes_[key.second].seconds_of(demand) - passes_[key.second].seconds_of(far);
      all[key.first] += demand;
    }
    const auto per_unit = [&](double seconds, double sectors) {
      return price(std::ldexp(std::max(0.0, seconds), AllocationPrice::fraction_bits) /
                       (sector_bytes * ReadShare::byte),
                   static_cast<u64>(sectors));
    };
    for (u32 i = 0; i < all.size(); ++i) {
      allocations.push_back({per_unit(of_l2[i], all[i][Need::l2_sectors]),
                             per_unit(of_dram[i], all[i][Need::dram_reads]),
                             map_in(counters_.shares.buffers, i)});
    }
  }

  /// Large frames get fewer maps.
  void choose_maps() {
    // In the prices' unit, whose sums are the same in any order.
    std::map<InlinedLine, u64> lines;
    std::map<std::string, u64> scopes;
    std::map<u32, u64> buffers, passes;
    const std::vector<SourceSite>& sites = replay_.trace.sites;
    for (const auto& [key, demand] : counters_.costs.accesses) {
      const u64 units = price(passes_[std::get<0>(key)].seconds_of(demand), 1);
      lines[InlinedLine::of(sites[std::get<1>(key)])] += units;
      buffers[std::get<2>(key)] += units;
    }
    for (const auto& block : counters_.blocks) {
      for_each_line(block.first.first, block.first.second,
                    [&](const SourceSite& site, double seconds, const BlockTally&, bool) {
                      lines[InlinedLine::of(site)] += price(seconds, 1);
                    });
    }
    for (const auto& [key, demand] : counters_.costs.scopes) {
      if (key.second != 0)
        scopes[sites[key.second].text] += price(passes_[key.first].seconds_of(demand), 1);
    }
    for (u32 i = 0; passes_.size() > 1 && i < passes_.size(); ++i)
      passes[i] = price(passes_[i].estimate.seconds, 1);

    Shares& shares = counters_.shares;
    const u64 fifths = std::clamp<u64>((u64{1} << 23) / replay_.pixels(), 1, 6);
    const auto choose = [&](const auto& weights, auto& maps, u64 most) {
      std::vector<std::pair<u64, decltype(weights.begin())>> ranked;
      for (auto at = weights.begin(); at != weights.end(); ++at)
        ranked.emplace_back(at->second, at);
      std::stable_sort(ranked.begin(), ranked.end(),
                       [](const auto& a, const auto& b) { return a.first > b.first; });
      for (u64 i = 0; i < std::min<u64>(most, ranked.size()) && ranked[i].first != 0; ++i)
        maps[ranked[i].second->first] = shares.time_maps++;
    };
    choose(lines, shares.lines, 2 * fifths);
    choose(buffers, shares.buffers, fifths);
    choose(scopes, shares.scopes, fifths - 1);
    choose(passes, shares.passes, fifths);
    for (u32 id = 0; id < sites.size(); ++id)
      scope_maps.push_back(id == 0 ? Shares::no_map : map_in(shares.scopes, sites[id].text));
    shares.maps.assign(shares.of_traffic(replay_.allocations()), PixelMap(replay_.map_size() + 1));
    shares.unmapped.resize(passes_.size());
  }

  const Replay& replay_;
  Counters& counters_;
  std::vector<PassTime> passes_;
  double units_per_second_ = 0;
};

/// Calls visit(first, end) for each run of launches that are in one pass.
template <class Visit>
void for_each_pass_run(const std::vector<OrderedLaunch>& launches, const Visit& visit) {
  for (const OrderedLaunch *first = launches.data(), *const end = first + launches.size();
       first != end;) {
    const OrderedLaunch* const next = std::find_if(
        first, end, [&](const OrderedLaunch& launch) { return launch.pass != first->pass; });
    visit(std::exchange(first, next), next);
  }
}

}  // namespace dvrprof::detail
