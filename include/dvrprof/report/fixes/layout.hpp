// Fixes that change how a buffer is laid out or used.
#pragma once

#include <algorithm>
#include <map>
#include <string>

#include "dvrprof/report/fixes/advisor.hpp"
#include "dvrprof/report/sum.hpp"

namespace dvrprof::detail {

class LayoutFixes {
 public:
  /// `parts` are all accesses to the allocation.
  LayoutFixes(Advisor& advisor, const AllocationReport& allocation, const Parts& parts)
      : advisor_(advisor),
        allocation_(allocation),
        parts_(parts),
        name_(parts[0]->allocation),
        least_request_(advisor.work.speeds.delays.least_request) {
    for (const WorkPart* part : parts) demand_ += part->demand;
  }

  void try_all() {
    if (parts_[0]->side == local_side) {
      avoid_local_memory();
      return;
    }
    if (weight_in(Unit::host, demand_) > 0) {
      move_to_device();
      return;
    }
    if (parts_[0]->side == global_side) {
      coalesce();
      pad();
    }
    keep_in_l1();
    shrink_elements();
  }

 private:
  static double split_fraction(const Totals& loads) {
    return std::min(0.75, rate(loads.split_requests, loads.requests).value_or(0));
  }

  /// Proposes a fix for this allocation. `map` picks the finding's region of the image.
  Finding* propose(const char* rule, const Fix& fix, bool at_most, const PixelMap& map) {
    Candidate* const candidate = advisor_.propose(rule, fix, at_most);
    if (candidate == nullptr) return nullptr;
    if (allocation_.totals.sectors != 0) candidate->weights = {{&map, 1}};
    candidate->finding.allocation = name_;
    return &candidate->finding;
  }

  /// The sectors that these accesses would touch if they were coalesced.
  static double dense_sectors(const WorkPart& part) {
    const Traffic& traffic = part.traffic;
    return std::max(0.0, real(traffic.totals.sectors) * (1 - split_fraction(traffic.totals)) +
                             real(traffic.stores.sectors + traffic.atomics.sectors) -
                             part.demand[Need::excess_sectors]);
  }

  /// Proposes coalescing. It judges the whole buffer, as one source line may fetch what others hit.
  void coalesce() {
    if (demand_[Need::excess_sectors] == 0) return;
    double loaded = 0, stored = 0;
    for (const WorkPart* part : parts_) {
      const double loads = real(part->traffic.totals.requests) / std::max(1.0, part->requests());
      loaded += loads * dense_sectors(*part);
      stored += (1 - loads) * dense_sectors(*part);
    }
    const auto kept = [&](Need need, double most) {
      return std::min(1.0, most / std::max(1.0, demand_[need]));
    };
    const Fix fix = Fix::of(parts_, [&](const WorkPart& /*part*/, Demand& demand) {
      const double fewer = demand[Need::l2_sectors] * (1 - kept(Need::l2_sectors, loaded));
      demand[Need::miss_wait] -= std::min(demand[Need::miss_wait], fewer * ticks_per_cycle);
      demand[Need::l1] -= demand[Need::excess_l1];
      demand[Need::l2_sectors] -= fewer;
      demand[Need::l2_requests] *= kept(Need::l2_requests, loaded / sectors_per_line);
      demand[Need::dram_reads] *= kept(Need::dram_reads, loaded);
      demand[Need::l2_writes] *= kept(Need::l2_writes, stored + stored / sectors_per_line);
      demand[Need::dram_writes] *= kept(Need::dram_writes, stored);
    });
    const AllocationMaps& maps = allocation_.pixels;
    Finding* const finding = propose("coalescing", fix, false, maps.sectors);
    if (finding == nullptr) return;
    // The region is where the most bytes are fetched and not used.
    if (allocation_.totals.sectors != 0)
      advisor_.candidates.back().weights = {{&maps.sectors, sector_bytes}, {&maps.used_bytes, -1}};
    const Traffic& worst = (fix.worst != nullptr ? fix.worst : parts_[0])->traffic;
    const bool is_load = worst.totals.sectors >= worst.stores.sectors;
    const auto sectors = is_load ? rate(worst.totals.sectors, worst.totals.requests)
                                 : rate(worst.stores.sectors, worst.stores.requests);
    finding->title = (is_load ? "Loads of " : "Stores to ") + name_ + " are poorly coalesced";
    finding->evidence =
        "A request takes " + one_decimal(sectors, 1, "") + " sectors" +
        (is_load ? ", and uses " + percent(worst.totals.used_share()) + " of their bytes." : ".");
    finding->advice =
        demand_[Need::dram_reads] > 1.5 * loaded
            ? "Most of what comes from DRAM is never used. Split the struct into an array for each "
              "member, or store the elements in the order of use."
            : "Let a warp's lanes take neighbouring elements: swap the loops or the axes, store "
              "the data in the order of use, or split a struct into an array for each member.";
  }

