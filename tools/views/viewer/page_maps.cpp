#include "tools/views/viewer/page_maps.hpp"

#include "io/deflate.hpp"

namespace tools {
namespace {

using namespace dvrprof::detail;

template <class Number>
void write_planes(const char* numbers, std::size_t count, bool as_differences, char* out) {
  for (std::size_t i = 0; i < count; ++i) {
    Number number = 0, before = 0;
    std::memcpy(&number, numbers + i * sizeof number, sizeof number);
    if (as_differences && i != 0)
      std::memcpy(&before, numbers + (i - 1) * sizeof number, sizeof number);
    number -= before;
    for (std::size_t byte = 0; byte < sizeof number; ++byte)
      out[byte * count + i] = static_cast<char>(number >> 8 * byte);
  }
}

void append_array(const PackedArray& array, const std::string& data, bool as_differences,
                  std::string& out) {
  const auto count = static_cast<u32>(array.count);
  out += static_cast<char>(array.width);
  out.append(reinterpret_cast<const char*>(&count), sizeof count);
  const std::size_t start = out.size();
  out.resize(start + array.count * array.width);
  const auto write = array.width == 1   ? write_planes<u8>
                     : array.width == 2 ? write_planes<std::uint16_t>
                     : array.width == 4 ? write_planes<u32>
                                        : write_planes<u64>;
  write(data.data() + array.offset, count, as_differences, out.data() + start);
}

}  // namespace

std::size_t PageMaps::number_of(Term term) {
  const auto [known, is_new] = numbers_.emplace(term, terms_.size());
  if (is_new) terms_.push_back(term);
  return known->second;
}

std::size_t PageMaps::add(const std::vector<const dvrprof::PixelMap*>& parts) {
  std::vector<std::size_t> terms;
  for (const dvrprof::PixelMap* part : parts) {
    const auto& pages = MapPages::of(*part);
    if (std::any_of(pages.begin(), pages.end(), [](const auto& page) { return !page.empty(); }))
      terms.push_back(number_of({part, nullptr}));
    for (const auto& packed : MapPages::packed(*part))
      terms.push_back(number_of({nullptr, packed.get()}));
  }
  sums_.push_back(std::move(terms));
  return sums_.size() - 1;
}

std::string PageMaps::encode(std::size_t term) const {
  const auto [pages, given] = terms_.at(term);
  const PackedMap packed = given != nullptr ? *given : MapPacker().pack(*pages);
  thread_local std::string bytes;  // fresh memory would cost more than the coding
  bytes.clear();
  for (const Runs* runs : {&packed.steps, &packed.counts}) {
    append_array(runs->values, *packed.data, runs == &packed.counts && runs->values.width < 8,
                 bytes);
    append_array(runs->repeats, *packed.data, false, bytes);
  }
  return io::gzip_quickly(bytes);
}

}  // namespace tools
