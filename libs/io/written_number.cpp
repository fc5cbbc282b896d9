#include "io/written_number.hpp"

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>
#include <string>

#include "io/words.hpp"

namespace io {
namespace {

/// Whether the mark at index `mark` could separate thousands, as in 12,345.
bool could_group(std::string_view number, std::size_t mark) {
  const std::size_t first = number.find_first_of("0123456789");
  return first < mark && mark - first <= 3 && number[first] != '0' && number.size() - mark == 4 &&
         number.find_first_of("eE") == std::string_view::npos;
}

}  // namespace

std::optional<WrittenNumber> read_number(std::string_view text) {
  if (const std::optional<double> value = to_number(text)) {
    const std::size_t point = text.find('.');
    if (point == std::string_view::npos) return WrittenNumber{*value, 0, false, false};
    return WrittenNumber{*value, '.', false, could_group(text, point)};
  }
  if (text.size() > 400) return std::nullopt;  // no double needs more digits

  std::string plain(text);
  for (const char* space : {" ", "'", "\xc2\xa0", "\xe2\x80\xaf"}) boost::erase_all(plain, space);
  // The last mark is the decimal one, unless it occurs twice.
  const std::size_t last = plain.find_last_of(".,");
  char mark = last == std::string::npos ? '\0' : plain[last];
  if (std::count(plain.begin(), plain.end(), mark) > 1) mark = 0;
  if (mark != '.') boost::erase_all(plain, ".");
  if (mark != ',') boost::erase_all(plain, ",");
  const bool is_grouped = plain.size() != text.size();
  std::replace(plain.begin(), plain.end(), ',', '.');

  const std::optional<double> value = to_number(plain);
  if (!value) return std::nullopt;
  return WrittenNumber{*value, mark, is_grouped,
                       mark != 0 && !is_grouped && could_group(plain, plain.find('.'))};
}

}  // namespace io
