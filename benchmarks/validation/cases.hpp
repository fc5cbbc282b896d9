// What both halves of the validation do with a case.
#pragma once

#include <cstdio>

#include "benchmarks/validation/program.hpp"
#include "benchmarks/validation/validation.hpp"
#include "dvrprof/session/analyse.hpp"
#include "io/input_file.hpp"

namespace validation {

inline std::vector<Json> read_cases(const Settings& settings, const char* name) {
  io::InputFile file(settings.folder + '/' + name);
  std::vector<Json> cases;
  for (const Json& one : Json::parse(file.read(std::size_t{1} << 30))) {
    if (one.at("id").get<std::string>().find(settings.only) != std::string::npos)
      cases.push_back(one);
  }
  return cases;
}

/// Replays on `gpu`, as changed by a variant.
inline dvrprof::Report replay(tools::CapturedFrame& frame, Json gpu, const std::string& variant) {
  Json changes = Json::parse(variant);
  const auto take = [&](const char* key, auto dvrprof::Options::* member) {
    frame.options.*member = changes.value(key, dvrprof::Options().*member);
    changes.erase(key);
  };
  take("drift", &dvrprof::Options::drift);
  take("warp_drift", &dvrprof::Options::warp_drift);
  take("seed", &dvrprof::Options::seed);
  frame.options.history_bytes = 0;  // no counter gives the causes of misses
  gpu.update(changes);
  frame.gpu = dvrprof::detail::gpu_from_json(gpu, "--variant");
  dvrprof::Report report = analyse(frame);
  if (!report.complete) throw std::runtime_error(report.warnings.back());
  return report;
}

inline void print_row(const std::vector<std::string>& cells) {
  for (const std::string& cell : cells) std::printf("| %s ", cell.c_str());
  std::puts("|");
  std::fflush(stdout);
}

inline void print_heading(const std::vector<std::string>& cells) {
  std::puts("");
  print_row(cells);
  std::vector<std::string> rule(cells.size(), "--:");
  rule[0] = "---";
  print_row(rule);
}

/// Several variants share a cell.
inline void append(std::string& cell, const std::string& text) {
  cell.append(cell.empty() ? "" : " / ").append(text);
}

}  // namespace validation
