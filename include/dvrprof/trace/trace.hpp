// A finished trace: all that the stages after recording know of a frame.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "dvrprof/trace/chunks.hpp"
#include "dvrprof/trace/code.hpp"
#include "dvrprof/trace/host_trace.hpp"
#include "dvrprof/trace/labels.hpp"
#include "dvrprof/trace/sample.hpp"

namespace dvrprof::detail {

/// Which work a capture is able to see. Instructions are seen if Trace::code is not empty.
struct Coverage {
  bool sees_textures = true;  ///< False if texture fetches are missing from the trace.
  bool needs_hooks = false;   ///< True if only the accesses that a hook wraps are in the trace.
};

struct Trace {
  explicit Trace(const Options& options)
      : host(options), keeps_texels(!options.trace_path.empty()) {}

  /// Makes the report incomplete. `warning` says what is missing, and what to do about it.
  void note_missing_work(std::string warning) {
    interrupted = true;
    warnings.push_back(std::move(warning));
  }

  /// A warp's stream is its part on the device, if it has one, followed by its part on the host.
  ChunkPool device{};
  HostTrace host;
  bool keeps_texels;  ///< It is to be saved, so fetches are recorded with their SavedTexels.
  Sample sample = Sample::all();
  std::vector<SourceSite> sites;       ///< Indexed by id.
  std::map<u32, LaunchInfo> launches;  ///< The key is WarpKey::launch().
  std::map<u32, Tile> tiles;           ///< The key is the id.
  Code code;
  bool has_local = false;  ///< Whether it may have accesses to local memory.
  u64 overflow_records = 0;
  u64 lost_records = 0;      ///< Records lost on the way to `host`, which counts its own losses.
  bool interrupted = false;  ///< Some work was not recorded, and how much is unknown.
  std::vector<std::string> warnings;
  std::vector<std::string> assumptions;  ///< What `dvrprof run` had to assume, for the report.
  std::vector<SourceLocation> guesses;   ///< The lines whose lanes were grouped by a guess.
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

  // The launch counter may wrap within a frame, so sort by distance from half its range earlier.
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

inline bool has_warm_up(const Trace& trace) {
  return std::any_of(trace.launches.begin(), trace.launches.end(),
                     [](const auto& launch) { return !launch.second.warm_up.empty(); });
}

/// Keeps the streams of the blocks that count, or else those of LaunchInfo::warm_up.
inline std::vector<Stream> select_streams(const Trace& trace, std::vector<Stream> streams,
                                          bool of_warm_up) {
  const auto is_other = [&](const Stream& stream) {
    const auto launch = trace.launches.find(stream.key.launch());
    return of_warm_up !=
           (launch != trace.launches.end() && launch->second.is_warm_up(stream.key.block()));
  };
  streams.erase(std::remove_if(streams.begin(), streams.end(), is_other), streams.end());
  return streams;
}

}  // namespace dvrprof::detail
