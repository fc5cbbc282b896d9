// An entry's name is the hash of its key. It holds a checksum of name and value, and then the
// value. So it can be written in place: whatever a full disk, an interrupt or a second writer
// leaves of it is either right or fails the check.
#include "ptx/cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cinttypes>
#include <filesystem>
#include <optional>

#include "ptx/file.hpp"

namespace ptx {
namespace {

namespace fs = std::filesystem;

constexpr u64 most_cache_bytes = 256 << 20, disk_block_bytes = 4096;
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

/// Release 0.1 left entries that nobody checked, and some of them hold a program's PTX.
bool is_unchecked_entry(const std::string& name) {
  return name.starts_with("instrumented-") || name.starts_with("registers-") ||
         name.starts_with("sass-1-") || name.starts_with("spills-1-");
}

/// Removes those, and the entries that were used longest ago until the rest fit.
void tidy(const fs::path& folder) {
  std::vector<std::tuple<fs::file_time_type, u64, fs::path>> entries;
  std::error_code ended, ignored;
  for (fs::directory_iterator it(folder, ended), end; it != end; it.increment(ended)) {
    if (is_unchecked_entry(it->path().filename())) {
      fs::remove(*it, ignored);
    } else if (it->is_regular_file(ignored)) {
      entries.emplace_back(it->last_write_time(ignored), it->file_size(ignored), *it);
    }
  }
  std::sort(entries.rbegin(), entries.rend());
  u64 total = 0;
  for (const auto& [used, bytes, path] : entries) {
    total += round_up(bytes, disk_block_bytes);
    if (total > most_cache_bytes) fs::remove(path, ignored);
  }
}

std::string checksum(const fs::path& entry, const std::string& value) {
  return hash_of(entry.filename().string() + value);
}

std::optional<std::string> recall(const fs::path& entry) try {
  const File file(entry, O_RDONLY | O_NOFOLLOW);
  const std::string bytes = file.read();
  std::string value = bytes.substr(std::min(hash_digits, bytes.size()));
  if (!bytes.starts_with(checksum(entry, value))) return {};
  futimens(file.descriptor(), nullptr);
  return value;
} catch (const Error&) {
  return {};
}

void remember(const fs::path& entry, const std::string& value) try {
  unlink(entry.c_str());
  if (value.size() <= most_cache_bytes / 2)
    File(entry, O_WRONLY | O_CREAT | O_EXCL).write(checksum(entry, value) + value);
} catch (const Error&) {
  unlink(entry.c_str());
}

}  // namespace

std::string cached(const std::vector<std::string>& key, const std::function<std::string()>& make) {
  const fs::path folder = private_folder();
  if (folder.empty()) return make();
  [[maybe_unused]] static const bool is_tidied = (tidy(folder), true);
  const fs::path entry = folder / hash_of(pack(key));
  if (std::optional<std::string> known = recall(entry)) return std::move(*known);
  std::string made = make();
  remember(entry, made);
  tidy(folder);
  return made;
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
