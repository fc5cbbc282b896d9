#include "tools/reports/npz.hpp"

#include <dvrprof/detail/crc32.hpp>
#include <filesystem>

#include "support/deflate.hpp"

namespace tools {
namespace {

using namespace dvrprof::detail;
using Sink = support::Deflater::Sink;

/// The numbers' bytes, lowest first.
template <class... Numbers>
std::string packed(Numbers... numbers) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
  return bytes;
}

/// Streams a ZIP file. Sizes always take the ZIP64 form, since one member may pass 4 GiB.
class ZipWriter {
 public:
  explicit ZipWriter(const std::string& path) : file_(path) {}

  /// fill(sink) supplies the contents.
  void add(const std::string& name, const std::function<void(const Sink&)>& fill) {
    constexpr u16 sizes_follow = 8, deflated = 8, new_year_1980 = 33;
    const std::string kind = packed(zip64, sizes_follow, deflated, u16{0}, new_year_1980);
    const auto name_bytes = static_cast<u16>(name.size());
    const u64 header_offset = offset_;
    put("PK\3\4" + kind + packed(u32{0}, elsewhere, elsewhere, name_bytes, u16{20}) + name +
        packed(u16{1}, u16{16}, u64{0}, u64{0}));

    const u64 data_offset = offset_;
    u32 crc = 0;
    u64 size = 0;
    support::Deflater deflater(support::Deflater::Wrapper::none,
                               [&](std::string_view bytes) { put(bytes); });
    fill([&](std::string_view bytes) {
      crc = dvrprof::detail::crc32(bytes, crc);
      size += bytes.size();
      deflater.write(bytes);
    });
    deflater.finish();
    const u64 stored = offset_ - data_offset;
    put("PK\7\10" + packed(crc, stored, size));

    directory_ += "PK\1\2" + packed(zip64) + kind +
                  packed(crc, elsewhere, elsewhere, name_bytes, u16{28}, u16{0}, u16{0}, u16{0},
                         u32{0}, elsewhere) +
                  name + packed(u16{1}, u16{24}, size, stored, header_offset);
    ++members_;
  }

  void commit() {
    const u64 directory_offset = offset_;
    put(directory_);
    const u64 end_offset = offset_;
    put("PK\6\6" + packed(u64{44}, zip64, zip64, u32{0}, u32{0}, u64{members_}, u64{members_},
                          u64{directory_.size()}, directory_offset));
    put("PK\6\7" + packed(u32{0}, end_offset, u32{1}));
    put("PK\5\6" + packed(u16{0}, u16{0}, members_, members_, elsewhere, elsewhere, u16{0}));
    file_.commit();
  }

 private:
  static constexpr u16 zip64 = 45;       ///< The version of the format.
  static constexpr u32 elsewhere = ~0U;  ///< The value is in a ZIP64 field.

  void put(std::string_view bytes) {
    file_.write(bytes);
    offset_ += bytes.size();
  }

  OutputFile file_;
  u64 offset_ = 0;
  u16 members_ = 0;
  std::string directory_;
};

std::string npy_header(const std::string& type, const std::vector<std::size_t>& shape) {
  std::string text = "{'descr': '" + type + "', 'fortran_order': False, 'shape': (";
  for (const std::size_t side : shape) text += std::to_string(side) + ',';
  text += ")}";
  text.append(63 - (text.size() + 10) % 64, ' ') += '\n';
  return "\x93NUMPY" + packed(u16{1}, static_cast<u16>(text.size())) + text;
}

/// Maps are 64 bits wide, so that users' arithmetic cannot overflow. Deflating removes the zeros.
void add_maps(ZipWriter& zip, const std::string& name, const std::vector<std::size_t>& shape,
              const std::vector<const dvrprof::PixelMap*>& maps) {
  zip.add(name + ".npy", [&](const Sink& sink) {
    sink(npy_header("<u8", shape));
    for (const dvrprof::PixelMap* map : maps) {
      const std::vector<std::uint64_t> counts(map->begin(), map->end());
      sink({reinterpret_cast<const char*>(counts.data()), counts.size() * sizeof counts[0]});
    }
  });
}

void add_names(ZipWriter& zip, const std::string& array, const Json& parts) {
  std::vector<std::u32string> names;
  std::size_t longest = 1;
  for (const Json& part : parts) {
    names.push_back(std::filesystem::u8path(part["name"].get<std::string>()).u32string());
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

/// An array for each key of the parts' maps, with a layer for each part.
template <class Part>
void add_stacks(ZipWriter& zip, const std::string& prefix, const ReportData& report,
                const std::vector<Part>& parts) {
  std::map<std::string, std::vector<const dvrprof::PixelMap*>> stacks;
  for (const Part& part : parts) {
    for_each_member(part.pixels, [&](const char* key, const dvrprof::PixelMap& map) {
      stacks[key].push_back(&map);
    });
  }
  for (const auto& [key, maps] : stacks)
    add_maps(zip, prefix + key, {maps.size(), report.height, report.width}, maps);
}

void add_arrays(ZipWriter& zip, const std::string& prefix, const ReportData& report,
                const dvrprof::Breakdown& part) {
  for_each_member(part.pixels, [&](const char* key, const dvrprof::PixelMap& map) {
    add_maps(zip, prefix + key, {report.height, report.width}, {&map});
  });
  add_stacks(zip, prefix, report, part.allocations);
}

}  // namespace

void write_npz(const ReportData& report, const std::string& path) {
  ZipWriter zip(path);
  add_arrays(zip, "", report, report);
  if (report.textures) add_arrays(zip, "texture_", report, *report.textures);
  add_stacks(zip, "", report, report.counters);
  add_stacks(zip, "branch_", report, report.branches);
  add_stacks(zip, "loop_", report, report.loops);
  if (!report.image.empty()) {
    zip.add("image.npy", [&](const Sink& sink) {
      std::string bytes = npy_header("|u1", {report.height, report.width, 3});
      for (const u64 colour : report.image) {
        for (const u32 shift : {16, 8, 0}) bytes += static_cast<char>(colour >> shift);
      }
      sink(bytes);
    });
  }
  const std::string json = json_without_maps(report);
  const Json tree = Json::parse(json);  // in which names are valid UTF-8
  add_names(zip, "allocations", tree["allocations"]);
  if (report.textures) add_names(zip, "textures", tree["textures"]["allocations"]);
  if (!report.counters.empty()) add_names(zip, "counters", tree["counters"]);
  if (!report.loops.empty()) add_names(zip, "loops", tree["loops"]);
  zip.add("report.json", [&](const Sink& sink) { sink(json); });
  zip.commit();
}

}  // namespace tools
