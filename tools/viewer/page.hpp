// dvrprof view
#pragma once

#include <string>
#include <vector>

namespace tools {

/// Writes one page that holds the viewer and the reports.
void view(const std::vector<std::string>& reports, const std::string& output);

}  // namespace tools
