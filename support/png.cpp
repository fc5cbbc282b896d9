#include "support/png.hpp"

#include <stb_image.h>
#include <stb_image_write.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <dvrprof/detail/output_file.hpp>
#include <memory>
#include <stdexcept>

namespace support {

Rgb to_rgb(double red, double green, double blue) {
  const auto byte = [](double v) {
    return static_cast<std::uint8_t>(v > 0 ? std::lround(std::min(v, 1.0) * 255) : 0);
  };
  return {byte(red), byte(green), byte(blue)};
}

void write_png(const Picture& picture, const std::string& path) {
  dvrprof::detail::OutputFile file(path);
  std::string bytes;
  const auto append = [](void* to, void* data, int size) {
    static_cast<std::string*>(to)->append(static_cast<const char*>(data), size);
  };
  if (stbi_write_png_to_func(append, &bytes, picture.width, picture.height, 3,
                             picture.pixels.data(), 0) == 0) {
    throw std::runtime_error("out of memory while encoding " + path);
  }
  file.write(bytes);
  file.commit();
}

Picture read_png(const std::string& path) {
  Picture picture;
  const std::unique_ptr<stbi_uc, void (*)(void*)> data(
      stbi_load(path.c_str(), &picture.width, &picture.height, nullptr, 3), stbi_image_free);
  if (!data)
    throw std::runtime_error("cannot read the PNG file " + path + ": " + stbi_failure_reason());
  picture.pixels.resize(static_cast<std::size_t>(picture.width) * picture.height);
  std::memcpy(picture.pixels.data(), data.get(), picture.pixels.size() * sizeof(Rgb));
  return picture;
}

}  // namespace support
