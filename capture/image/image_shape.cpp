#include "capture/image/image_shape.hpp"

#include <algorithm>
#include <cmath>

#include "capture/image/picture.hpp"
#include "dvrprof/report/format.hpp"

namespace run {
namespace {

/// Bytes or pixels that follow each other.
struct Run {
  u64 begin, length;

  auto operator<=>(const Run&) const = default;
};

/// Sorts the runs, and joins those that touch.
std::vector<Run> joined(std::vector<Run> runs) {
  std::ranges::sort(runs);
  std::vector<Run> all;
  for (const Run& run : runs) {
    if (all.empty() || run.begin > all.back().begin + all.back().length) all.push_back(run);
    all.back().length = std::max(all.back().length, run.begin + run.length - all.back().begin);
  }
  return all;
}

/// The distance between the runs if they are the rows of a rectangle, or else 0.
u64 pitch_of_rectangle(const std::vector<Run>& rows, u64 least_length) {
  if (rows.size() < 2 || rows[0].length < least_length) return 0;
  const u64 pitch = rows[1].begin - rows[0].begin;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i] != Run{rows[0].begin + i * pitch, rows[0].length}) return 0;
  }
  return pitch;
}

/// The commonest of some values, other than 0.
class Vote {
 public:
  void add(u64 value) { counts_[value] += value != 0 ? 1 : 0; }
  u64 winner() const {
    const auto most = std::ranges::max_element(counts_, {}, &std::pair<const u64, u64>::second);
    return most == counts_.end() ? 0 : most->first;
  }

 private:
  std::map<u64, u64> counts_;
};

class ShapeFinder {
 public:
  explicit ShapeFinder(const ImageEvidence& evidence) : given_(evidence) {
    shape_.begin = given_.begin;
    shape_.end = given_.end;
  }

  std::optional<ImageShape> find() {
    if (!take_sample()) return {};
    choose_format();
    const u64 least_pitch = given_.size ? given_.size->width * shape_.pixel_bytes : 1;
    u64& pitch = shape_.pitch;
    const auto is_unknown = [&] { return pitch < least_pitch || pitch % shape_.pixel_bytes != 0; };
    pitch = given_.pitch != 0 ? given_.pitch : pitch_of_tiles();
    if (pitch < least_pitch) pitch = pitch_of_grid();
    if (pitch < least_pitch)
      pitch = given_.size ? least_pitch : width_of_strip() * shape_.pixel_bytes;
    // Only allocated rows are padded to a pitch that is no whole number of pixels.
    if (pitch == 0 || (is_unknown() && pitch % 4 != 0) || !choose_size()) return {};
    return shape_;
  }

 private:
  /// The stores of each thread of a block, as offsets in the buffer.
  using BlockStores = std::vector<std::vector<Run>>;

  u64 plane_bytes() const {
    return shape_.plane_bytes != 0 ? shape_.plane_bytes : given_.end - given_.begin;
  }

  BlockStores stores_of(u32 block) const {
    const u32 warps = launch_->warps_per_block();
    BlockStores threads(size_t{warps} * warp_size);
    for (u32 warp = 0; warp < warps; ++warp) {
      const auto notes = given_.stores.find(WarpKey::make(number_, block, warps, warp).bits);
      if (notes == given_.stores.end()) continue;
      for_each_store(notes->second, given_.begin, given_.end, [&](u32 lane, u64 at, u32 bytes) {
        threads[warp * warp_size + lane].push_back({at - given_.begin, bytes});
      });
    }
    return threads;
  }

  /// Picks some blocks of the last launch that stores to the buffer about as much as any does.
  bool take_sample() {
    constexpr size_t most_blocks = 48;
    std::map<u32, std::vector<u32>> blocks;
    std::map<u32, u64> stored;
    u64 most = 0;
    for (const auto& [bits, notes] : given_.stores) {
      const WarpKey key{bits};
      u64 bytes = 0;
      for_each_store(notes, given_.begin, given_.end, [&](u32, u64, u32 more) { bytes += more; });
      if (bytes == 0 || !given_.launches.contains(key.launch())) continue;
      std::vector<u32>& own = blocks[key.launch()];
      if (own.empty() || own.back() != key.block()) own.push_back(key.block());
      most = std::max(most, stored[key.launch()] += bytes);
    }
    if (most == 0) return false;
    for (const auto& [number, bytes] : stored) number_ = 4 * bytes >= most ? number : number_;
    launch_ = given_.launches.at(number_);
    const std::vector<u32>& all = blocks[number_];
    // An odd step does not keep to one column of the grid.
    for (size_t i = 0; i < all.size(); i += all.size() / most_blocks | 1)
      sample_[all[i]] = stores_of(all[i]);
    return true;
  }

