#pragma once

#include <string>
#include <vector>

#include "capture/basics.hpp"

namespace run {

/// Eight bytes of a value, which may point into a buffer or be a texture object.
struct Field {
  enum Type : u8 { unknown, pointer, texture };

  u64 offset;
  std::string name;  ///< Such as scene.nodes.
  Type type = unknown;
  bool points_to_floats = false;
  std::vector<Field> beyond{};  ///< The fields of the struct that it points to.
};

}  // namespace run
