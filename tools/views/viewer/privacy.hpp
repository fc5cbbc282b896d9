// Pages get shared, so one that is made without --sources holds no absolute path and no source
// text.
#pragma once

#include <dvrprof/detail/json.hpp>
#include <vector>

#include "tools/reports/report_set.hpp"

namespace tools {

/// Removes the hooks' expressions from a page's finished data, and replaces each path in any string
/// by its shortest suffix that no other path has.
void make_private(dvrprof::detail::Json& page, const std::vector<NamedReport>& reports);

}  // namespace tools