  /// Whether nearly all stored values that are not 0 are floats of an ordinary size, if they have
  /// that many bytes. Colours of 8 bits give huge or tiny floats, or none.
  bool looks_like_floats(u32 bytes) const {
    const float least = bytes == 2 ? 1e-4F : 1e-9F, most = bytes == 2 ? 100 : 1e7F;
    u64 ordinary = 0, others = 0;
    for (const auto& [block, threads] : sample_) {
      for (const std::vector<Run>& stores : threads) {
        if (stores.empty()) continue;
        const u64 end = std::min<u64>(stores[0].begin + stores[0].length, given_.contents.size());
        for (u64 at = stores[0].begin; at + bytes <= end; at += bytes) {
          const std::span<const u8> value = given_.contents.subspan(at, bytes);
          const float size = std::abs(float_at(value.data(), bytes));
          if (std::ranges::count(value, 0) != bytes)
            ++(size > least && size < most ? ordinary : others);
        }
      }
    }
    return ordinary > 4 * others;
  }

  /// A thread stores one pixel or a few that are neighbours, so its adjacent bytes tell the format.
  void choose_format() {
    Vote lengths, steps, planes;
    for (const auto& [block, threads] : sample_) {
      for (size_t i = 0; i < threads.size(); ++i) {
        const std::vector<Run> own = joined(threads[i]);
        if (own.empty()) continue;
        lengths.add(own[0].length);
        planes.add(own.size() == 3 ? pitch_of_rectangle(own, 4) + 1 : 1);
        if (i != 0 && !threads[i - 1].empty())
          steps.add(threads[i][0].begin - threads[i - 1][0].begin);
      }
    }
    u64 length = lengths.winner();
    if (3 * steps.winner() == 4 * length) length = steps.winner();  // the alpha is left as it is
    const u64 bytes = given_.end - given_.begin, plane = planes.winner() - 1;
    const bool has_floats = length % 4 == 0 && (given_.holds_floats || looks_like_floats(4));
    std::string& format = shape_.format;
    const auto* const given = std::ranges::find(image_formats, given_.format, &ImageFormat::name);
    if (given != std::end(image_formats) && given->pixel_bytes() <= 2 * length) {
      format = given_.format;
    } else if (length == 8 && !given_.holds_floats && looks_like_floats(2)) {
      format = "rgba16f";
    } else if (length == 8 && !has_floats && looks_like_floats(8)) {
      format = "grey64f";
    } else if (has_floats) {
      format = length % 16 == 0                   ? "rgba32f"
               : length % 12 == 0                 ? "rgb32f"
               : plane != 0 && bytes / plane == 3 ? "planar32f"
                                                  : "grey32f";
    } else if (length % 3 == 0 && length % 4 != 0) {
      format = "rgb8";
    } else if (length == 2) {
      shape_.pixel_bytes = 2;
    } else {
      format = length % 4 == 0 ? "rgba8" : "grey8";
    }
    for (const ImageFormat& known : image_formats) {
      if (format != known.name) continue;
      shape_.pixel_bytes = known.pixel_bytes();
      if (known.planar) shape_.plane_bytes = plane != 0 ? plane : bytes / known.channels;
    }
  }

  /// The pitch with which the pixels of some threads form a rectangle, or 0.
  u64 pitch_of_tile(std::span<const std::vector<Run>> threads) const {
    const u64 pixel = shape_.pixel_bytes;
    std::vector<Run> firsts, all;
    for (const std::vector<Run>& stores : threads) {
      std::vector<Run> own = joined(stores);
      std::erase_if(own, [&](const Run& run) { return run.begin >= plane_bytes(); });
      for (Run& run : own) run.length = std::max(run.length, pixel);
      if (!own.empty()) firsts.push_back(own[0]);
      all.insert(all.end(), own.begin(), own.end());
    }
    // Threads that begin side by side and then stride through the buffer form no tile.
    firsts = joined(firsts);
    if (firsts.size() < 2) return 0;
    const u64 pitch = pitch_of_rectangle(joined(all), 2 * pixel);
    const u64 of_firsts = pitch_of_rectangle(firsts, 2 * pixel);
    // If a thread has 2x2 pixels, the first of them lie in every other row.
    const bool has_squares = of_firsts == 2 * pitch && all[0].length > pixel;
    return of_firsts != 0 && !has_squares ? of_firsts : pitch;
  }

  u64 pitch_of_tiles() const {
    Vote pitches;
    for (const auto& [block, threads] : sample_) {
      pitches.add(pitch_of_tile(threads));
      for (size_t first = 0; first < threads.size(); first += warp_size)
        pitches.add(pitch_of_tile(std::span(threads).subspan(first, warp_size)));
    }
    return pitches.winner();
  }

  /// The distance between the stores of threads that are neighbours in y, or 0.
  u64 pitch_of_grid() const {
    const bool is_within_block = launch_->block[1] > 1;
    if (!is_within_block && launch_->grid[1] == 1) return 0;
    Vote pitches;
    for (const auto& [block, threads] : sample_) {
      // The next recorded block of its column.
      u32 down = 1;
      while (!is_within_block && down < launch_->grid[1] &&
             !launch_->sample.records(block + down * launch_->grid[0]))
        ++down;
      const BlockStores below =
          is_within_block ? threads : stores_of(block + down * launch_->grid[0]);
      const size_t skipped = is_within_block ? launch_->block[0] : 0;
      for (size_t i = 0; i + skipped < threads.size(); ++i) {
        if (threads[i].empty() || below[i + skipped].empty()) continue;
        const auto [low, high] = std::minmax(threads[i][0].begin, below[i + skipped][0].begin);
        pitches.add(high - low > shape_.pixel_bytes ? (high - low) / down : 0);
      }
    }
    return pitches.winner();
  }

