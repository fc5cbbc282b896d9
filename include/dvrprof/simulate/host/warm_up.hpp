// Brings the host simulator's data into the processor's cache before it is needed.
#pragma once

#include <vector>

#include "dvrprof/detail/config.hpp"

namespace dvrprof::detail {

/// Reads a whole table into the processor's cache, if that is quicker than `lookups` cache misses:
/// a sequential sweep costs far less for each line. It uses loads, since a processor drops most of
/// a long series of prefetches.
template <class T>
void warm_up_for(const std::vector<T>& table, u64 lookups) {
  constexpr std::size_t line_bytes = 64, most_bytes = std::size_t{8} << 20;
  const std::size_t bytes = table.size() * sizeof(T);
  if (bytes > most_bytes || bytes / line_bytes > 2 * lookups) return;
  const auto* const first = reinterpret_cast<const volatile char*>(table.data());
  for (std::size_t byte = 0; byte < bytes; byte += line_bytes) static_cast<void>(first[byte]);
}

/// Prefetches 256 bytes ahead in an array that is being filled. Many such arrays are filled side by
/// side, more than the processor's own prefetcher can follow.
inline void prefetch_ahead_of(const void* element) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie beyond the array
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(element) + 256),
                     1);
}

}  // namespace dvrprof::detail
