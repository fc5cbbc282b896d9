// Saves a captured frame as a trace file, with all that analyse() needs to make the same report.
// docs/traces.md specifies the format.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "dvrprof/detail/output_file.hpp"
#include "dvrprof/report/data.hpp"
#include "dvrprof/session/captured_frame.hpp"
#include "dvrprof/trace/file_format.hpp"

namespace dvrprof::detail {

inline Json describe_site(const SourceSite& site) {
  Json json = Json::array({site.file, site.line, site.text,
                           static_cast<u32>(site.kind) + site.traits.bits() * traits_unit});
  for (const SourceLocation& caller : site.callers)
    json.push_back(Json::array({caller.file, caller.line}));
  return json;
}

inline Json describe_code(const Code& code) {
  Json locations = Json::array();
  Json blocks = Json::array();
  for (const SourceSite& site : code.locations) locations.push_back(describe_site(site));
  for (const CodeBlock& block : code.blocks) {
    Json lines = Json::array();
    for (const LineInstructions& line : block.lines) {
      lines.push_back({line.location, line.instructions, line.machine});
      InstructionCost::for_each_member(
          [&](auto member) { lines.back().push_back(line.cost.*member); });
    }
    blocks.push_back({static_cast<u32>(block.facts.role), block.location, block.facts.branch_map,
                      block.hooked_requests, block.fetches, block.unseen, lines, block.width,
                      block.constant_bytes});
  }
  return {{"has_machine", code.has_machine}, {"locations", locations}, {"blocks", blocks}};
}

/// The body of the HEAD chunk. `sources` are the digests of the frame's source files.
inline Json describe_head(const CapturedFrame& frame,
                          const std::map<std::string, std::string>& sources) {
  const Trace& trace = frame.trace;
  const Options& options = frame.options;
  const Sample& sample = trace.sample;
  Json json = {
      {"width", frame.width},
      {"height", frame.height},
      {"backend", frame.backend},
      {"sees_textures", frame.coverage.sees_textures},
      {"needs_hooks", frame.coverage.needs_hooks},
      {"gpu", gpu_to_json(frame.gpu)},
      {"registers_per_thread", options.registers_per_thread},
      {"registers_known", options.registers_known},
      {"shared_bytes", options.shared_bytes},
      {"drift", options.drift},
      {"warp_drift", options.warp_drift},
      {"seed", options.seed},
      {"labels", options.labels},
      {"sample",
       {sample.x, sample.y, sample.width, sample.height, sample.blocks_taken, sample.block_period}},
      {"overflow_records", trace.overflow_records},
      {"lost_records", trace.lost_records + trace.host.lost_records()},
      {"interrupted", trace.interrupted},
      {"warnings", trace.warnings},
      {"assumptions", trace.assumptions},
  };
  if (!sources.empty()) json["sources"] = sources;
  if (!trace.code.empty()) json["code"] = describe_code(trace.code);
  if (trace.host.lost_records() != 0) json["warnings"].push_back(trace.host.cause_of_loss());
  for (const SourceLocation& guess : trace.guesses)
    json["guesses"].push_back(Json::array({guess.file, guess.line}));
  json["tags"] = json["sites"] = json["launches"] = json["tiles"] = Json::array();
  for (const Tag& tag : frame.tags)
    json["tags"].push_back(
        Json::array({tag.name, tag.begin, tag.bytes, tag.texture, tag.traits.bits(), tag.in_host}));
  for (const SourceSite& site : trace.sites) json["sites"].push_back(describe_site(site));
  for (const auto& [number, launch] : trace.launches) {
    json["launches"].push_back(Json::array(
        {number, launch.name, launch.needs.registers_per_thread, launch.needs.shared_bytes,
         launch.needs.registers_assumed, launch.synchronises, launch.needs.preferred_carveout,
         launch.kernel.file, launch.kernel.line, launch.local_bytes}));
    if (launch.sampled_from == 0 && launch.waits.empty()) continue;
    for (const Json& more : {Json(launch.sampled_from), Json(launch.waits), Json(launch.warm_up)})
      json["launches"].back().push_back(more);
  }
  for (const auto& [id, tile] : trace.tiles)
    json["tiles"].push_back({id, tile.x, tile.y, tile.width, tile.height});
  return json;
}

/// Writes the trace file, whole or not at all. The whole trace must be on the host. The size and
/// checksum in the result exclude the image chunk, so that Report::set_image can overwrite it.
inline SavedTrace write_trace_file(const std::string& path, const CapturedFrame& frame,
                                   const std::map<std::string, std::string>& sources) {
  OutputFile file(path);
  SavedTrace saved{std::filesystem::absolute(path).string()};
  const auto write = [&](std::string_view bytes) {
    file.write(bytes);
    saved.bytes += bytes.size();
  };
  write(trace_magic);
  write(bytes_of(trace_version));
  write(make_chunk("HEAD", json_text(describe_head(frame, sources)), saved.checksum));
  const HostTrace& host = frame.trace.host;
  std::vector<u8> buffer;
  double streams_done = 0;
  for (const auto& [key, stream] : host.streams()) {
    for (const Page& page : stream.pages) {
      std::string body(bytes_of(key));
      body.append(reinterpret_cast<const char*>(host.load(page, buffer)), page.bytes);
      write(make_chunk("PAGE", body, saved.checksum));
    }
    if (frame.options.progress)
      frame.options.progress("saving", ++streams_done / static_cast<double>(host.streams().size()));
  }
  write(make_chunk("DONE", {}, saved.checksum));
  u32 crc = saved.checksum;
  if (!frame.image.empty()) file.write(make_chunk("IMAG", rgb_bytes(frame.image), crc));
  file.commit();
  return saved;
}

/// Saves the trace of the frame that `report` was made from. A failure does not throw, since the
/// report would then be lost too. It goes into the report's `trace_failure` and its warnings.
inline void save_trace(const std::string& path, const CapturedFrame& frame,
                       ReportData& report) try {
  const HostTrace& host = frame.trace.host;
  const u64 lost_before = host.lost_records();
  frame.move_to_host();
  if (host.lost_records() != lost_before) throw Error(host.cause_of_loss());
  report.saved_trace = write_trace_file(path, frame, report.sources);
} catch (const std::exception& error) {
  const std::string cause = error.what(), prefix = "dvrprof: ";
  report.trace_failure =
      "the trace was not saved: " + cause.substr(cause.rfind(prefix, 0) == 0 ? prefix.size() : 0);
  report.warnings.push_back(report.trace_failure);
}

}  // namespace dvrprof::detail
