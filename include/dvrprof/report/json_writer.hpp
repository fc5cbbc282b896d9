// Writes a report as JSON, without building a tree of its millions of numbers.
#pragma once

#include <charconv>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "dvrprof/detail/output_file.hpp"
#include "dvrprof/model/gpu_json.hpp"
#include "dvrprof/report/format.hpp"

namespace dvrprof::detail {

class JsonWriter {
 public:
  static void write(const ReportData& report, const std::string& path) {
    OutputFile file(path);
    file.write(std::string(R"({"format":")") + report_format + R"(","version":)" +
               std::to_string(report_version));
    JsonWriter writer(file);
    for_each_member(report, [&](const char* key, const auto& member) {
      writer.put_member(",\n", key, member);
    });
    file.write("}\n");
    file.commit();
  }

 private:
  explicit JsonWriter(OutputFile& file) : file_(file) {}

  template <class T>
  void put_member(const char* before, const char* key, const T& member) {
    file_.write(std::string(before) + '"' + key + "\":");
    put(member);
  }

  /// Bytes that are not UTF-8 become U+FFFD.
  void put(const Json& json) {
    file_.write(json.dump(-1, ' ', false, Json::error_handler_t::replace));
  }
  void put(const Gpu& gpu) { put(gpu_to_json(gpu)); }
  void put(const std::string& text) { put(Json(text)); }
  void put(const std::map<std::string, std::string>& labels) { put(Json(labels)); }

  void put(const PixelMap& map) {
    char buffer[1 << 14];
    char* const end = buffer + sizeof buffer;
    char* out = buffer;
    *out++ = '[';
    for (std::size_t i = 0; i < map.size(); ++i) {
      if (i != 0) *out++ = ',';
      out = std::to_chars(out, end, map[i]).ptr;
      if (end - out < 32) {
        file_.write({buffer, static_cast<std::size_t>(std::exchange(out, buffer) - buffer)});
      }
    }
    *out++ = ']';
    file_.write({buffer, static_cast<std::size_t>(out - buffer)});
  }

  template <class T>
  void put(const std::vector<T>& list) {
    file_.write("[");
    for (const T& element : list) {
      file_.write(&element == list.data() ? "\n " : ",\n ");
      put(element);
    }
    file_.write("]");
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
      file_.write("}");
    }
  }

  OutputFile& file_;
};

}  // namespace dvrprof::detail
