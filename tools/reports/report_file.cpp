#include "tools/reports/report_file.hpp"

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "io/deflate.hpp"
#include "io/input_file.hpp"
#include "io/progress.hpp"
#include "tools/reports/npz.hpp"

namespace tools {
namespace {

using dvrprof::detail::JsonWriter;
using dvrprof::detail::OutputFile;

/// Feeds a report file to the JSON parser. A small compressed file can inflate to any size, so this
/// limits the total length of strings, and the bytes between two values. JsonTree limits the number
/// of values.
class FileBuffer : public std::streambuf {
 public:
  explicit FileBuffer(io::InputFile& file) : file_(file) {}

 private:
  /// About the bytes that are left, so that room for a compact report's maps is made at once.
  std::streamsize showmanyc() override {
    std::error_code unknown;
    const auto size =
        static_cast<std::streamsize>(std::filesystem::file_size(file_.path(), unknown));
    return unknown
               ? 0
               : std::max<std::streamsize>(0, size - static_cast<std::streamsize>(file_.offset()));
  }

  int_type underflow() override {
    const std::string_view bytes = file_.read(1 << 16);
    if (bytes.empty()) return traits_type::eof();
    if (!in_data_) check_limits(bytes);
    char* const begin = const_cast<char*>(bytes.data());
    setg(begin, begin, begin + bytes.size());
    return traits_type::to_int_type(*begin);
  }

  void check_limits(std::string_view bytes) {
    const std::size_t end = bytes.find('\0');
    in_data_ = end != std::string_view::npos;
    bytes = bytes.substr(0, end);
    // Fast path: most blocks lie within a map, and hold only numbers and commas.
    if (!in_text_ && bytes.find('"') == std::string_view::npos &&
        static_cast<std::size_t>(std::count(bytes.begin(), bytes.end(), ',')) * bytes_per_value >=
            bytes.size() + padding_) {
      padding_ = 0;
      return;
    }
    bool fits = true;
    for (const char c : bytes) {
      if (in_text_) {
        in_text_ = escaped_ || c != '"';
        escaped_ = !escaped_ && c == '\\';
        ++text_bytes_;
      } else {
        in_text_ = c == '"';
        padding_ = c == ',' ? padding_ - std::min(padding_, bytes_per_value) : padding_ + 1;
        fits = fits && padding_ <= max_padding;
      }
    }
    if (fits && text_bytes_ <= max_text_bytes) return;
    throw std::runtime_error(file_.path() + ": before byte " + std::to_string(file_.offset()) +
                             (fits ? ": the report has over 256 MiB of text"
                                   : ": over 1 MiB of the file holds no values"));
  }

  static constexpr std::size_t bytes_per_value = 128;  // allowed for a number and its indentation
  static constexpr std::size_t max_padding = 1 << 20;
  static constexpr std::size_t max_text_bytes = 1 << 28;

  io::InputFile& file_;
  bool in_data_ = false;  // past the JSON of a compact report, in its binary maps
  bool in_text_ = false, escaped_ = false;
  std::size_t padding_ = 0, text_bytes_ = 0;
};

}  // namespace

dvrprof::Report load_report(const std::string& path, WantedMaps maps) {
  io::InputFile file(path, io::InputFile::unpacked_without_limit);
  if (file.peek(4) == "PK\3\4") {
    throw std::runtime_error(path + ": an .npz file is for NumPy; give the report's JSON");
  }
  file.begin_text();
  FileBuffer buffer(file);
  return {dvrprof::detail::JsonReader(buffer, path, maps).read()};
}

dvrprof::Report parse_report(const std::string& bytes, WantedMaps maps) {
  std::stringbuf buffer(bytes, std::ios::in);
  return {dvrprof::detail::JsonReader(buffer, "the frame's report", maps).read()};
}

dvrprof::Report load_folded_report(const std::string& path, WantedMaps maps) {
  dvrprof::Report report = load_report(path, maps);
  try {
    dvrprof::detail::fold_breakdowns(report);
  } catch (const dvrprof::Error&) {
    throw std::runtime_error(path +
                             ": textures or local_memory: with the loads, a count passes 2^64");
  }
  return report;
}

void save_report(const dvrprof::Report& report, const std::string& path) {
  const std::filesystem::path ending = std::filesystem::path(path).extension();
  if (ending == ".npz") {
    write_npz(report, path);
  } else if (ending == ".gz") {
    OutputFile file(path);
    io::Deflater gzip([&](std::string_view bytes) { file.write(bytes); });
    JsonWriter::write(
        report, [&](std::string_view text) { gzip.write(text); }, JsonWriter::Maps::whole,
        map_progress(report, io::ProgressBar()));
    gzip.finish();
    file.commit();
  } else {
    const auto maps = ending == ".dvrprof" ? JsonWriter::Maps::compact : JsonWriter::Maps::whole;
    JsonWriter::write_file(report, path, maps, map_progress(report, io::ProgressBar()));
  }
}

void check_output(const std::string& output, const std::vector<std::string>& inputs) {
  std::error_code unlike;
  for (const std::string& input : inputs) {
    if (output != input && !std::filesystem::equivalent(input, output, unlike)) continue;
    throw std::runtime_error("the output would replace " + input + "; choose another name for it");
  }
  // Test that the output can be opened, unless it is a pipe: closing that would end its reader.
  if (!std::filesystem::is_fifo(output, unlike)) const OutputFile trial(output);
}

}  // namespace tools
