// Turns a trace file of any format into a report.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/readers/import_settings.hpp"

namespace tools {

struct SimulateCommand {
  std::string trace, output, saved_trace;
  std::vector<std::string> labels;  ///< As KEY=VALUE.
  std::uint32_t threads = 0;
  ImportSettings import;

  // Where they are set, these replace the trace's own GPU and options.
  std::string gpu;
  std::optional<std::uint32_t> registers_per_thread, shared_bytes;
  std::optional<double> drift, warp_drift;
  std::optional<std::uint64_t> seed;
};

/// Prints the summary, and then writes the report. Throws for bad input.
void simulate(const SimulateCommand& command);

/// Parses the arguments of --label, each KEY=VALUE.
std::map<std::string, std::string> parse_labels(const std::vector<std::string>& texts);

/// Parses an argument of --tag: NAME=ADDRESS:BYTES, with the address in hexadecimal.
dvrprof::detail::Tag parse_named_range(const std::string& text);

}  // namespace tools
