// `dvrprof annotate` prints source files with each line's cost.
#include "tools/commands/commands.hpp"
#include "tools/reports/report_file.hpp"
#include "tools/views/text/source.hpp"

namespace tools {

void add_source_folders(CLI::App& app, std::vector<std::string>& folders) {
  app.add_option("-I,--source-folder", folders, "Look for the sources here too; may be repeated")
      ->check(CLI::ExistingDirectory)
      ->allow_extra_args(false);
}

void add_annotate(CLI::App& app) {
  static std::string path;
  static std::vector<std::string> folders;
  static bool whole = false;
  CLI::App& annotate =
      *app.add_subcommand("annotate", "Print the source, with each line's cost and counts");
  annotate.add_option("report", path, "The report")->required();
  add_source_folders(annotate, folders);
  annotate.add_flag("--whole", whole, "Also print the lines that are far from any count");
  annotate.callback([&] {
    const dvrprof::Report report = load_folded_report(path, WantedMaps::packed);
    std::vector<AnnotatedFile> files = annotate_lines(report);
    read_sources(report, files, folders);
    std::fputs(print_annotated(report, files, whole).c_str(), stdout);
  });
}

}  // namespace tools
