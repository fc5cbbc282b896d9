// The choice between a plain launch, re-convergence and splitting. Nothing here depends on the back
// end.
#pragma once

#include <optional>
#include <string>

namespace CLI {
class App;
}

namespace examples {

struct Regrouping {
  std::string name =
      "plain";  ///< Or "rcvg", "a-rcvg" or "split". It gives the next two their defaults.
  std::optional<unsigned> given_interval{};
  std::optional<double> given_threshold{};
  unsigned blocks = 0;  ///< Of the persistent kernel. 0: as many as are resident.

  bool has_own_rule() const { return given_interval || given_threshold; }
  bool is_plain() const { return name == "plain" && !has_own_rule(); }
  bool splits() const { return name == "split"; }
  unsigned interval() const { return given_interval.value_or(name == "a-rcvg" ? 1 : 20); }
  double threshold() const { return given_threshold.value_or(name == "a-rcvg" ? 0.95 : 0.7); }

  /// As --schedule takes it.
  std::string label() const;
};

void add_regrouping_options(CLI::App& app, Regrouping& regrouping);

}  // namespace examples
