// Writes a trace to a file, with all that is needed to replay it.
#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "dvrprof/detail/crc32.hpp"
#include "dvrprof/detail/output_file.hpp"
#include "dvrprof/trace/file_format.hpp"

namespace dvrprof::detail {

template <class T>
std::string_view bytes_of(const T& number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

inline Json describe_trace(const Trace& trace, const Options& options, const TraceFileHead& head) {
  const Sample& sample = trace.sample;
  Json json = {
      {"width", head.width},
      {"height", head.height},
      {"backend", head.backend},
      {"gpu", head.gpu},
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
      {"assumptions", trace.assumptions},
  };
  if (!head.sources.empty()) json["sources"] = head.sources;
  if (!trace.code.empty()) json["code"] = describe_code(trace.code);
  if (trace.host.lost_records() != 0) json["warnings"].push_back(trace.host.cause_of_loss());
  for (const SourceLocation& guess : trace.guesses)
    json["guesses"].push_back(Json::array({guess.file, guess.line}));
  json["tags"] = json["sites"] = json["launches"] = json["tiles"] = Json::array();
  for (const Tag& tag : head.tags)
    json["tags"].push_back(
        Json::array({tag.name, tag.begin, tag.bytes, tag.texture, tag.traits.bits(), tag.in_host}));
  for (const SourceSite& site : trace.sites) json["sites"].push_back(describe_site(site));
  for (const auto& [number, launch] : trace.launches) {
    json["launches"].push_back(Json::array(
        {number, launch.name, launch.needs.registers_per_thread, launch.needs.shared_bytes,
         launch.needs.registers_assumed, launch.synchronises, launch.needs.preferred_carveout}));
  }
  for (const auto& [id, tile] : trace.tiles)
    json["tiles"].push_back({id, tile.x, tile.y, tile.width, tile.height});
  return json;
}

/// The whole trace must be on the host. The file appears whole or not at all.
inline SavedTrace write_trace_file(const std::string& path, const Trace& trace,
                                   const Options& options, const TraceFileHead& head) {
  OutputFile file(path);
  // Each checksum goes on from the one before, so chunks cannot be dropped or swapped unseen.
  u32 crc = 0;
  u64 bytes = trace_magic.size() + sizeof trace_version;
  const auto write_chunk = [&](std::string_view type, std::string_view prefix,
                               std::string_view body) {
    const auto length = static_cast<u32>(prefix.size() + body.size());
    for (const std::string_view part : {type, bytes_of(length), prefix, body}) {
      if (part.empty()) continue;
      crc = crc32(part, crc);
      file.write(part);
    }
    file.write(bytes_of(crc));
    bytes += type.size() + sizeof length + length + sizeof crc;
  };
  file.write(trace_magic);
  file.write(bytes_of(trace_version));
  write_chunk("HEAD", {}, json_text(describe_trace(trace, options, head)));
  const HostTrace& host = trace.host;
  std::vector<u8> buffer;
  for (const auto& [key, stream] : host.streams()) {
    for (const Page& page : stream.pages) {
      write_chunk("PAGE", bytes_of(key),
                  {reinterpret_cast<const char*>(host.load(page, buffer)), page.bytes});
    }
  }
  write_chunk("DONE", {}, {});
  file.commit();
  return {std::filesystem::absolute(path).string(), bytes, crc};
}

/// A frame's image is known only after its trace was saved, so it goes behind that. `colours` are
/// 0xRRGGBB. It does nothing if the file is gone, or holds another frame by now.
template <class Colours>
void append_image(const SavedTrace& saved, const Colours& colours) {
  std::fstream file(saved.path, std::ios::in | std::ios::out | std::ios::binary);
  u32 crc = 0;
  file.seekg(static_cast<std::streamoff>(saved.bytes - sizeof crc))
      .read(reinterpret_cast<char*>(&crc), sizeof crc);
  if (!file || crc != saved.checksum) return;
  const auto length = static_cast<u32>(3 * colours.size());
  std::string chunk = "IMAG" + std::string(bytes_of(length));
  for (const u64 colour : colours) {
    for (const u32 shift : {16, 8, 0}) chunk += static_cast<char>(colour >> shift);
  }
  crc = crc32(chunk, crc);
  if (!(file.seekp(static_cast<std::streamoff>(saved.bytes))
        << chunk << bytes_of(crc) << std::flush)) {
    std::filesystem::resize_file(saved.path, saved.bytes);
    throw Error("dvrprof: cannot add the image to " + saved.path);
  }
}

}  // namespace dvrprof::detail
