#include "io/base64.hpp"

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>

namespace io {

namespace coders = boost::archive::iterators;

std::string to_base64(std::string_view bytes) {
  using Encoder = coders::base64_from_binary<coders::transform_width<const char*, 6, 8>>;
  std::string text(Encoder(bytes.begin()), Encoder(bytes.end()));
  return text.append((3 - bytes.size() % 3) % 3, '=');
}

std::string from_base64(std::string_view digits) {
  using Decoder = coders::transform_width<coders::binary_from_base64<const char*>, 8, 6>;
  std::string bytes(digits.size() * 3 / 4, '\0');
  Decoder next(digits.begin());
  for (char& byte : bytes) byte = *next, ++next;
  return bytes;
}

}  // namespace io
