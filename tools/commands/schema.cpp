// `dvrprof schema` prints the JSON Schema of a report.
#include "tools/reports/schema.hpp"

#include "tools/commands/commands.hpp"

namespace tools {

void add_schema(CLI::App& app) {
  app.add_subcommand("schema", "Print the JSON Schema of a report, which defines each count")
      ->callback([] { std::fputs(report_schema().c_str(), stdout); });
}

}  // namespace tools
