// A cache on disk for what the CUDA Toolkit's programs produce, like the driver's own for JIT
// compilation. The folder is dvrprof/ in XDG_CACHE_HOME or ~/.cache. Only its owner can read it,
// and it holds at most 256 MiB.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace ptx {

/// One cached value. Nothing here throws: a cache that is damaged or read-only only costs time.
/// Only the constructor reads the environment, so the rest is safe on a background thread.
class CacheEntry {
 public:
  /// The key must hold all that the value depends on. Only its hash is stored.
  explicit CacheEntry(const std::vector<std::string>& key);

  std::optional<std::string> read() const;
  void write(const std::string& value) const;

 private:
  std::filesystem::path path_;  ///< Empty if there is no usable cache folder.
};

/// Joins strings of any bytes into one, and splits that again.
std::string pack(const std::vector<std::string>& parts);
std::vector<std::string> unpack(std::string_view packed);

}  // namespace ptx
