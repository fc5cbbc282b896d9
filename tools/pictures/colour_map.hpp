#pragma once

#include <array>
#include <string>

#include "support/png.hpp"

namespace tools {

class ColourMap {
 public:
  /// From violet through teal to yellow, in equal steps of the Oklab colour space.
  static ColourMap uniform();
  /// From black through red and yellow to white, as in the paper.
  static ColourMap afmhot();
  /// For differences: from blue through white to orange, with lightness alike on both sides.
  static ColourMap diverging();

  /// Values beyond 0 and 1 get the colours of the ends.
  support::Rgb operator()(double value) const;

  /// In no map, so that no data cannot be taken for a value.
  static constexpr support::Rgb no_data = {190, 190, 194};

 private:
  std::array<support::Rgb, 256> table_{};
};

}  // namespace tools
