// Saves a frame's trace once its report is made.
#pragma once

#include <string>

#include "dvrprof/model/gpu_json.hpp"
#include "dvrprof/report/data.hpp"
#include "dvrprof/simulate/counters.hpp"
#include "dvrprof/trace/file_writer.hpp"

namespace dvrprof::detail {

/// move_to_host() must bring the whole trace to the host. A failure does not throw, since the
/// report would then be lost too: it goes into the report's `trace_failure` and its warnings.
template <class MoveToHost>
void save_trace(const std::string& path, const Replay& replay, ReportData& report,
                const MoveToHost& move_to_host) try {
  const HostTrace& host = replay.trace.host;
  const u64 lost_before = host.lost_records();
  move_to_host();
  if (host.lost_records() != lost_before) throw Error(host.cause_of_loss());
  report.saved_trace = write_trace_file(path, replay.trace, replay.options,
                                        {replay.width, replay.height, report.backend, replay.tags,
                                         gpu_to_json(replay.gpu), report.sources});
  if (!report.image.empty()) append_image(report.saved_trace, report.image);
} catch (const std::exception& error) {
  const std::string cause = error.what(), prefix = "dvrprof: ";
  report.trace_failure =
      "the trace was not saved: " + cause.substr(cause.rfind(prefix, 0) == 0 ? prefix.size() : 0);
  report.warnings.push_back(report.trace_failure);
}

}  // namespace dvrprof::detail
