#include "ptx/basics.hpp"

#include <boost/core/demangle.hpp>

namespace ptx {

std::string demangle(std::string_view name) {
  const std::string text(name);
  return name.starts_with("_Z") ? boost::core::demangle(text.c_str()) : text;
}

u32 architecture_of(std::string capability) {
  std::erase(capability, '.');
  return static_cast<u32>(std::stoul(capability));
}

std::string_view part_of(std::string_view bytes, u64 offset, u64 size) {
  if (offset > bytes.size() || size > bytes.size() - offset)
    throw Error("the device code is damaged: a part of it reaches beyond its end");
  return bytes.substr(offset, size);
}

}  // namespace ptx
