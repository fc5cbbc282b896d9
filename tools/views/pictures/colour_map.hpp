#pragma once

#include <array>

#include "io/png.hpp"

namespace tools {

class ColourMap {
 public:
  /// Viridis: from violet through teal to yellow, perceptually uniform.
  static ColourMap uniform();
  /// From black through red and yellow to white, as in the paper.
  static ColourMap afmhot();
  /// For differences: from blue through white to orange, with lightness alike on both sides.
  static ColourMap diverging();

  /// The colour for a value, which is clamped to [0, 1].
  io::Rgb operator()(double value) const;

  /// The grey of pixels with no data. No colour map contains it, so it cannot be taken for a value.
  static constexpr io::Rgb no_data = {190, 190, 194};

 private:
  std::array<io::Rgb, 256> table_{};
};

}  // namespace tools
