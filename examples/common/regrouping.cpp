#include "common/regrouping.hpp"

#include <CLI/CLI.hpp>

#include "io/arguments.hpp"

namespace examples {

std::string Regrouping::label() const {
  if (!has_own_rule()) return name;
  return (splits() ? "split " : "") + std::to_string(interval()) + ',' +
         CLI::detail::to_string(threshold());
}

void add_regrouping_options(CLI::App& app, Regrouping& regrouping) {
  const CLI::Validator intervals = io::between(1, 1e6);
  const CLI::Validator thresholds = io::between(0, 1);
  app.option_defaults()->group("Scheduling");
  app.add_option_function<std::string>(
      "--schedule",
      [=, &regrouping](const std::string& text) {
        if (text == "plain" || text == "split" || text == "rcvg" || text == "a-rcvg") {
          regrouping.name = text;
          return;
        }
        const std::size_t comma = text.find(',');
        const std::string interval = text.substr(0, comma), threshold = text.substr(comma + 1);
        if (comma == std::string::npos || !intervals(interval).empty() ||
            !thresholds(threshold).empty() ||
            !CLI::detail::lexical_cast(interval, regrouping.given_interval.emplace())) {
          throw CLI::ValidationError(
              "--schedule",
              "must be plain, split, rcvg, a-rcvg, or L,P such as 10,0.8; not " + text);
        }
        CLI::detail::lexical_cast(threshold, regrouping.given_threshold.emplace());
      },
      "plain, split, rcvg (20,0.7), a-rcvg (1,0.95), or any L,P [plain]");
  io::add_optional(app, "-L,--interval", regrouping.given_interval,
                   "Iterations from one check to the next")
      ->check(intervals);
  io::add_optional(app, "-P,--threshold", regrouping.given_threshold,
                   "The fraction of live threads below which a block regroups, or a warp splits")
      ->check(thresholds);
  app.add_option("--blocks", regrouping.blocks, "Of the scheduler; 0 for all that are resident")
      ->check(io::between(0, 1e6));
}

}  // namespace examples
