#include "tools/reports/report_file.hpp"

#include <dvrprof/read_report.hpp>
#include <filesystem>

#include "support/deflate.hpp"
#include "support/input_file.hpp"
#include "tools/reports/npz.hpp"

namespace tools {
namespace {

using dvrprof::detail::JsonWriter;
using dvrprof::detail::OutputFile;

class FileBuffer : public std::streambuf {
 public:
  explicit FileBuffer(support::InputFile& file) : file_(file) {}

 private:
  int_type underflow() override {
    const std::string_view bytes = file_.read(1 << 16);
    if (bytes.empty()) return traits_type::eof();
    char* const begin = const_cast<char*>(bytes.data());
    setg(begin, begin, begin + bytes.size());
    return traits_type::to_int_type(*begin);
  }

  support::InputFile& file_;
};

}  // namespace

dvrprof::Report load_report(const std::string& path) {
  support::InputFile file(path);
  if (file.peek(4) == "PK\3\4") {
    throw std::runtime_error(path + ": an .npz file is for NumPy; give the report's JSON");
  }
  FileBuffer buffer(file);
  std::istream json(&buffer);
  return dvrprof::read_report(json, path);
}

void save_report(const dvrprof::Report& report, const std::string& path) {
  const std::filesystem::path ending = std::filesystem::path(path).extension();
  if (ending == ".npz") {
    write_npz(report, path);
  } else if (ending == ".gz") {
    OutputFile file(path);
    support::Deflater gzip(support::Deflater::Wrapper::gzip,
                           [&](std::string_view bytes) { file.write(bytes); });
    JsonWriter::write(report, [&](std::string_view text) { gzip.write(text); });
    gzip.finish();
    file.commit();
  } else {
    report.write_json(path);
  }
}

void check_output(const std::string& output, const std::vector<std::string>& inputs) {
  std::error_code unlike;
  for (const std::string& input : inputs) {
    if (output != input && !std::filesystem::equivalent(input, output, unlike)) continue;
    throw std::runtime_error("the output would replace " + input + "; choose another name for it");
  }
  // Opening a pipe and closing it again would end its reader.
  if (!std::filesystem::is_fifo(output, unlike)) const OutputFile trial(output);
}

std::string json_without_maps(const ReportData& report) {
  std::string json;
  JsonWriter::write(report, [&](std::string_view text) { json += text; }, JsonWriter::Maps::empty);
  return json;
}

}  // namespace tools
