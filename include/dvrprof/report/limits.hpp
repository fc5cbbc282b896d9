// What a report knows of its frame's time, and which units limit that.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <utility>

#include "dvrprof/model/time.hpp"
#include "dvrprof/report/data.hpp"

namespace dvrprof::detail {

/// Whether the capture saw instructions. Without them the frame's time and its limit are unknown:
/// `seconds` and `limit` then describe only its memory accesses.
inline bool sees_instructions(const CostReport& cost) { return cost.unseen.empty(); }

/// What to call `cost.seconds`, and any part of it, in text for the user.
inline const char* time_name(const CostReport& cost) {
  return sees_instructions(cost) ? "time" : "memory time";
}

/// The same for a report. One with no cost has gains that are guessed from its accesses alone.
inline const char* time_name(const ReportData& report) {
  return report.cost ? time_name(*report.cost) : "memory time";
}

/// Whether any access or instruction was recorded.
inline bool has_counts(const ReportData& report) {
  const auto is_busy = [](const Traffic& part) {
    return (part.totals.requests | part.stores.requests | part.atomics.requests |
            part.local.requests) != 0;
  };
  return is_busy(report) || (report.textures && is_busy(*report.textures)) ||
         (report.code && report.code->instructions != 0);
}

/// The measured time of the launches that the model has seen too.
inline double recorded_seconds(const MeasuredReport& measured) {
  double seconds = measured.seconds;
  for (const MeasuredPass& pass : measured.passes) seconds -= pass.is_recorded ? 0 : pass.seconds;
  return seconds;
}

/// False if the model is over 25% from the measured time. A memory time is not meant to be close.
inline bool is_explained(const ReportData& report) {
  if (!report.measured || !report.cost || !sees_instructions(*report.cost)) return true;
  const double measured = recorded_seconds(*report.measured);
  return std::abs(report.cost->seconds - measured) <= 0.25 * measured;
}

/// The keys of the two units that need the most time. One is empty if no further unit needs any.
inline std::pair<std::string, std::string> limits_of(std::map<std::string, double> seconds) {
  // Loads share a stage of L1 with shared memory, and another with fetches. The busier stage goes
  // by the name of its main user.
  const auto of = [&](const char* key) { return seconds.count(key) != 0 ? seconds[key] : 0; };
  const char* const other = of("texture") > of("shared") ? "texture" : "shared";
  if (const double both = of("l1") + of(other); both > 0)
    seconds[of("l1") >= of(other) ? "l1" : other] = both;
  const auto take_longest = [&] {
    const auto longest =
        std::max_element(seconds.begin(), seconds.end(),
                         [](const auto& a, const auto& b) { return a.second < b.second; });
    return longest == seconds.end() || longest->second <= 0 ? "" : seconds.extract(longest).key();
  };
  std::string first = take_longest();
  return {std::move(first), take_longest()};
}

inline std::string unit_title(const std::string& key) {
  for (const UnitEntry& entry : units) {
    if (key == entry.key) return entry.title;
  }
  return key;
}

}  // namespace dvrprof::detail
