#include "common/transfer_file.hpp"

#include <cmath>

#include "datasets/formats/numbers.hpp"
#include "io/csv.hpp"
#include "io/words.hpp"

namespace examples {
namespace {

/// Value, red, green, blue and opacity: by name if the header names the last four, else in order.
std::array<const datasets::Numbers*, 5> transfer_columns(const io::NumberTable& table) {
  if (table.columns.size() != 5) {
    table.fail(0, "expected 5 columns (value, red, green, blue, opacity), but found " +
                      std::to_string(table.columns.size()));
  }
  static const std::array<std::string_view, 9> names = {"red", "green", "blue", "opacity", "r",
                                                        "g",   "b",     "a",    "alpha"};
  std::array<const datasets::Numbers*, 5> in_order{};
  std::array<const datasets::Numbers*, 5> by_name{};
  for (std::size_t i = 0; i < 5; ++i) {
    const io::NumberColumn& column = table.columns[i];
    const auto name =
        std::find(names.begin(), names.end(), io::lower_case(column.name)) - names.begin();
    in_order[i] = &column.values;
    by_name[name == 9 ? 0 : name == 8 ? 4 : name % 4 + 1] = &column.values;
  }
  return std::count(by_name.begin(), by_name.end(), nullptr) == 0 ? by_name : in_order;
}

}  // namespace

void read_transfer_function(const std::string& path, Look& look) {
  const io::NumberTable table = io::read_number_table(path, 1 << 20);
  const std::array<const datasets::Numbers*, 5> columns = transfer_columns(table);
  const datasets::Numbers& values = *columns[0];
  const double span = values.back() - values.front();
  look.stops.assign(values.size(), {});
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (!std::isfinite(values[row]) || (row != 0 && values[row] < values[row - 1]))
      table.fail(row, "the values must be finite and ascend, but this is " +
                          datasets::spell_number(values[row]));
    look.stops[row].at = (values[row] - values.front()) / span;
    for (std::size_t i = 0; i < 4; ++i) {
      const double channel = (*columns[i + 1])[row];
      if (!(channel >= 0 && channel <= 1))
        table.fail(
            row, "colours and opacities go from 0 to 1, not to " + datasets::spell_number(channel));
      look.stops[row].rgba[i] = channel;
    }
  }
  if (!std::isnormal(span))
    table.fail(values.size() - 1, "a transfer function needs two different values");
  if (!look.range) look.range = {values.front(), values.back()};
}

}  // namespace examples
