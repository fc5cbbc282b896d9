#include "io/png.hpp"

#include <stb_image.h>
#include <stb_image_write.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <dvrprof/detail/output_file.hpp>
#include <memory>
#include <stdexcept>

namespace io {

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
  const auto refuse = [&](const std::string& why) {
    return std::runtime_error("cannot read the PNG file " + path + ": " + why);
  };
  if (stbi_info(path.c_str(), &picture.width, &picture.height, nullptr) == 0)
    throw refuse(stbi_failure_reason());
  const std::size_t pixels = static_cast<std::size_t>(picture.width) * picture.height;
  if (pixels > std::size_t{1} << 26) throw refuse("it has more than 2^26 pixels");
  // stb_image needs up to 8 bytes a pixel and one a row, in buffers that grow by doubling.
  png_block_limit = 32 * pixels + (1 << 20);
  const std::unique_ptr<stbi_uc, void (*)(void*)> data(
      stbi_load(path.c_str(), &picture.width, &picture.height, nullptr, 3), stbi_image_free);
  if (!data) {
    const char* const reason = stbi_failure_reason();
    throw refuse(reason == nullptr ? "it is damaged"
                 : std::strcmp(reason, "Out of memory") == 0
                     ? "it holds more data than its pixels take"
                     : reason);
  }
  picture.pixels.resize(static_cast<std::size_t>(picture.width) * picture.height);
  std::memcpy(picture.pixels.data(), data.get(), picture.pixels.size() * sizeof(Rgb));
  return picture;
}

}  // namespace io