  /// Proposes padding values so that each takes one request. A float3 then grows by a third.
  void pad() {
    const auto can_be_padded = [](const Totals& loads) {
      // 16-byte loads already use half of a sector or more, and no load can be wider.
      return split_fraction(loads) >= 0.25 && loads.used_share() <= 0.5;
    };
    const Fix fix = Fix::of(parts_, [&](const WorkPart& part, Demand& demand) {
      const Totals& loads = part.traffic.totals;
      if (!can_be_padded(loads)) return;
      const double requests = real(loads.requests), parts = 1 / (1 - split_fraction(loads));
      const double growth = parts > 2.5 && parts < 3.5 ? 4.0 / 3 : 1;
      const double bytes = real(loads.used_bytes) / requests * parts * growth;
      const double sectors = real(loads.sectors) / requests;
      const bool is_dense = sectors * sector_bytes <= 1.3 * bytes;
      // Scattered values have more bank conflicts in L1 than adjacent ones, so more wavefronts.
      const double wavefronts = bytes / 128 * (is_dense ? 1 : 1.7);
      demand[Need::l1] =
          requests / parts * std::max(demand[Need::l1] / requests, wavefronts * ticks_per_cycle);
      demand[Need::issue] -= real(loads.split_requests);
      scale(demand, {Need::l2_sectors, Need::l2_requests}, is_dense ? growth : 1);
      demand[Need::dram_reads] *= growth;
    });
    if (fix.worst == nullptr) return;
    Finding* const finding = propose("split", fix, false, allocation_.pixels.sectors);
    if (finding == nullptr) return;
    const Totals& worst = fix.worst->traffic.totals;
    finding->title = "Each value of " + name_ + " splits into several requests";
    finding->evidence = "A value takes " + one_decimal(1 / (1 - split_fraction(worst)), 1, "") +
                        " requests, and each uses " + percent(worst.used_share()) +
                        " of the bytes of its sectors.";
    finding->advice =
        "Align the type to 8 or 16 bytes, and pad it if need be: a float4 is one request, and a "
        "float3 three.";
  }

  void keep_in_l1() {
    const Totals& loads = allocation_.totals;
    const u64 evicted = allocation_.l1_misses.evicted;
    const double share = rate(evicted, loads.sectors - loads.l1_hits).value_or(0);
    if (share < 0.25) return;
    const Fix fix = Fix::of(parts_, [&](const WorkPart& /*part*/, Demand& demand) {
      const double in_l2 = demand[Need::l2_sectors] * (1 - share);
      // Keeping sectors in L1 saves L2 hits first: a sector's first use must still wait for DRAM.
      const Delays& delays = advisor_.work.speeds.delays;
      const double from_dram = std::min(demand[Need::dram_reads], in_l2);
      const auto waits = [&](double sectors, double slow) {
        return (sectors - slow) * delays.l2 + slow * delays.dram + 1;
      };
      demand[Need::miss_wait] *=
          waits(in_l2, from_dram) /
          waits(demand[Need::l2_sectors],
                std::min(demand[Need::dram_reads], demand[Need::l2_sectors]));
      demand[Need::dram_reads] = from_dram;
      scale(demand, {Need::l2_sectors, Need::l2_requests}, 1 - share);
    });
    Finding* const finding = propose("thrashing", fix, true, allocation_.pixels.l2_bytes);
    if (finding == nullptr) return;
    finding->title = "L1 loses " + name_ + " before it is used again";
    finding->evidence = percent(share) + " of its misses are of evicted sectors";
    const auto evictor =
        std::max_element(allocation_.evicted_by.begin(), allocation_.evicted_by.end(),
                         [](const auto& a, const auto& b) { return a.second < b.second; });
    if (evictor != allocation_.evicted_by.end()) {
      finding->evidence += "; " + (evictor->first == allocation_.name ? "itself" : evictor->first) +
                           " evicted " + percent(rate(evictor->second, evicted)) + " of them";
    }
    finding->evidence += '.';
    if (const std::size_t twice = std::size_t{2} * advisor_.report.gpu.l1_ways;
        twice - 1 < allocation_.l1_hits_by_ways.size()) {
      finding->evidence += " Twice the L1 would hit " +
                           percent(rate(allocation_.l1_hits_by_ways[twice - 1], loads.sectors)) +
                           ", not " + percent(loads.l1_hit_rate()) + '.';
    }
    finding->advice =
        "Shrink what an SM has in hand: put what is used together into the same lines, and give "
        "blocks compact tiles.";
  }

  /// Whether the elements have 8 bytes: by the opcodes if they are known, or by a lane's bytes.
  bool has_wide_elements() const {
    const auto is_wide = [](const WorkPart* part) {
      return part->site.text.find("64") != std::string::npos;
    };
    if (advisor_.report.code) return std::all_of(parts_.begin(), parts_.end(), is_wide);
    return allocation_.totals.used_bytes == 8 * allocation_.totals.active_lanes;
  }