  /// The mean difference between pixels that lie `distance` apart.
  double roughness(u64 distance) const {
    const u64 pixel = shape_.pixel_bytes, pixels = given_.contents.size() / pixel;
    const bool has_floats = shape_.format.ends_with("32f");
    double sum = 0, count = 0;
    for (u64 i = 0; i + distance < pixels; i += pixels / 8192 | 1, ++count) {
      const u8 *const first = &given_.contents[i * pixel], *const second = first + distance * pixel;
      for (u64 at = 0; at < pixel; at += has_floats ? 4 : 1) {
        sum += has_floats ? std::fmin(std::abs(ptx::load_as<float>(first + at) -
                                               ptx::load_as<float>(second + at)),
                                      1e3F)
                          : static_cast<float>(std::abs(first[at] - second[at]));
      }
    }
    return count == 0 ? 0 : sum / count;
  }

  /// The width of an image that threads fill as one long row, or 0. Either the launch has its
  /// width and height as arguments, or pixels are far more like those below than those near them.
  u64 width_of_strip() const {
    constexpr u64 least_side = 8, most_aspect = 8;
    const std::vector<u32> numbers = launch_->argument_words();
    const u64 pixels = plane_bytes() / shape_.pixel_bytes;
    std::vector<std::tuple<bool, double, std::ptrdiff_t, u64>> widths;
    for (u64 width = least_side; width * width <= most_aspect * pixels; ++width) {
      const u64 height = pixels / width;
      if (pixels % width != 0 || height < least_side || height > most_aspect * width) continue;
      const bool is_passed = std::ranges::count(numbers, width) > (width == height ? 1 : 0) &&
                             std::ranges::count(numbers, height) > 0;
      const double own = roughness(width);
      const bool stands_out =
          2 * own < roughness(width - width / 8) && 2 * own < roughness(width + width / 8);
      if (is_passed || stands_out)
        widths.emplace_back(!is_passed, stands_out ? own : HUGE_VAL,
                            std::ranges::find(numbers, width) - numbers.begin(), width);
    }
    return widths.empty() ? 0 : std::get<3>(*std::ranges::min_element(widths));
  }

  /// If the stores fill a rectangle at the top left, that is the image, and the rest is padding.
  /// Otherwise some pixels keep their background, and the image is the whole buffer.
  bool choose_size() {
    const u64 pixel = shape_.pixel_bytes, pitch = shape_.pitch;
    const u64 rows = divide_up(plane_bytes(), pitch);
    u64 width = 0, height = 0, stored = 0;
    std::vector<bool> is_stored(divide_up(pitch, pixel) * rows);
    for (const auto& [bits, notes] : given_.stores) {
      if (!given_.launches.contains(WarpKey{bits}.launch())) continue;
      for_each_store(
          notes, given_.begin, given_.begin + plane_bytes(), [&](u32, u64 at, u32 bytes) {
            const u64 y = (at - given_.begin) / pitch, byte = (at - given_.begin) % pitch;
            for (u64 x = byte / pixel; x * pixel < std::min(byte + bytes, pitch); ++x) {
              auto flag = is_stored[y * divide_up(pitch, pixel) + x];
              stored += flag ? 0 : 1;
              flag = true;
              width = std::max(width, x + 1);
            }
            height = std::max(height, y + 1);
          });
    }
    const auto threads = [&](u32 axis) { return u64{launch_->grid[axis]} * launch_->block[axis]; };
    if (given_.size) {
      width = given_.size->width;
      height = given_.size->height;
    } else if (stored != width * height) {
      width = (given_.row_bytes != 0 ? given_.row_bytes : pitch) / pixel;
      // An allocation may go on far beyond the rows that the threads could reach.
      const u64 reached = std::max(height, launch_->is_planar() ? threads(1) : rows);
      height = rows > 4 * reached ? reached : std::max(height, plane_bytes() / pitch);
    }
    // A launch of three dimensions may fill a volume, whose slices are no rows of one image.
    const bool is_volume =
        threads(2) > 1 && height > std::max({threads(0), threads(1), threads(2)});
    shape_.size = {static_cast<u32>(width), static_cast<u32>(height)};
    return !is_volume && height <= rows && std::min(width, height) > 1 &&
           std::max(width, height) <= max_frame_side && width * height <= max_frame_pixels;
  }

  const ImageEvidence& given_;
  u32 number_ = 0;  ///< The sampled launch, as WarpKey::launch() numbers it.
  const Launch* launch_ = nullptr;
  std::map<u32, BlockStores> sample_;  ///< By the block's index.
  ImageShape shape_;
};

}  // namespace

std::optional<ImageShape> find_image_shape(const ImageEvidence& evidence) {
  return ShapeFinder(evidence).find();
}

}  // namespace run
