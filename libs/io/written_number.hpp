// Numbers as any locale writes them: 1234.5, 1234,5, 1,234.5 or 1 234,5.
#pragma once

#include <optional>
#include <string_view>

namespace io {

struct WrittenNumber {
  double value;
  char decimal_mark;  ///< A point, a comma, or 0 if there is none.
  bool is_grouped;    ///< It certainly has separators of thousands.
  /// As 12,345 is. `value` then takes the mark for a decimal one, and may be 1000 times too small.
  /// Only the kind of file can settle that.
  bool is_ambiguous;
};

/// Empty unless all of `text` is a number.
std::optional<WrittenNumber> read_number(std::string_view text);

}  // namespace io
