// The subcommands that print text. Each returns that text, and throws for bad input.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/traces/import_settings.hpp"

namespace tools {

struct SimulateCommand {
  std::string trace, output, saved_trace;
  std::vector<std::string> labels;  ///< As KEY=VALUE.
  std::uint32_t threads = 0;
  ImportSettings import;

  // These replace what the trace says.
  std::string gpu;
  std::optional<std::uint32_t> registers_per_thread, shared_bytes;
  std::optional<double> drift, warp_drift;
  std::optional<std::uint64_t> seed;
};

std::string simulate(const SimulateCommand& command);

/// From NAME=ADDRESS:BYTES, with the address in hexadecimal.
NamedRange parse_named_range(const std::string& text);

struct CompareCommand {
  std::string report, ncu, kernel;
  std::string later{};  ///< A second report, in place of `ncu`.
};

std::string compare_with_ncu(const CompareCommand& command);
/// The argument of ncu --metrics.
std::string ncu_metrics();

std::string list_gpus();

}  // namespace tools
