// Pages get shared, so one that is made without --sources holds no absolute path and no source
// text.
#pragma once

#include <dvrprof/detail/json.hpp>
#include <vector>

#include "tools/reports/report_set.hpp"

namespace tools {

/// Takes the hooks' expressions out of the finished data of a page. Each path in any of its texts
/// becomes the shortest end that tells it from the others.
void make_private(dvrprof::detail::Json& page, const std::vector<NamedReport>& reports);

}  // namespace tools
