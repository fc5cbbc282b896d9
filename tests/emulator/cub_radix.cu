// cub::DeviceRadixSort on its single-tile and onesweep paths. With an argument: one timed sort of
// that size.
#include <chrono>
#include <cub/device/device_radix_sort.cuh>

#include "check.hpp"

template <class K>
void sort_pairs(int n, int begin, int end) {
  auto keys = randoms<K>(n);
  std::vector<uint32_t> order(n);
  std::iota(order.begin(), order.end(), 0);
  Dev<K> in(keys), out(n);
  Dev<uint32_t> values_in(order), values_out(n);
  auto start = std::chrono::steady_clock::now();
  CUB(cub::DeviceRadixSort::SortPairs, in.p, out.p, values_in.p, values_out.p, n, begin, end);
  std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  std::printf("%d pairs, %zu-bit keys, bits %d..%d: %.2f s\n", n, sizeof(K) * 8, begin, end,
              took.count());
  auto digits = [&](K k) {
    return K(K(k << (sizeof(K) * 8 - end)) >> (sizeof(K) * 8 - end + begin));
  };
  std::stable_sort(order.begin(), order.end(),
                   [&](int a, int b) { return digits(keys[a]) < digits(keys[b]); });
  CHECK(values_out.get() == order);
  auto sorted = out.get();
  for (int i = 0; i < n; i++) CHECK(sorted[i] == keys[order[i]]);
}

int main(int argc, char** argv) {
  if (argc > 1) {
    sort_pairs<uint32_t>(std::atoi(argv[1]), 0, 32);
    sort_pairs<uint64_t>(std::atoi(argv[1]), 0, 64);
    return 0;
  }
  for (int n : {1, 1000, 70001}) {
    sort_pairs<uint32_t>(n, 0, 32);
    sort_pairs<uint32_t>(n, 5, 18);
    sort_pairs<uint64_t>(n, 0, 64);
    sort_pairs<uint64_t>(n, 27, 44);
  }
}