  /// Proposes smaller elements, except for coalesced floats that come from DRAM only once.
  void shrink_elements() {
    const Totals& loads = allocation_.totals;
    const bool is_dense = loads.used_share() >= 0.75, is_wide = has_wide_elements();
    const double passes = real(loads.dram_sectors * sector_bytes) / real(allocation_.bytes);
    const bool is_read_again = allocation_.bytes != 0 && passes > 1.5;
    if (loads.requests == 0 || (is_dense && !is_wide && !is_read_again) ||
        loads.sectors < 2 * loads.requests ||
        (!is_dense && demand_[Need::excess_sectors] > real(loads.sectors) / 2)) {
      return;
    }
    // If requests use sectors sparsely, halving the elements saves under half of the sectors.
    const double kept = is_dense ? 0.5 : 0.7;
    const Fix fix = Fix::of(parts_, [&](const WorkPart& part, Demand& demand) {
      const double fewer = (1 - kept) * demand[Need::l2_sectors] * ticks_per_cycle;
      demand[Need::miss_wait] = is_dense ? std::max(0.0, demand[Need::miss_wait] - fewer)
                                         : kept * demand[Need::miss_wait];
      if (is_dense)
        demand[Need::l1] = std::max(kept * demand[Need::l1],
                                    std::min(demand[Need::l1], part.requests() * least_request_));
      scale(demand, {Need::l2_sectors, Need::l2_requests, Need::l2_writes}, kept);
      scale(demand, {Need::dram_reads, Need::dram_writes}, 0.5);
    });
    Finding* const finding = propose("element", fix, !is_wide, allocation_.pixels.l2_bytes);
    if (finding == nullptr) return;
    finding->title = "The elements of " + name_ + " could be smaller";
    finding->evidence =
        "It takes " + one_decimal(demand_[Need::l2_sectors] * sector_bytes, 1e-6, " MB") +
        " from L2, and " + one_decimal(demand_[Need::dram_reads] * sector_bytes, 1e-6, " MB") +
        " from DRAM.";
    finding->advice = is_wide ? "Store 4 bytes in place of 8: a float, or a 32-bit index."
                              : "Halve them, if the precision allows: 16-bit values, or bytes.";
  }

  /// Proposes moving a pinned host buffer to device memory. L2 could then cache it, so each sector
  /// is assumed to be read from DRAM, or written to it, at most once.
  void move_to_device() {
    const Delays& delays = advisor_.work.speeds.delays;
    const double bytes = weight_in(Unit::host, demand_);
    const double sectors = real(allocation_.bytes) / sector_bytes;
    const auto once = [&](Need link) {
      return std::min(1 / real(sector_bytes), sectors / std::max(1.0, demand_[link]));
    };
    const Fix fix = Fix::of(parts_, [&](const WorkPart& /*part*/, Demand& demand) {
      demand[Need::dram_reads] =
          once(Need::host_reads) * std::exchange(demand[Need::host_reads], 0);
      demand[Need::dram_writes] =
          once(Need::host_writes) * std::exchange(demand[Need::host_writes], 0);
      demand[Need::miss_wait] *= real(delays.dram) / delays.host;
    });
    Finding* const finding = propose("host", fix, false, allocation_.pixels.l2_bytes);
    if (finding == nullptr) return;
    finding->title = name_ + " is in pinned host memory";
    finding->evidence =
        "L2 keeps none of it, so every store and every miss of L1 goes to the host. That takes as "
        "long as moving " +
        one_decimal(bytes, 1e-6, " MB") + '.';
    finding->advice =
        "Keep it in device memory. The gain leaves out the copy, so it holds in full only if the "
        "data stay there for many frames, or if the copy overlaps other work.";
  }

  void avoid_local_memory() {
    const Fix fix = Fix::of(parts_, [](const WorkPart& part, Demand& demand) {
      demand = {};
      demand[Need::issue] = -part.requests();
    });
    Finding* const finding = propose("local", fix, false, allocation_.pixels.sectors);
    if (finding == nullptr) return;
    finding->title = "Values live in local memory, not in registers";
    finding->evidence = "That takes " + grouped(allocation_.totals.requests) + " loads and " +
                        grouped(allocation_.stores.requests) + " stores.";
    finding->advice =
        "Index small arrays by constants only, inline calls, and turn recursion into a loop. If "
        "registers spill, allow the kernel more.";
  }

  Advisor& advisor_;
  const AllocationReport& allocation_;
  const Parts& parts_;
  std::string name_;
  double least_request_;
  Demand demand_{};
};

inline void try_layout_fixes(Advisor& advisor) {
  const ReportData& report = advisor.report;
  std::map<std::string, const AllocationReport*> allocations;
  for (const AllocationReport& part : report.allocations) allocations[part.name] = &part;
  for (std::size_t i = 0; report.textures && i < report.textures->allocations.size(); ++i) {
    const AllocationReport& part = report.textures->allocations[i];
    allocations[texture_name(report, part.name)] = &part;
  }
  if (report.local_memory && !report.local_memory->allocations.empty())
    allocations[local_name] = &report.local_memory->allocations.front();

  std::map<std::string, Parts> accesses;
  for (const WorkPart& part : advisor.work.parts) accesses[part.allocation].push_back(&part);
  for (const auto& [name, parts] : accesses) {
    if (allocations.count(name) != 0 && advisor.matter(parts))
      LayoutFixes(advisor, *allocations[name], parts).try_all();
  }
}

}  // namespace dvrprof::detail
