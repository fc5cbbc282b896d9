// Fills a report from JSON or the compact form, and validates everything that later code relies on.
#pragma once

#include <istream>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <type_traits>
#include <vector>

#include "dvrprof/detail/crc32.hpp"
#include "dvrprof/detail/host_memory.hpp"
#include "dvrprof/model/gpu_json.hpp"
#include "dvrprof/report/compact_maps.hpp"
#include "dvrprof/report/json_tree.hpp"

namespace dvrprof::detail {

/// Reads the reports of any release, and ignores unknown keys. In each function, `where` is the
/// value's path in the JSON, for messages.
class JsonReader {
 public:
  /// With `packed`, a compact report that has a cost leaves its maps packed: see
  /// MapPages::packed(). Unpacking is most of its time, and tables need only the counters' maps.
  enum class Maps : u8 { all, packed };

  JsonReader(std::streambuf& source, std::string path, Maps maps = Maps::all)
      : path_(std::move(path)), maps_(maps), input_(source) {}

  ReportData read() {
    const Tree json = parse();
    if (!json.is_object() || json.value("format", nlohmann::json()) != report_format) {
      fail("the file",
           std::string(R"(is not a report: it lacks "format": ")") + report_format + '"');
    }
    u32 version = 0;
    get_member<ReportData>(json, "", "version", version);
    if (version == 0 || version > report_version) {
      fail("the file", "has format version " + std::to_string(version) +
                           ", but this dvrprof reads " + "versions 1 to " +
                           std::to_string(report_version) + "; use a newer one");
    }
    get_member<ReportData>(json, "", "width", report_.width);
    get_member<ReportData>(json, "", "height", report_.height);
    if (u64{report_.width} * report_.height - 1 >= max_frame_pixels) {
      fail("the frame", "must have from 1 to " + std::to_string(max_frame_pixels) + " pixels");
    }
    check_data();
    get(json, "", report_);
    upgrade(json);
    number_namesakes(report_);
    if (report_.textures) number_namesakes(*report_.textures);
    if (report_.local_memory) number_namesakes(*report_.local_memory);
    for (PixelMap* const map : {&report_.pixels.cost, &report_.pixels.idle}) {
      if (map->empty() == report_.cost.has_value())
        *map = PixelMap(report_.cost ? std::size_t{report_.width} * report_.height : 0);
    }
    if (report_.measured && report_.measured->pixels.time.empty())
      report_.measured->pixels.time = PixelMap(std::size_t{report_.width} * report_.height);
    return std::move(report_);
  }

 private:
  using Tree = nlohmann::json;

  [[noreturn]] void fail(const std::string& where, const std::string& problem) const {
    throw Error("dvrprof: " + path_ + ": " + where + ' ' + problem);
  }

  /// Parses the JSON. In a compact report it ends at a NUL, and the bytes after that go to `data_`.
  Tree parse() try {
    std::istream text(&input_);
    if (!Tree::sax_parse(text, &tree_)) throw Error("dvrprof: " + path_ + ": " + tree_.problem);
    *data_ = input_.take_rest(room_);
    return std::move(tree_.root);
  } catch (const std::ios_base::failure& error) {
    fail("cannot read the file:", error.code().message());
  }

  void check_data() {
    u32 crc = 0;
    std::string& data = *data_;
    if (data.size() < sizeof crc) return;
    std::memcpy(&crc, &data[data.size() - sizeof crc], sizeof crc);
    data.resize(data.size() - sizeof crc);
    if (crc != crc32(data)) fail("the data of the maps", "is truncated or damaged");
  }

  /// Sets `is_unlike_sum` for reports of older releases, which had only a warning for it.
  void upgrade(const Tree& json) {
    if (json.contains("unlike_sum")) return;
    for (const std::string& warning : report_.warnings)
      report_.is_unlike_sum |= warning.rfind(unlike_sum_warning, 0) == 0;
  }

  /// Makes allocations' names unique by appending " (2)" and so on. Older releases could write
  /// duplicates when names were not UTF-8.
  static void number_namesakes(Breakdown& part) {
    std::set<std::string> taken;
    for (const AllocationReport& allocation : part.allocations) taken.insert(allocation.name);
    std::map<std::string, u32> seen;
    for (AllocationReport& allocation : part.allocations) {
      const std::string name = allocation.name;
      u32& number = seen[name];
      if (number++ == 0) continue;
      const auto numbered = [&] { return name + " (" + std::to_string(number) + ')'; };
      while (!taken.insert(numbered()).second) ++number;
      allocation.name = numbered();
    }
  }

  template <class Part, class T>
  void get_member(const Tree& object, const std::string& where, const char* key, T& member) {
    const std::string path = where.empty() ? key : where + '.' + key;
    if (!object.contains(key)) {
      if (is_required<Part>(key)) fail(path, "is missing");
    } else if constexpr (std::is_same_v<T, PixelMap> && !std::is_same_v<Part, CounterMaps>) {
      get(object[key], path, member, report_.cost ? maps_ : Maps::all);
    } else {
      get(object[key], path, member);
    }
  }

  void get(const Tree& json, const std::string& where, std::string& text) {
    if (!json.is_string()) fail(where, "must be text");
    text = json.get<std::string>();
  }

  template <class T>
  void get(const Tree& json, const std::string& where, std::optional<T>& part) {
    if (!json.is_null()) get(json, where, part.emplace());
  }

  void get(const Tree& json, const std::string& where, Gpu& gpu) {
    if (!json.is_object()) fail(where, "must be an object");
    // Do not validate the GPU as strictly as a GPU description file: a report only records it.
    if (json.contains("name")) get(json["name"], where + ".name", gpu.name);
    if (json.contains("compute_capability")) {
      get(json["compute_capability"], where + ".compute_capability", gpu.compute_capability);
    }
    for_each_parameter(gpu, [&](const char* key, auto& member, u64, u64) {
      if (!json.contains(key)) return;
      member = static_cast<u32>(count(json[key], where + '.' + key, 0xffffffffU));
    });
    for_each_rate(gpu, [&](const char* key, auto& member, u64, u64) {
      if (json.contains(key)) this->get(json[key], where + '.' + key, member);
    });
  }

  template <class T>
  void get(const Tree& json, const std::string& where, std::map<std::string, T>& table) {
    if (!json.is_object()) fail(where, "must be an object");
    for (const auto& item : json.items())
      get(item.value(), where + '.' + item.key(), table[item.key()]);
  }

  void get(const Tree& json, const std::string& where, PixelMap& map, Maps wanted = Maps::all) {
    const u64 pixels = u64{report_.width} * report_.height;
    if (json.is_object()) return unpack(json, where, map = PixelMap(pixels), wanted);
    PixelMap* const found = tree_.map_of(json);
    const std::string key = where.substr(where.rfind('.') + 1);
    const bool may_be_empty = key == "image" || key == "cost" || key == "idle" || key == "time";
    if (found == nullptr || (found->size() != pixels && !(found->empty() && may_be_empty))) {
      fail(where, "must be an array of width * height = " + std::to_string(pixels) + " counts");
    }
    map = std::move(*found);
  }

  PackedArray array_of(const Tree& json, const std::string& where) const {
    for (const u32 width : {1, 2, 4, 8}) {
      if (!json.is_array() || json.size() != 3 || json[0] != "<u" + std::to_string(width)) continue;
      const PackedArray array{width, count(json[1], where, max_frame_pixels),
                              count(json[2], where, 1ULL << 62)};
      if (array.offset + array.count * width <= data_->size()) return array;
      fail(where, "lies beyond the end of the file; is that truncated?");
    }
    fail(where, "must have a type, a count and an offset for each array");
  }

  Runs runs_of(const Tree& map, const std::string& where, const char* key) const {
    const Tree json = map.value(key, Tree());
    if (!json.is_array() || json.size() != 2) fail(where + '.' + key, "must be two arrays");
    const Runs runs{array_of(json[0], where), array_of(json[1], where)};
    if (runs.repeats.count != 1 && runs.repeats.count != runs.values.count)
      fail(where + '.' + key, "must have one number of repeats, or one for each value");
    return runs;
  }

  void unpack(const Tree& json, const std::string& where, PixelMap& map, Maps wanted) {
    const PackedMap packed{runs_of(json, where, "steps"), runs_of(json, where, "counts"), data_};
    if (!packed.fits(map.size()))
      fail(where, "must have a count for each step, and steps within the frame");
    if (wanted == Maps::packed) {
      MapPages::packed(map).push_back(std::make_shared<PackedMap>(packed));
    } else {
      unpack_map(packed, map);
    }
    if (__builtin_sub_overflow(room_, MapPages::bytes_of(map), &room_))
      fail("the maps", "need over three quarters of this machine's memory");
  }

  template <class T>
  void get(const Tree& json, const std::string& where, std::vector<T>& list) {
    if (!json.is_array()) fail(where, "must be an array");
    for (const Tree& element : json) {
      const std::string path = where + '[' + std::to_string(list.size()) + ']';
      get(element, path, list.emplace_back());
    }
  }

  template <class T>
  void get(const Tree& json, const std::string& where, T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      if (!json.is_boolean()) fail(where, "must be true or false");
      value = json.get<bool>();
    } else if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(count(json, where, std::numeric_limits<T>::max()));
    } else if constexpr (std::is_floating_point_v<T>) {
      if (!json.is_number() || json.get<T>() < 0 || json.get<T>() > 1e15)
        fail(where, "must be a number from 0 to 1e15");
      value = json.get<T>();
    } else {
      if (!json.is_object()) fail(where, "must be an object");
      for_each_member(value, [&](const char* key, auto& member) {
        this->get_member<T>(json, where, key, member);
      });
      if constexpr (holds_maps<T>) {
        // Fill a missing map of counts with zeros, so that later code need not check for it.
        for_each_count(value, [&](const Quantity& entry, PixelMap& map) {
          if (map.empty() && entry.per != Per::time)
            map = PixelMap(std::size_t{report_.width} * report_.height);
        });
      } else if constexpr (std::is_same_v<T, Totals>) {
        if (value.l1_hits > value.sectors || value.l2_hits > value.sectors - value.l1_hits)
          fail(where, "has more hits than sectors");
      } else if constexpr (std::is_same_v<T, AddressReport>) {
        for (const auto* counts : {&value.l1_misses, &value.dram_sectors, &value.read_bytes}) {
          if (counts->size() != value.sectors.size()) fail(where, "must have arrays of one length");
        }
      } else if constexpr (std::is_same_v<T, LoopReport>) {
        if (value.by_idle_lanes.size() != warp_size)
          fail(where + ".by_idle_lanes", "must have 32 counts");
        if (value.course.iterations.size() != course_steps ||
            value.course.active_lanes.size() != course_steps)
          fail(where + ".course", "must have 64 counts in each array");
      }
    }
  }

  u64 count(const Tree& json, const std::string& where, u64 most) const {
    if (!json.is_number_unsigned() || json.get<u64>() > most) {
      fail(where, "must be a whole number from 0 to " + std::to_string(most));
    }
    return json.get<u64>();
  }

  std::string path_;
  Maps maps_;
  ReportInput input_;
  JsonTree tree_{input_};
  /// What follows the JSON of a compact report.
  std::shared_ptr<std::string> data_ = std::make_shared<std::string>();
  u64 room_ = memory_for_maps();
  ReportData report_;
};

}  // namespace dvrprof::detail
