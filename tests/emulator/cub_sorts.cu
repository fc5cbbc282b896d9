// CUB's segmented sorts and merge sort.
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>

#include "check.hpp"

struct Less {
  __device__ bool operator()(uint32_t a, uint32_t b) const { return a < b; }
};

void run(int segments) {
  std::vector<int> offsets{0};
  for (int size : randoms<int>(segments, 12))
    offsets.push_back(offsets.back() + (size == 11 ? 400 : size * size));
  offsets.push_back(offsets.back() + 9000);
  segments++;
  int n = offsets.back();
  auto keys = randoms<uint32_t>(n, 5000);
  std::vector<int> index(n);
  std::iota(index.begin(), index.end(), 0);
  auto by_key = [&](int a, int b) { return keys[a] < keys[b]; };
  auto expected = index;
  for (int s = 0; s < segments; s++)
    std::stable_sort(&expected[offsets[s]], expected.data() + offsets[s + 1], by_key);

  Dev<uint32_t> in(keys), out(n);
  Dev<int> values(index), radix(n), segmented(n), off(offsets);
  CUB(cub::DeviceSegmentedRadixSort::SortPairs, in.p, out.p, values.p, radix.p, n, segments, off.p,
      off.p + 1, 0, 13);
  CHECK(radix.get() == expected);
  CUB(cub::DeviceSegmentedSort::StableSortPairs, in.p, out.p, values.p, segmented.p, n, segments,
      off.p, off.p + 1);
  CHECK(segmented.get() == expected);
  CUB(cub::DeviceMergeSort::StableSortPairs, in.p, values.p, n, Less{});
  std::stable_sort(index.begin(), index.end(), by_key);
  CHECK(values.get() == index);
}

int main() {
  run(20);
  run(600);  // enough segments for DeviceSegmentedSort to partition them by size
}
