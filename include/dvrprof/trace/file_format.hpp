// What the writer and the reader of trace files share. docs/traces.md specifies the format.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "dvrprof/detail/json.hpp"
#include "dvrprof/trace/code_json.hpp"
#include "dvrprof/trace/trace.hpp"

namespace dvrprof::detail {

/// As in PNG's signature, the odd bytes reveal a file that was transferred as text.
constexpr std::string_view trace_magic =
    "\x89"
    "dvrprof-trace\r\n";
constexpr u32 trace_version = 2;

/// What a file says of its frame, besides the Trace and the Options.
struct TraceFileHead {  // NOLINT(bugprone-exception-escape)
  u32 width = 0, height = 0;
  std::string backend;
  std::vector<Tag> tags;
  Json gpu;                                      ///< For the model. This layer only passes it on.
  std::map<std::string, std::string> sources{};  ///< As in a report.
};

}  // namespace dvrprof::detail
