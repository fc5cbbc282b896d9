// An entry's file name is the hash of its key. The file holds a checksum of name and value, and
// then the value.
#include "ptx/cache.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <atomic>
#include <cinttypes>

#include "dvrprof/detail/output_file.hpp"
#include "ptx/basics.hpp"

namespace ptx {
namespace {

namespace fs = std::filesystem;

constexpr u64 most_cache_bytes = 256 << 20, disk_block_bytes = 4096;
/// Old entries are evicted at a process's first write, and again each time it writes this much.
constexpr u64 bytes_between_evictions = 16 << 20;
constexpr size_t hash_digits = 32;

std::string hash_of(const std::string& bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  char digits[hash_digits + 1];
  std::snprintf(digits, sizeof digits, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
  return digits;
}

/// The XDG specification says to ignore a variable that is empty or relative.
fs::path absolute_path_in(const char* variable) {
  const char* const value = std::getenv(variable);
  return value != nullptr && *value == '/' ? value : "";
}

/// Creates the folder if need be, and makes it private. Empty if that cannot be done.
fs::path private_folder() {
  fs::path parent = absolute_path_in("XDG_CACHE_HOME");
  if (const fs::path home = absolute_path_in("HOME"); parent.empty() && !home.empty())
    parent = home / ".cache";
  if (parent.empty()) return {};
  fs::path folder;
  for (const fs::path& part : parent / "dvrprof") mkdir((folder /= part).c_str(), 0700);
  struct stat status{};
  const bool is_private = stat(folder.c_str(), &status) == 0 && status.st_uid == geteuid() &&
                          chmod(folder.c_str(), 0700) == 0;
  return is_private ? folder : "";
}

/// Removes the least recently used entries, until `room` more bytes fit.
void evict(const fs::path& folder, u64 room) {
  std::vector<std::tuple<fs::file_time_type, u64, fs::path>> entries;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.is_regular_file(ignored))
      entries.emplace_back(entry.last_write_time(ignored), entry.file_size(ignored), entry);
  }
  std::sort(entries.rbegin(), entries.rend());
  u64 total = room;
  for (const auto& [used, bytes, path] : entries) {
    total += round_up(bytes, disk_block_bytes);
    if (total > most_cache_bytes) fs::remove(path, ignored);
  }
}

std::string checksum(const fs::path& entry, const std::string& value) {
  return hash_of(entry.filename().string() + value);
}

}  // namespace

CacheEntry::CacheEntry(const std::vector<std::string>& key) : path_(private_folder()) {
  if (!path_.empty()) path_ /= hash_of(pack(key));
}

std::optional<std::string> CacheEntry::read() const try {
  const dvrprof::detail::File file(path_, O_RDONLY | O_NOFOLLOW);
  const std::string bytes = file.read();
  std::string value = bytes.substr(std::min(hash_digits, bytes.size()));
  if (!bytes.starts_with(checksum(path_, value))) return {};
  futimens(file.descriptor(), nullptr);  // marks it as recently used
  return value;
} catch (const std::system_error&) {
  return {};
}

void CacheEntry::write(const std::string& value) const try {
  if (path_.empty() || value.size() > most_cache_bytes / 2) return;
  static std::atomic<u64> since_eviction = bytes_between_evictions;
  const u64 bytes = round_up(hash_digits + value.size(), disk_block_bytes);
  if (since_eviction.fetch_add(bytes) + bytes > bytes_between_evictions) {
    since_eviction = 0;
    evict(path_.parent_path(), bytes + bytes_between_evictions);
  }
  // Create the file with mode 0600 first: OutputFile keeps the permissions of the file it replaces.
  dvrprof::detail::File(path_, O_WRONLY | O_CREAT | O_NOFOLLOW, 0600).close();
  dvrprof::detail::OutputFile file(path_);
  file.write(checksum(path_, value) + value);
  file.commit();
} catch (const std::runtime_error&) {
  unlink(path_.c_str());
}

std::string pack(const std::vector<std::string>& parts) {
  std::string packed;
  for (const std::string& part : parts) {
    const u64 size = part.size();
    packed.append(reinterpret_cast<const char*>(&size), sizeof size).append(part);
  }
  return packed;
}

std::vector<std::string> unpack(std::string_view packed) {
  std::vector<std::string> parts;
  while (!packed.empty()) {
    parts.emplace_back(part_of(packed, sizeof(u64), element_of<u64>(packed, 0)));
    packed.remove_prefix(sizeof(u64) + parts.back().size());
  }
  return parts;
}

}  // namespace ptx
