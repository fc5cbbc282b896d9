// The maps of a page. They keep the runs of the compact form, so a large report is never unpacked.
#pragma once

#include <map>

#include "tools/reports/report_data.hpp"

namespace tools {

/// A page's map is a sum of *terms*, which the browser adds up when it first shows that map. The
/// maps that are added must outlive this object.
class PageMaps {
 public:
  /// Returns the number of the map that is the sum of these.
  std::size_t add(const std::vector<const dvrprof::PixelMap*>& parts);

  /// For each map, the numbers of its terms.
  const std::vector<std::vector<std::size_t>>& sums() const { return sums_; }
  std::size_t terms() const { return terms_.size(); }

  /// A term for data.js, compressed with gzip. It has the four arrays of a PackedMap, each as its
  /// width in a byte, its length in four, and then byte 0 of all its numbers, byte 1, and so on.
  /// Counts of up to four bytes are given as differences, which compress better.
  std::string encode(std::size_t term) const;

 private:
  /// Either a map's pages or one of its packed terms.
  using Term = std::pair<const dvrprof::PixelMap*, const dvrprof::detail::PackedMap*>;

  std::size_t number_of(Term term);

  std::vector<Term> terms_;
  std::map<Term, std::size_t> numbers_;
  std::vector<std::vector<std::size_t>> sums_;
};

}  // namespace tools
