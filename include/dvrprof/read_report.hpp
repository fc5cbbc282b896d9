// Opens a saved report. dvrprof.hpp leaves this out, since a renderer has no use for it.
#pragma once

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <limits>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "dvrprof/report.hpp"

namespace dvrprof {
namespace detail {

/// Fills a report from JSON. `where` is a value's path, for messages. Unknown keys are ignored.
class JsonReader {
 public:
  explicit JsonReader(std::string path) : path_(std::move(path)) {}

  Report read() {
    const nlohmann::json json = parse();
    if (!json.is_object() || json.value("format", nlohmann::json()) != report_format) {
      fail("the file",
           std::string(R"(is not a report: it lacks "format": ")") + report_format + '"');
    }
    u32 version = 0;
    get_member(json, "", "version", version);
    if (version == 0 || version > report_version) {
      fail("the file", "has format version " + std::to_string(version) +
                           ", but this dvrprof reads " + "versions 1 to " +
                           std::to_string(report_version) + "; use a newer one");
    }
    get_member(json, "", "width", report_.width);
    get_member(json, "", "height", report_.height);
    if (u64{report_.width} * report_.height > max_frame_pixels) fail("the frame", "is too large");
    get(json, "", report_);
    return std::move(report_);
  }

 private:
  using Tree = nlohmann::json;

  [[noreturn]] void fail(const std::string& where, const std::string& problem) const {
    throw Error("dvrprof: " + path_ + ": " + where + ' ' + problem);
  }

  Tree parse() const {
    struct Close {
      void operator()(std::FILE* file) const { std::fclose(file); }
    };
    const std::unique_ptr<std::FILE, Close> file(std::fopen(path_.c_str(), "rb"));
    if (!file) fail("cannot open the file:", std::strerror(errno));
    try {
      return Tree::parse(file.get());
    } catch (const Tree::exception& error) {
      fail("the file is not valid JSON:", error.what());
    }
  }

  template <class T>
  void get_member(const Tree& object, const std::string& where, const char* key, T& member) const {
    const std::string path = where.empty() ? key : where + '.' + key;
    if (object.contains(key)) {
      get(object[key], path, member);
    } else if (is_required(key) && where.rfind("launches", 0) != 0 &&
               where.rfind("sample", 0) != 0) {
      fail(path, "is missing");
    }
  }

  /// What other programs that write reports must supply: the counts, and what they belong to.
  static bool is_required(const std::string& key) {
    const std::string required =
        " version width height totals pixels allocations name requests active_lanes warp_requests"
        " sectors l1_hits l2_hits ";
    return required.find(' ' + key + ' ') != std::string::npos;
  }

  void get(const Tree& json, const std::string& where, std::string& text) const {
    if (!json.is_string()) fail(where, "must be text");
    text = json.get<std::string>();
  }

  void get(const Tree& json, const std::string& where, Gpu& gpu) const {
    if (!json.is_object()) fail(where, "must be an object");
    // The report only quotes its GPU, so what a description file must satisfy does not apply.
    if (json.contains("name")) get(json["name"], where + ".name", gpu.name);
    if (json.contains("compute_capability")) {
      get(json["compute_capability"], where + ".compute_capability", gpu.compute_capability);
    }
    for_each_parameter(gpu, [&](const char* key, auto& member, u64, u64) {
      if (!json.contains(key)) return;
      member = static_cast<u32>(count(json[key], where + '.' + key, 0xffffffffU));
    });
  }

  void get(const Tree& json, const std::string& where,
           std::map<std::string, std::string>& labels) const {
    if (!json.is_object()) fail(where, "must be an object");
    for (const auto& item : json.items())
      get(item.value(), where + '.' + item.key(), labels[item.key()]);
  }

  void get(const Tree& json, const std::string& where, PixelMap& map) const {
    const u64 pixels = u64{report_.width} * report_.height;
    if (!json.is_array() || json.size() != pixels) {
      fail(where, "must be an array of width * height = " + std::to_string(pixels) + " counts");
    }
    map.resize(pixels);
    for (std::size_t i = 0; i < pixels; ++i) {
      if (!json[i].is_number_unsigned())
        fail(where + '[' + std::to_string(i) + ']', "must be a count");
      map[i] = json[i].get<u64>();
    }
  }

  template <class T>
  void get(const Tree& json, const std::string& where, std::vector<T>& list) const {
    if (!json.is_array()) fail(where, "must be an array");
    for (const Tree& element : json) {
      const std::string path = where + '[' + std::to_string(list.size()) + ']';
      get(element, path, list.emplace_back());
    }
  }

  template <class T>
  void get(const Tree& json, const std::string& where, T& value) const {
    if constexpr (std::is_same_v<T, bool>) {
      if (!json.is_boolean()) fail(where, "must be true or false");
      value = json.get<bool>();
    } else if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(count(json, where, std::numeric_limits<T>::max()));
    } else if constexpr (std::is_floating_point_v<T>) {
      if (!json.is_number()) fail(where, "must be a number");
      value = json.get<T>();
    } else {
      if (!json.is_object()) fail(where, "must be an object");
      for_each_member(value, [&](const char* key, auto& member) {
        this->get_member(json, where, key, member);
      });
    }
  }

  u64 count(const Tree& json, const std::string& where, u64 most) const {
    if (!json.is_number_unsigned() || json.get<u64>() > most) {
      fail(where, "must be a whole number from 0 to " + std::to_string(most));
    }
    return json.get<u64>();
  }

  std::string path_;
  Report report_;
};

}  // namespace detail

/// Reads what Report::write_json wrote. Throws an Error that names the file and the place.
inline Report read_report(const std::string& path) { return detail::JsonReader(path).read(); }

}  // namespace dvrprof
