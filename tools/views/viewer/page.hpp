// `dvrprof view`: writes reports into a self-contained HTML page.
#pragma once

#include "tools/views/viewer/view_command.hpp"

namespace tools {

/// Writes one page that holds the viewer and the reports.
void view(const ViewCommand& command);

}  // namespace tools
