// Writes a frame's trace to a file, with all that is needed to replay it. docs/traces.md specifies
// the format; the reader is part of the dvrprof command.
#pragma once

#include <string>
#include <string_view>

#include "dvrprof/detail/crc32.hpp"
#include "dvrprof/detail/output_file.hpp"
#include "dvrprof/model/gpu_json.hpp"
#include "dvrprof/simulate/counters.hpp"

namespace dvrprof::detail {

/// As in PNG's, the odd bytes show up a transfer as text.
constexpr std::string_view trace_magic =
    "\x89"
    "dvrprof-trace\r\n";
constexpr u32 trace_version = 1;

template <class T>
std::string_view bytes_of(const T& number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

inline Json describe_trace(const Replay& replay, const std::string& backend) {
  const Trace& trace = replay.trace;
  const Options& options = replay.options;
  const Sample& sample = trace.sample;
  Json json = {
      {"width", replay.width},
      {"height", replay.height},
      {"backend", backend},
      {"gpu", gpu_to_json(replay.gpu)},
      {"registers_per_thread", options.registers_per_thread},
      {"registers_known", options.registers_known},
      {"shared_bytes", options.shared_bytes},
      {"drift", options.drift},
      {"warp_drift", options.warp_drift},
      {"seed", options.seed},
      {"labels", options.labels},
      {"sample",
       {sample.x, sample.y, sample.width, sample.height, sample.blocks_taken, sample.block_period}},
      {"lost_records", trace.lost_records + trace.host.lost_records()},
      {"interrupted", trace.interrupted},
      {"warnings", trace.warnings},
  };
  if (trace.host.lost_records() != 0) json["warnings"].push_back(trace.host.cause_of_loss());
  json["tags"] = json["sites"] = json["launches"] = json["tiles"] = Json::array();
  for (const Tag& tag : replay.tags)
    json["tags"].push_back(Json::array({tag.name, tag.begin, tag.bytes, tag.texture}));
  for (const SourceSite& site : trace.sites) {
    json["sites"].push_back(
        Json::array({site.file, site.line, site.text, static_cast<u32>(site.kind)}));
  }
  for (const auto& [number, launch] : trace.launches) {
    json["launches"].push_back(
        Json::array({number, launch.name, launch.needs.registers_per_thread,
                     launch.needs.shared_bytes, launch.needs.registers_assumed}));
  }
  for (const auto& [id, tile] : trace.tiles)
    json["tiles"].push_back({id, tile.x, tile.y, tile.width, tile.height});
  return json;
}

/// The whole trace must be on the host. The file appears whole or not at all.
inline void save_trace(const Replay& replay, const std::string& backend, const std::string& path) {
  OutputFile file(path);
  // Each checksum goes on from the one before, so chunks cannot be dropped or swapped unseen.
  u32 crc = 0;
  const auto write_chunk = [&](std::string_view type, std::string_view head,
                               std::string_view body) {
    const auto length = static_cast<u32>(head.size() + body.size());
    for (const std::string_view part : {type, bytes_of(length), head, body}) {
      if (part.empty()) continue;
      crc = crc32(part, crc);
      file.write(part);
    }
    file.write(bytes_of(crc));
  };
  file.write(trace_magic);
  file.write(bytes_of(trace_version));
  write_chunk("HEAD", {},
              describe_trace(replay, backend).dump(-1, ' ', false, Json::error_handler_t::replace));
  const HostTrace& host = replay.trace.host;
  std::vector<u8> buffer;
  for (const auto& [key, stream] : host.streams()) {
    for (const Page& page : stream.pages) {
      write_chunk("PAGE", bytes_of(key),
                  {reinterpret_cast<const char*>(host.load(page, buffer)), page.bytes});
    }
  }
  write_chunk("DONE", {}, {});
  file.commit();
}

}  // namespace dvrprof::detail
