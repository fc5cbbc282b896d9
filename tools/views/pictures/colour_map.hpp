#pragma once

#include <array>
#include <string>

#include "io/png.hpp"

namespace tools {

class ColourMap {
 public:
  /// Viridis: from violet through teal to yellow, in steps that look equal.
  static ColourMap uniform();
  /// From black through red and yellow to white, as in the paper.
  static ColourMap afmhot();
  /// For differences: from blue through white to orange, with lightness alike on both sides.
  static ColourMap diverging();

  /// Values beyond 0 and 1 get the colours of the ends.
  io::Rgb operator()(double value) const;

  /// In no map, so that no data cannot be taken for a value.
  static constexpr io::Rgb no_data = {190, 190, 194};

 private:
  std::array<io::Rgb, 256> table_{};
};

}  // namespace tools
