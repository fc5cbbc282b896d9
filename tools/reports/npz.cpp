#include "tools/reports/npz.hpp"

#include <fmt/ranges.h>
#include <utf8.h>

#include "io/progress.hpp"
#include "io/zip.hpp"
#include "tools/reports/line_names.hpp"

namespace tools {
namespace {

using namespace dvrprof::detail;

/// A ZIP file that shows progress as the report's maps are added to it.
struct NpzFile : io::ZipWriter {
  NpzFile(const std::string& path, const ReportData& report)
      : io::ZipWriter(path), after_map(map_progress(report, io::ProgressBar())) {}

  std::function<void()> after_map;
};
using Sink = io::ZipWriter::Sink;

std::string npy_header(const std::string& type, const std::vector<std::size_t>& shape) {
  std::string text = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({},)}}", type,
                                 fmt::join(shape, ","));
  text.append(63 - (text.size() + 10) % 64, ' ') += '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(text.size()),
                                          static_cast<char>(text.size() >> 8)};
  return "\x93NUMPY" + version_and_length + text;
}

/// Writes maps as one array of 64-bit counts, so that users' arithmetic in NumPy cannot overflow.
/// Compression removes the cost of the high zero bytes.
void add_maps(NpzFile& zip, const std::string& name, const std::vector<std::size_t>& shape,
              const std::vector<const dvrprof::PixelMap*>& maps) {
  zip.add(name + ".npy", [&](const Sink& sink) {
    sink(npy_header("<u8", shape));
    for (const dvrprof::PixelMap* map : maps) {
      const std::vector<std::uint64_t> counts(map->begin(), map->end());
      sink({reinterpret_cast<const char*>(counts.data()), counts.size() * sizeof counts[0]});
      if (!map->empty()) zip.after_map();
    }
  });
}

void add_names(NpzFile& zip, const std::string& array, const Json& parts) {
  std::vector<std::u32string> names;
  std::size_t longest = 1;
  for (const Json& part : parts) {
    names.push_back(utf8::utf8to32(part["name"].get<std::string>()));
    longest = std::max(longest, names.back().size());
  }
  zip.add(array + ".npy", [&](const Sink& sink) {
    sink(npy_header("<U" + std::to_string(longest), {names.size()}));
    for (std::u32string& name : names) {
      name.resize(longest);
      sink({reinterpret_cast<const char*>(name.data()), longest * sizeof name[0]});
    }
  });
}

/// Writes a 3-D array for each per-pixel quantity of `parts`, with a layer for each part that has
/// it.
template <class Part>
void add_stacks(NpzFile& zip, const std::string& prefix, const ReportData& report,
                const std::vector<Part>& parts) {
  std::map<std::string, std::vector<const dvrprof::PixelMap*>> stacks;
  for (const Part& part : parts) {
    for_each_member(part.pixels, [&](const char* key, const dvrprof::PixelMap& map) {
      if (!map.empty()) stacks[key].push_back(&map);
    });
  }
  for (const auto& [key, maps] : stacks)
    add_maps(zip, prefix + key, {maps.size(), report.height, report.width}, maps);
}

/// Writes the time maps of lines, buffers, scopes or passes, and an array that names the layers.
template <class Part, class NameOf>
void add_cost_stack(NpzFile& zip, const std::string& kind, const ReportData& report,
                    const std::vector<Part>& parts, const NameOf& name_of) {
  Json names = Json::array();
  for (const Part& part : parts) {
    if (!part.pixels.cost.empty()) names.push_back({{"name", name_of(part)}});
  }
  add_stacks(zip, kind + '_', report, parts);
  if (!names.empty()) add_names(zip, kind + "_names", Json::parse(json_text(names)));
}

void add_arrays(NpzFile& zip, const std::string& prefix, const ReportData& report,
                const dvrprof::Breakdown& part) {
  for_each_member(part.pixels, [&](const char* key, const dvrprof::PixelMap& map) {
    if (!map.empty()) add_maps(zip, prefix + key, {report.height, report.width}, {&map});
  });
  add_stacks(zip, prefix, report, part.allocations);
}

}  // namespace

void write_npz(const ReportData& report, const std::string& path) {
  NpzFile zip(path, report);
  add_arrays(zip, "", report, report);
  if (report.textures) add_arrays(zip, "texture_", report, *report.textures);
  if (report.local_memory) add_arrays(zip, "local_", report, *report.local_memory);
  if (report.code) {
    for_each_member(report.code->pixels, [&](const std::string& key, const dvrprof::PixelMap& map) {
      add_maps(zip, "code_" + key, {report.height, report.width}, {&map});
    });
  }
  if (report.measured)
    add_maps(zip, "measured_time", {report.height, report.width}, {&report.measured->pixels.time});
  if (report.cost) {
    const auto own_name = [](const dvrprof::NamedCost& part) { return part.name; };
    add_cost_stack(zip, "line", report, report.cost->lines, LineNames(report));
    add_cost_stack(zip, "buffer", report, report.cost->buffers, own_name);
    add_cost_stack(zip, "scope", report, report.cost->scopes, own_name);
    add_cost_stack(zip, "pass", report, report.cost->passes, own_name);
  }
  add_stacks(zip, "", report, report.counters);
  add_stacks(zip, "branch_", report, report.branches);
  add_stacks(zip, "loop_", report, report.loops);
  if (!report.image.empty()) {
    zip.add("image.npy", [&](const Sink& sink) {
      sink(npy_header("|u1", {report.height, report.width, 3}) + rgb_bytes(report.image));
      zip.after_map();
    });
  }
  const std::string json = json_without_maps(report);
  const Json tree = Json::parse(json);  // parsed back, so that all names are valid UTF-8
  add_names(zip, "allocations", tree["allocations"]);
  if (report.textures) add_names(zip, "textures", tree["textures"]["allocations"]);
  if (!report.counters.empty()) add_names(zip, "counters", tree["counters"]);
  if (!report.loops.empty()) add_names(zip, "loops", tree["loops"]);
  zip.add("report.json", [&](const Sink& sink) { sink(json); });
  zip.commit();
}

}  // namespace tools
