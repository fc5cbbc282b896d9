#include "tools/views/trace_match.hpp"

#include <dvrprof/model/gpu_json.hpp>

namespace tools {
namespace {

using namespace dvrprof::detail;

bool has_same_accesses(const dvrprof::Traffic& a, const dvrprof::Traffic& b) {
  const auto counts = [](const auto& part) {
    return std::tuple(part.requests, part.active_lanes, part.sectors);
  };
  return counts(a.totals) == counts(b.totals) && counts(a.stores) == counts(b.stores) &&
         counts(a.atomics) == counts(b.atomics);
}

bool has_same_use(const dvrprof::AllocationReport* a, const dvrprof::AllocationReport* b) {
  const bool has_like_bins =
      a->bytes == b->bytes && a->addresses.bin_bytes == b->addresses.bin_bytes;
  return has_same_accesses(*a, *b) && a->pixels.sectors == b->pixels.sectors &&
         (!has_like_bins || a->addresses.sectors == b->addresses.sectors);
}

std::vector<const dvrprof::AllocationReport*> loaded_allocations(const ReportData& report) {
  std::vector<const dvrprof::AllocationReport*> loaded;
  for (const dvrprof::AllocationReport& part : report.allocations) {
    if (part.totals.sectors != 0) loaded.push_back(&part);
  }
  return loaded;
}

/// Whether two lists of counters, branches or loops have the same totals and maps.
template <class Part>
bool have_same_counts(const std::vector<Part>& these, const std::vector<Part>& those) {
  return std::equal(these.begin(), these.end(), those.begin(), those.end(),
                    [](const Part& a, const Part& b) {
                      bool same = true;
                      for_each_count(a, [&](const Quantity& entry, std::uint64_t count) {
                        same &= count == b.*entry.member_of<Part>();
                      });
                      for_each_count(a.pixels, [&](const Quantity& entry, const auto& map) {
                        const auto& other = b.pixels.*entry.member_of<decltype(Part::pixels)>();
                        same &= map.empty() || other.empty() || map == other;
                      });
                      return same;
                    });
}

}  // namespace

void adopt_model(const ReportData& report, CapturedFrame& frame) {
  // A report that another program wrote may describe no GPU.
  if (report.gpu.sms == 0) return;
  frame.gpu = gpu_from_json(gpu_to_json(report.gpu), "the report's gpu");
  frame.options.drift = report.replay.drift;
  frame.options.warp_drift = report.replay.warp_drift;
  frame.options.seed = report.replay.seed;
  std::vector<u32> numbers;
  for (const Stream& stream : index_streams(frame.trace.host)) {
    if (numbers.empty() || numbers.back() != stream.key.launch())
      numbers.push_back(stream.key.launch());
  }
  for (std::size_t i = 0; numbers.size() == report.launches.size() && i < numbers.size(); ++i) {
    KernelNeeds& needs =
        frame.trace.launches.try_emplace(numbers[i], LaunchInfo{"", needs_of(frame.options)})
            .first->second.needs;
    KernelNeeds reported = needs;
    reported.registers_per_thread = report.launches[i].registers_per_thread;
    reported.shared_bytes = report.launches[i].shared_bytes;
    if (reported.are_possible()) needs = reported;
  }
}

std::string why_other_frame(const ReportData& report, const ReportData& replayed) {
  if (!has_same_accesses(report, replayed))
    return "their numbers of requests, lanes or sectors differ";
  if (report.pixels.requests != replayed.pixels.requests ||
      report.pixels.active_lanes != replayed.pixels.active_lanes)
    return "their pixels make different requests";
  const auto these = loaded_allocations(report), those = loaded_allocations(replayed);
  if (!std::equal(these.begin(), these.end(), those.begin(), those.end(), has_same_use) ||
      (!report.trace_digest.empty() && report.trace_digest != replayed.trace_digest))
    return "they load from different addresses";
  if (report.code.has_value() != replayed.code.has_value() ||
      (report.code && replayed.code &&
       report.code->pixels.instructions != replayed.code->pixels.instructions))
    return "their instructions differ";
  if (!have_same_counts(report.counters, replayed.counters) ||
      !have_same_counts(report.branches, replayed.branches) ||
      !have_same_counts(report.loops, replayed.loops))
    return "their counters, branches or loops differ";
  if (!report.image.empty() && !replayed.image.empty() && report.image != replayed.image)
    return "their images differ";
  return "";
}

}  // namespace tools
