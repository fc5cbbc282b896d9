#include "datasets/voxel_grid.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

namespace datasets {

std::string describe_as_json(const VoxelGrid& volume) {
  ValueRange range;
  double sum = 0;
  double count = 0;
  for (const float value : volume.values) {
    if (!std::isfinite(value)) continue;
    range.add(value);
    sum += value;
    count += 1;
  }
  Dimensions points = volume.dims;
  for (std::size_t& side : points) side += volume.on_cells ? 1 : 0;
  const nlohmann::json json = {{"dims", points},
                               {"spacing", volume.spacing},
                               {"origin", volume.origin},
                               {"field", volume.name},
                               {"values_on", volume.on_cells ? "cells" : "points"},
                               {"min", range.least},
                               {"max", range.most},
                               {"mean", count == 0 ? NAN : sum / count}};
  return json.dump(2, ' ', true, nlohmann::json::error_handler_t::replace);
}

}  // namespace datasets
