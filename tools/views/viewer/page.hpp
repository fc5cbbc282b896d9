// `dvrprof view`: writes reports into a self-contained HTML page.
#pragma once

#include "tools/reports/report_set.hpp"
#include "tools/views/viewer/page_maps.hpp"
#include "tools/views/viewer/view_command.hpp"

namespace tools {

/// The HTML that precedes the data. The build makes it from the files in this folder.
const char* viewer_page();

/// The page's data, which is PageData in types.d.ts. The reports' maps are added to `maps`.
dvrprof::detail::Json describe_page(const ViewCommand& command,
                                    const std::vector<NamedReport>& reports, PageMaps& maps);

/// That data as the HTML that follows viewer_page().
std::string data_element(const dvrprof::detail::Json& page);

/// Writes one page that holds the viewer and the reports.
void view(const ViewCommand& command);

}  // namespace tools
