// Base64, by Boost's iterators.
#pragma once

#include <string>
#include <string_view>

namespace io {

std::string to_base64(std::string_view bytes);

/// `digits` must hold only base64 digits: no white space and no padding.
std::string from_base64(std::string_view digits);

}  // namespace io
