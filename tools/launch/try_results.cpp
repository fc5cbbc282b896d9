#include "tools/launch/try_results.hpp"

#include <fmt/format.h>

#include <sstream>

#include "dvrprof/detail/json.hpp"
#include "io/text.hpp"

namespace tools {
namespace {

using dvrprof::detail::duration;

const char* how_timed(const run::RunSettings& settings) {
  return settings.has_clocks ? "measured" : "modelled";
}

}  // namespace

std::string describe_tries(const run::TryOutcome& outcome, const run::RunSettings& settings) {
  std::string notes;
  for (const std::string& note : outcome.notes) notes += "Note: " + io::printable(note) + '\n';
  if (outcome.seconds == 0) return notes;
  std::string text =
      fmt::format("The frame takes {}, {}", duration(outcome.seconds), how_timed(settings));
  if (outcome.spread > 0) text += " with a spread of " + duration(outcome.spread);
  text += settings.has_clocks ? ".\n" : ". With a GPU, dvrprof try measures.\n";
  dvrprof::detail::TextTable table;
  if (!outcome.tries.empty())
    table.add_section({"Change", std::string(how_timed(settings)) + " time", "speed-up", "output"});
  std::string sources;
  std::set<std::string> kernels;
  int rank = 0;
  for (const run::Tried& tried : outcome.tries) {
    const std::string name = io::printable(tried.kernel + ": " + tried.what);
    const double speed_up = outcome.seconds / tried.seconds;
    table.add_row({"  " + name, tried.same_output ? duration(tried.seconds) : "-",
                   tried.same_output ? fmt::format("{:.2f}", speed_up) : "-",
                   tried.same_output ? "same" : "DIFFERS"});
    // A combination is worth its lines only if no other change of that kernel does better.
    const bool is_best = kernels.insert(tried.kernel).second;
    if (!outcome.wins(tried) || (tried.change == "combined" && !is_best)) continue;
    sources += fmt::format("\n{}. {} ({} gain: {})\n", ++rank, name, how_timed(settings),
                           io::percent(1 - 1 / speed_up));
    std::istringstream lines(tried.source);
    for (std::string line; std::getline(lines, line);)
      sources += "     " + io::printable(line) + '\n';
  }
  return text + table.text() + (rank == 0 ? "\nNo change gains with the same output.\n" : sources) +
         (notes.empty() ? "" : '\n' + notes);
}

std::string tries_as_json(const run::TryOutcome& outcome, const run::RunSettings& settings) {
  using dvrprof::detail::Json;
  Json tries = Json::array();
  for (const run::Tried& tried : outcome.tries) {
    tries.push_back({{"change", tried.change},
                     {"what", tried.what},
                     {"kernel", tried.kernel},
                     {"seconds", tried.seconds},
                     {"same_output", tried.same_output},
                     {"source", tried.source}});
  }
  return dvrprof::detail::json_text({{"timed", how_timed(settings)},
                                     {"seconds", outcome.seconds},
                                     {"spread_seconds", outcome.spread},
                                     {"tries", tries},
                                     {"notes", outcome.notes},
                                     {"labels", settings.labels}}) +
         '\n';
}

}  // namespace tools
