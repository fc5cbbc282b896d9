// Numbers as any locale writes them: 1234.5, 1234,5, 1,234.5 or 1 234,5.
#pragma once

#include <optional>
#include <string_view>

namespace io {

struct WrittenNumber {
  double value;
  char decimal_mark;  ///< A point, a comma, or 0 if there is none.
  bool is_grouped;    ///< Whether the number certainly has thousands separators.
  /// Whether the mark could be decimal or separate thousands, as in 12,345. `value` then takes it
  /// as decimal, and may be 1000 times too small. The caller must decide from the kind of file.
  bool is_ambiguous;
};

/// Parses a number in any locale's spelling. Empty unless it is the whole of `text`.
std::optional<WrittenNumber> read_number(std::string_view text);

}  // namespace io
