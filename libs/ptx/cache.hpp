// Keeps what the toolkit's programs made, as a GPU's driver does. The folder is dvrprof/ in
// XDG_CACHE_HOME or ~/.cache. Only its owner can read it, and it holds at most 256 MiB.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace ptx {

/// Returns make(), or what that returned when it last had the same key. The key must hold all that
/// the result depends on, and only its hash is kept. If make() throws, nothing is. A cache that is
/// damaged or cannot be written only costs time.
std::string cached(const std::vector<std::string>& key, const std::function<std::string()>& make);

/// Makes one string of several, and back.
std::string pack(const std::vector<std::string>& parts);
std::vector<std::string> unpack(std::string_view packed);

}  // namespace ptx
