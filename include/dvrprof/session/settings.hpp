// Checks what begin_frame is given, and lets the environment override it.
#pragma once

#include <charconv>
#include <cstdlib>
#include <string>

#include "dvrprof/detail/host_memory.hpp"
#include "dvrprof/options.hpp"
#include "dvrprof/report/format.hpp"
#include "dvrprof/simulate/counters.hpp"

namespace dvrprof::detail {

/// Parses a number of bytes, with an optional K, M or G for powers of 1024. Errors name `what`.
inline u64 parse_bytes(const std::string& text, const char* what) {
  u64 count = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  const std::string suffix = rest;
  const std::size_t unit =
      suffix.size() == 1 ? std::string("KkMmGg").find(suffix) : std::string::npos;
  const u64 shift = unit == std::string::npos ? 0 : 10 * (unit / 2 + 1);
  if (error != std::errc() || (!suffix.empty() && shift == 0) || count == 0 ||
      count > (1ULL << 50) >> shift) {
    throw Error(std::string("dvrprof: ") + what +
                " must be a positive number of bytes such as 65536, 64M or 2G, not \"" + text +
                '"');
  }
  return count << shift;
}

inline u32 parse_registers(const std::string& text) {
  u32 count = 0;
  if (*std::from_chars(text.data(), text.data() + text.size(), count).ptr != 0 || count - 1 >= 255)
    throw Error("dvrprof: DVRPROF_REGISTERS must be from 1 to 255, not \"" + text + '"');
  return count;
}

inline std::string from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

inline void check_options(const Options& options) {
  const auto require = [](const char* name, double value, double least, double most) {
    if (value >= least && value <= most) return;
    throw Error(std::string("dvrprof: Options::") + name + " must be from " +
                std::to_string(static_cast<u64>(least)) + " to " +
                std::to_string(static_cast<u64>(most)));
  };
  require("registers_per_thread", options.registers_per_thread, 1, 255);
  require("shared_bytes", options.shared_bytes, 0, 228 * kib);
  require("drift", options.drift, 0, 10);
  require("warp_drift", options.warp_drift, 0, 10);
  if (!(options.block_share > 0 && options.block_share <= 1)) {
    throw Error("dvrprof: Options::block_share must be above 0 and at most 1");
  }
  require("stall_seconds", options.stall_seconds, 0, 86400);
  require("watchdog_seconds", options.watchdog_seconds, 0, 86400);
  require("window_requests", options.window_requests, 0, 1 << 24);
  require("threads", options.threads, 0, 1024);
}

inline Options settle_options(Options options) {
  if (const std::string gpu = from_environment("DVRPROF_GPU"); !gpu.empty()) options.gpu = gpu;
  if (const std::string ring = from_environment("DVRPROF_RING_BYTES"); !ring.empty()) {
    options.ring_bytes = parse_bytes(ring, "DVRPROF_RING_BYTES");
  }
  if (const std::string host = from_environment("DVRPROF_MEMORY_BYTES"); !host.empty()) {
    options.memory_bytes = parse_bytes(host, "DVRPROF_MEMORY_BYTES");
  }
  if (const std::string count = from_environment("DVRPROF_REGISTERS"); !count.empty()) {
    options.registers_per_thread = parse_registers(count);
    options.registers_known = true;
  }
  if (const std::string path = from_environment("DVRPROF_TRACE"); !path.empty()) {
    options.trace_path = path;
  }
  check_options(options);
  return options;
}

inline std::string frame_name(long long width, long long height) {
  return "a frame of " + std::to_string(width) + 'x' + std::to_string(height) + " pixels";
}

inline void check_frame_size(long long width, long long height) {
  const auto fits = [](long long side) {
    return side >= 1 && static_cast<u64>(side) <= max_frame_side;
  };
  if (fits(width) && fits(height) && static_cast<u64>(width * height) <= max_frame_pixels) return;
  throw Error("dvrprof: cannot profile " + frame_name(width, height) +
              "; each side must be from 1 to " + std::to_string(max_frame_side) +
              ", with at most " + std::to_string(max_frame_pixels) + " pixels in all");
}

inline Sample choose_sample(const Options& options, u32 sms, u32 width, u32 height) {
  const Region& region = options.region;
  const bool unset = (region.x | region.y | region.width | region.height) == 0;
  if (!unset && (region.width == 0 || region.height == 0 || u64{region.x} + region.width > width ||
                 u64{region.y} + region.height > height)) {
    throw Error("dvrprof: Options::region must hold a pixel and lie within " +
                frame_name(width, height));
  }
  const auto taken = std::max(1U, static_cast<u32>(std::lround(options.block_share * sms)));
  return {region.x,
          region.y,
          region.width,
          region.height,
          taken == sms ? 1 : taken,
          taken == sms ? 1 : sms};
}

/// An estimate of the bytes of a frame's maps. Most counts are small, and many are zero.
constexpr u64 expected_map_bytes(u64 pixels, std::size_t tags) { return pixels * (32 + 5 * tags); }

/// Deducts the maps from Options::memory_bytes, but leaves at least an eighth of it for the trace.
inline Options with_room_for_maps(Options options, u32 width, u32 height, std::size_t tags) {
  options.memory_bytes -=
      std::min<u64>(expected_map_bytes(u64{width} * height, tags), options.memory_bytes / 8 * 7);
  return options;
}

inline void check_maps_fit(u32 width, u32 height, std::size_t tags) {
  const u64 needed = expected_map_bytes(u64{width} * height, tags);
  if (needed <= memory_for_maps()) return;
  throw Error(
      "dvrprof: the maps of " + frame_name(width, height) + " with " + std::to_string(tags) +
      " tags need about " + std::to_string(needed / mib) + " MiB, but may take only " +
      std::to_string(memory_for_maps() / mib) +
      ", which is three quarters of the machine's memory; use a smaller frame or fewer tags");
}

}  // namespace dvrprof::detail
