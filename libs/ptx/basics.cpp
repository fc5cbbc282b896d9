#include "ptx/basics.hpp"

#include <cxxabi.h>

#include <cstdlib>

namespace ptx {

std::string demangle(std::string_view name) {
  std::string result(name);
  if (!name.starts_with("_Z")) return result;
  if (char* text = abi::__cxa_demangle(result.c_str(), nullptr, nullptr, nullptr)) {
    result = text;
    std::free(text);
  }
  return result;
}

}  // namespace ptx
