#include "tools/reports/merge.hpp"

namespace tools {
namespace {

using namespace dvrprof;
using detail::for_each_member;

void add(std::uint64_t& sum, std::uint64_t more) {
  if (__builtin_add_overflow(sum, more, &sum))
    throw std::runtime_error("cannot merge: a count would pass 2^64");
}

void add(PixelMap& sum, const PixelMap& more) {
  for (std::size_t i = 0; i < sum.size(); ++i) {
    std::uint64_t count = more[i];
    if (count == 0) continue;
    add(count, sum[i]);
    sum.set(i, count);
  }
}

/// For a part of the format whose members are all of one type.
template <class Member, class Part>
void add_members(Part& sum, const Part& more) {
  std::vector<const Member*> members;
  for_each_member(more, [&](const char*, const Member& member) { members.push_back(&member); });
  auto next = members.begin();
  for_each_member(sum, [&](const char*, Member& member) { add(member, **next++); });
}

void add_traffic(Traffic& sum, const Traffic& more) {
  add_members<std::uint64_t>(sum.totals, more.totals);
  add_members<std::uint64_t>(sum.l1_misses, more.l1_misses);
  for (const auto kind : {&Traffic::stores, &Traffic::atomics, &Traffic::local})
    add_members<std::uint64_t>(sum.*kind, more.*kind);
}

template <class Part>
auto key_of(const Part& part) {
  if constexpr (std::is_same_v<Part, SiteReport>) {
    return std::pair(part.file, part.line);
  } else {
    return part.name;
  }
}

/// Adds each of `more` to the part with the same key, or appends it.
template <class Part, class Add>
void add_parts(std::vector<Part>& sums, const std::vector<Part>& more, const Add& add_part) {
  std::map<decltype(key_of(more[0])), std::size_t> places;
  for (std::size_t i = 0; i < sums.size(); ++i) places.emplace(key_of(sums[i]), i);
  for (const Part& part : more) {
    const auto [place, fresh] = places.emplace(key_of(part), sums.size());
    if (fresh) {
      sums.push_back(part);
    } else {
      add_part(sums[place->second], part);
    }
  }
}

void add_allocation(AllocationReport& sum, const AllocationReport& more) {
  add_traffic(sum, more);
  sum.bytes = std::max(sum.bytes, more.bytes);
  add_members<PixelMap>(sum.pixels, more.pixels);
  std::vector<std::uint64_t>& curve = sum.l1_hits_by_ways;
  curve.resize(std::min(curve.size(), more.l1_hits_by_ways.size()));
  for (std::size_t i = 0; i < curve.size(); ++i) add(curve[i], more.l1_hits_by_ways[i]);
  for (const auto& [name, count] : more.evicted_by) add(sum.evicted_by[name], count);
}

}  // namespace

void add_report(NamedReport& named_sum, const NamedReport& named_more) {
  require_fit(named_sum, named_more, "merge");
  Report& sum = named_sum.report;
  const Report& more = named_more.report;
  add_traffic(sum, more);
  add_members<PixelMap>(sum.pixels, more.pixels);
  add_members<std::uint64_t>(sum.recording, more.recording);
  add(sum.pixels_outside_frame, more.pixels_outside_frame);
  add_parts(sum.allocations, more.allocations, add_allocation);
  add_parts(sum.scopes, more.scopes, add_traffic);
  add_parts(sum.sites, more.sites, [](SiteReport& site, const SiteReport& other) {
    add_traffic(site, other);
    add_parts(site.allocations, other.allocations, add_traffic);
  });
  sum.launches.insert(sum.launches.end(), more.launches.begin(), more.launches.end());

  sum.complete &= more.complete;
  if (sum.image != more.image) sum.image = {};
  for (auto label = sum.labels.begin(); label != sum.labels.end();) {
    const auto other = more.labels.find(label->first);
    label =
        other != more.labels.end() && *other == *label ? std::next(label) : sum.labels.erase(label);
  }
  for (const std::string& warning : more.warnings) {
    if (std::count(sum.warnings.begin(), sum.warnings.end(), warning) == 0)
      sum.warnings.push_back(warning);
  }
}

}  // namespace tools
