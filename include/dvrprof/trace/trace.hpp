// A finished trace: all that the stages after recording know of a frame.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "dvrprof/trace/chunks.hpp"
#include "dvrprof/trace/host_trace.hpp"
#include "dvrprof/trace/sample.hpp"

namespace dvrprof::detail {

struct SourceSite {
  std::string file;
  u32 line = 0;
  std::string text;        ///< The name of a scope or counter, or the expression that is wrapped.
  Kind kind = Kind::load;  ///< It matters only for counters, branches and loops.
};

/// A named range of addresses.
struct Tag {
  std::string name;
  u64 begin = 0;
  u64 bytes = 0;
  bool texture = false;  ///< Whether textures are fetched from it.
};

/// What a kernel needs of an SM.
struct KernelNeeds {
  u32 registers_per_thread = 0;
  u32 shared_bytes = 0;
  bool registers_assumed = false;  ///< Nobody gave the count.

  constexpr bool are_possible() const {
    return registers_per_thread - 1 < 255 && shared_bytes <= 228 * 1024;
  }
};

/// The needs of the launches that give none of their own.
inline KernelNeeds needs_of(const Options& options) {
  const bool is_default = options.registers_per_thread == Options::default_registers;
  return {options.registers_per_thread, options.shared_bytes,
          is_default && !options.registers_known};
}

/// What the host says of one launch.
struct LaunchLabel {
  std::string pass;
  u32 registers_per_thread = 0;  ///< 0: the frame's.

  bool is_empty() const { return pass.empty() && registers_per_thread == 0; }
  KernelNeeds needs(const KernelNeeds& of_frame) const {
    if (registers_per_thread == 0) return of_frame;
    return {registers_per_thread, of_frame.shared_bytes, false};
  }
};

/// A launch that was imported, or that has a pass or needs of its own.
struct LaunchInfo {
  std::string name;
  KernelNeeds needs;
};

struct Trace {
  explicit Trace(const Options& options, const Sample& taken = Sample::all())
      : host(options), sample(taken) {}

  /// A warp's stream is its part on the device, if it has one, followed by its part on the host.
  ChunkPool device{};
  HostTrace host;
  Sample sample;
  std::vector<SourceSite> sites;       ///< By id.
  std::map<u32, LaunchInfo> launches;  ///< By WarpKey::launch().
  std::map<u32, Tile> tiles;           ///< By id.
  u64 overflow_records = 0;
  u64 lost_records = 0;      ///< Those that never reached `host`, which counts its own.
  bool interrupted = false;  ///< Work is missing whose records nobody could count.
  std::vector<std::string> warnings;
};

/// The size of one warp's stream, and where it is stored.
struct Stream {
  WarpKey key{};
  u64 bursts = 0;
  u64 records = 0;
  u64 device_bursts = 0;
  u32 first_chunk = no_chunk;
  const HostStream* host = nullptr;
};

/// Joins the streams on the device with those on the host, ordered by launch, block and warp.
inline std::vector<Stream> index_streams(const HostTrace& host, std::vector<Stream> parts = {}) {
  for (const auto& [key, stream] : host.streams()) {
    parts.push_back({WarpKey{key}, stream.bursts, stream.records, 0, no_chunk, &stream});
  }
  if (parts.empty()) return {};

  // The launch counter may wrap within a frame, so count launches from well before any one of them.
  const u32 origin = parts.front().key.launch() - WarpKey::launch_mask / 2;
  const auto rank = [origin](const Stream& stream) {
    return std::make_pair((stream.key.launch() - origin) & WarpKey::launch_mask, stream.key.bits);
  };
  std::stable_sort(parts.begin(), parts.end(),
                   [&](const Stream& a, const Stream& b) { return rank(a) < rank(b); });

  std::vector<Stream> streams;
  for (const Stream& part : parts) {
    if (streams.empty() || streams.back().key.bits != part.key.bits) {
      streams.push_back(part);
    } else {
      streams.back().bursts += part.bursts;
      streams.back().records += part.records;
      streams.back().host = part.host;
    }
  }
  return streams;
}

}  // namespace dvrprof::detail
