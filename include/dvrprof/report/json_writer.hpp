// Writes a report as JSON or in the compact form, without building a tree of its millions of
// numbers.
#pragma once

#include <charconv>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "dvrprof/detail/crc32.hpp"
#include "dvrprof/detail/output_file.hpp"
#include "dvrprof/model/gpu_json.hpp"
#include "dvrprof/report/compact_maps.hpp"
#include "dvrprof/report/format.hpp"

namespace dvrprof::detail {

class JsonWriter {
 public:
  using Sink = std::function<void(std::string_view)>;

  enum class Maps : u8 { whole, empty, compact };

  /// Writes the report to `sink`. Calls `after_map`, if given, after each map that is not empty.
  static void write(const ReportData& report, const Sink& sink, Maps maps = Maps::whole,
                    const std::function<void()>& after_map = {}) {
    sink(std::string(R"({"format":")") + report_format + R"(","version":)" +
         std::to_string(report_version));
    JsonWriter writer(sink, maps);
    writer.after_map_ = after_map;
    for_each_member(report, [&](const char* key, const auto& member) {
      writer.put_member(",\n", key, member);
    });
    sink("}\n");
    if (maps != Maps::compact) return;
    const u32 crc = crc32(writer.packer_.data());
    sink(std::string(1, '\0'));
    sink(writer.packer_.data());
    sink({reinterpret_cast<const char*>(&crc), sizeof crc});
  }

  static void write_file(const ReportData& report, const std::string& path, Maps maps,
                         const std::function<void()>& after_map = {}) {
    if (report.width == 0) return;
    OutputFile file(path);
    write(report, [&](std::string_view text) { file.write(text); }, maps, after_map);
    file.commit();
  }

  /// The JSON of one part of a report.
  template <class Part>
  static std::string text_of(const Part& part) {
    std::string text;
    const Sink sink = [&](std::string_view more) { text += more; };
    JsonWriter(sink, Maps::whole).put(part);
    return text;
  }

 private:
  JsonWriter(const Sink& sink, Maps maps) : write_(sink), maps_(maps) {}

  template <class T>
  void put_member(const char* before, const char* key, const T& member) {
    write_(std::string(before) + '"' + key + "\":");
    put(member);
  }

  void put(const Json& json) { write_(json_text(json)); }
  void put(const Gpu& gpu) { put(gpu_to_json(gpu)); }
  void put(const std::string& text) { put(Json(text)); }
  template <class T>
  void put(const std::map<std::string, T>& table) {
    put(Json(table));
  }
  void put(const std::vector<std::uint64_t>& counts) { put(Json(counts)); }

  template <class T>
  void put(const std::optional<T>& part) {
    part ? put(*part) : write_("null");
  }

  static Json describe(const Runs& runs) {
    Json arrays;
    for (const PackedArray& array : {runs.values, runs.repeats})
      arrays.push_back(
          Json::array({"<u" + std::to_string(array.width), array.count, array.offset}));
    return arrays;
  }

  void put(const PixelMap& map) {
    put_map(map);
    if (after_map_ && !map.empty()) after_map_();
  }

  void put_map(const PixelMap& map) {
    if (map.empty() || maps_ == Maps::empty) {
      write_("[]");
      return;
    }
    if (maps_ == Maps::compact) {
      const PackedMap packed = packer_.pack(map);
      put(Json{{"steps", describe(packed.steps)}, {"counts", describe(packed.counts)}});
      return;
    }
    constexpr std::size_t most_digits = 20;
    std::vector<char> text(PixelMap::page_pixels * (most_digits + 1));
    for (std::size_t first = 0; first < map.size(); first += PixelMap::page_pixels) {
      const std::size_t end = std::min(map.size(), first + PixelMap::page_pixels);
      const bool blank = MapPages::of(map)[first / PixelMap::page_pixels].empty();
      char* out = text.data();
      for (std::size_t i = first; blank && i < end; ++i) out = std::copy_n(",0", 2, out);
      for (std::size_t i = first; !blank && i < end; ++i) {
        *out++ = ',';
        out = std::to_chars(out, out + most_digits, map[i]).ptr;
      }
      if (first == 0) text[0] = '[';
      write_({text.data(), static_cast<std::size_t>(out - text.data())});
    }
    write_("]");
  }

  template <class T>
  void put(const std::vector<T>& list) {
    write_("[");
    for (const T& element : list) {
      write_(&element == list.data() ? "\n " : ",\n ");
      put(element);
    }
    write_("]");
  }

  template <class T>
  void put(const T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      put(Json(value));
    } else {
      const char* before = "{";
      for_each_member(value, [&](const char* key, const auto& member) {
        this->put_member(std::exchange(before, ","), key, member);
      });
      write_("}");
    }
  }

  const Sink& write_;
  Maps maps_;
  MapPacker packer_;
  std::function<void()> after_map_;
};

}  // namespace dvrprof::detail
