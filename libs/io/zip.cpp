#include "io/zip.hpp"

#include <minizip/zip.h>

#include <cerrno>
#include <cstring>
#include <stdexcept>

#include "io/deflate.hpp"

namespace io {

ZipWriter::ZipWriter(const std::string& path)
    : path_(path),
      file_(path),
      zip_(zipOpen64(draft_.path().c_str(), APPEND_STATUS_CREATE),
           [](void* zip) { return zipClose(zip, nullptr); }) {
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
  draft_.for_each_piece([&](std::uint64_t, std::string_view piece) { file_.write(piece); });
  file_.commit();
}

void ZipWriter::require(bool succeeded) const {
  if (succeeded) return;
  throw std::runtime_error("cannot put " + path_ + " together in memory: " + std::strerror(errno));
}

}  // namespace io
