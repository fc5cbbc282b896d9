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

  /// Values beyond 0 and 1 get the colours of the ends.
  support::Rgb operator()(double value) const;

  /// In neither map, so that no data cannot be taken for a value.
  static constexpr support::Rgb no_data = {190, 190, 194};

 private:
  std::array<support::Rgb, 256> table_{};
};

}  // namespace tools
