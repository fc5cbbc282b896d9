#include "ptx/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace ptx {
namespace {

[[noreturn]] void refused(const char* action) {
  throw Error(std::string("cannot ") + action + ": " + std::strerror(errno));
}

}  // namespace

// The lowest descriptors are kept free, for those that a child is given under other numbers.
File::File(int opened, const char* action) {
  if (opened < 0) refused(action);
  descriptor_ = fcntl(opened, F_DUPFD_CLOEXEC, 10);
  close(opened);
  if (descriptor_ < 0) refused(action);
}

File::File(const std::string& path, int flags)
    : File(open(path.c_str(), flags | O_CLOEXEC, 0600), "open a file") {}

File::File(std::string_view bytes)
    : File(memfd_create("dvrprof", MFD_CLOEXEC), "create a file in memory") {
  write(bytes);
}

File::~File() { close(descriptor_); }

size_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) refused("read a file");
  return status.st_size;
}

std::string File::read() const {
  std::string bytes(size(), '\0');
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(descriptor_, &bytes[done], bytes.size() - done, off_t(done)));
    if (count <= 0) refused("read a file");
    done += count;
  }
  return bytes;
}

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    if (count <= 0) refused("write a file");
    bytes.remove_prefix(count);
  }
}

File::Mapping::Mapping(const File& file) {
  const size_t size = file.size();
  const void* const begin = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor_, 0);
  if (begin == MAP_FAILED) refused("map a file");
  bytes_ = {static_cast<const char*>(begin), size};
}

File::Mapping::~Mapping() { munmap(const_cast<char*>(bytes_.data()), bytes_.size()); }

}  // namespace ptx
