#include "io/zip.hpp"

#include <minizip/zip.h>
#include <sys/mman.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <stdexcept>

#include "io/deflate.hpp"

namespace io {

ZipWriter::ZipWriter(const std::string& path)
    : path_(path),
      file_(path),
      draft_(::fdopen(::memfd_create("dvrprof-zip", MFD_CLOEXEC), "w+b"), std::fclose),
      zip_(nullptr, [](void* zip) { return zipClose(zip, nullptr); }) {
  require(draft_ != nullptr);
  zlib_filefunc64_def functions{};
  fill_fopen64_filefunc(&functions);
  functions.opaque = draft_.get();
  functions.zopen64_file = [](void* draft, const void*, int) { return draft; };
  functions.zclose_file = [](void*, void* draft) {
    return std::fflush(static_cast<std::FILE*>(draft));
  };
  zip_.reset(zipOpen2_64("", APPEND_STATUS_CREATE, nullptr, &functions));
  require(zip_ != nullptr);
}

void ZipWriter::add(const std::string& name, const std::function<void(const Sink&)>& fill) {
  zip_fileinfo info{};
  info.tmz_date.tm_mday = 1;
  info.tmz_date.tm_year = 1980;  // a fixed date, so that equal contents give equal files
  require(zipOpenNewFileInZip64(zip_.get(), name.c_str(), &info, nullptr, 0, nullptr, 0, nullptr,
                                Z_DEFLATED, deflate_level, /*zip64=*/1) == ZIP_OK);
  fill([&](std::string_view bytes) {
    for (std::string_view piece; !(piece = bytes.substr(0, 1 << 30)).empty();
         bytes.remove_prefix(piece.size())) {
      require(zipWriteInFileInZip(zip_.get(), piece.data(), piece.size()) == ZIP_OK);
    }
  });
  require(zipCloseFileInZip(zip_.get()) == ZIP_OK);
}

void ZipWriter::commit() {
  require(zipClose(zip_.release(), nullptr) == ZIP_OK);
  require(std::fseek(draft_.get(), 0, SEEK_SET) == 0);
  std::array<char, 1 << 16> block{};
  while (const std::size_t bytes = std::fread(block.data(), 1, block.size(), draft_.get()))
    file_.write({block.data(), bytes});
  require(std::ferror(draft_.get()) == 0);
  file_.commit();
}

void ZipWriter::require(bool succeeded) const {
  if (succeeded) return;
  throw std::runtime_error("cannot put " + path_ + " together in memory: " + std::strerror(errno));
}

}  // namespace io
