#pragma once

#include <string>

namespace tools {

/// The JSON Schema of a report, as docs/report.schema.json holds it. It follows the keys of
/// report/format.hpp and the list of quantities.
std::string report_schema();

}  // namespace tools
