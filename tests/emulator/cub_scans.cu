// CUB's scans, selections, reductions, histogram and element-wise algorithms.
#include <cub/device/device_for.cuh>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_partition.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_select.cuh>
#include <cub/device/device_transform.cuh>

#include "check.hpp"

struct Odd {
  __host__ __device__ bool operator()(int x) const { return x & 1; }
};
struct Square {
  int* out;
  __device__ void operator()(int i) const { out[i] = (i % 1000) * (i % 1000); }
};
struct Combine {
  __device__ int operator()(int a, int b) const { return 3 * a + b; }
};

void run(int n) {
  auto values = randoms<int>(n, 100), keys = randoms<int>(n, 20);
  for (int i = 0, key = 0; i < n; i++) keys[i] = key += keys[i] == 0;
  std::vector<int> want(n), run_keys, run_sums, run_lengths;
  for (int i = 0; i < n; i++) {
    if (i == 0 || keys[i] != keys[i - 1])
      run_keys.push_back(keys[i]), run_sums.push_back(0), run_lengths.push_back(0);
    want[i] = run_sums.back() += values[i];
    run_lengths.back()++;
  }
  int runs = int(run_keys.size());
  Dev<int> v(values), k(keys), out(n), out2(n), count(1);

  CUB(cub::DeviceScan::InclusiveSumByKey, k.p, v.p, out.p, n);
  CHECK(out.get() == want);
  CUB(cub::DeviceScan::ExclusiveSum, v.p, out.p, n);
  std::exclusive_scan(values.begin(), values.end(), want.begin(), 0);
  CHECK(out.get() == want);
  auto wide = randoms<uint64_t>(n);
  Dev<uint64_t> w(wide);
  CUB(cub::DeviceScan::InclusiveSum, w.p, w.p, n);
  std::partial_sum(wide.begin(), wide.end(), wide.begin());
  CHECK(w.get() == wide);

  CUB(cub::DeviceReduce::Sum, v.p, out.p, n);
  CHECK(out.get(1)[0] == std::accumulate(values.begin(), values.end(), 0));
  std::vector<float> reals(values.begin(), values.end());
  Dev<float> r(reals), largest(1);
  CUB(cub::DeviceReduce::Max, r.p, largest.p, n);
  CHECK(largest.get()[0] == *std::max_element(reals.begin(), reals.end()));
  CUB(cub::DeviceReduce::ReduceByKey, k.p, out.p, v.p, out2.p, count.p, cuda::std::plus<>{}, n);
  CHECK(count.get()[0] == runs && out.get(runs) == run_keys && out2.get(runs) == run_sums);
  CUB(cub::DeviceRunLengthEncode::Encode, k.p, out.p, out2.p, count.p, n);
  CHECK(count.get()[0] == runs && out.get(runs) == run_keys && out2.get(runs) == run_lengths);
  Dev<int> offsets(std::vector<int>{0, n / 3, n});
  CUB(cub::DeviceSegmentedReduce::Sum, v.p, out.p, 2, offsets.p, offsets.p + 1);
  CHECK(out.get(2)[1] == std::accumulate(values.begin() + n / 3, values.end(), 0));

  want = values;
  int odd = int(std::stable_partition(want.begin(), want.end(), Odd{}) - want.begin());
  std::reverse(want.begin() + odd, want.end());
  CUB(cub::DevicePartition::If, v.p, out.p, count.p, n, Odd{});
  CHECK(count.get()[0] == odd && out.get() == want);
  want.resize(odd);
  CUB(cub::DeviceSelect::If, v.p, out2.p, count.p, n, Odd{});
  CHECK(count.get()[0] == odd && out2.get(odd) == want);
  CUB(cub::DeviceSelect::Unique, k.p, out.p, count.p, n);
  CHECK(count.get()[0] == runs && out.get(runs) == run_keys);

  Dev<int> bins(10);
  CUB(cub::DeviceHistogram::HistogramEven, v.p, bins.p, 11, 0, 100, n);
  want.assign(10, 0);
  for (int x : values) want[x / 10]++;
  CHECK(bins.get() == want);

  OK(cub::DeviceFor::Bulk(n, Square{out.p}));
  OK(cub::DeviceTransform::Transform(cuda::std::make_tuple(v.p, out.p), out2.p, n, Combine{}));
  want = out2.get();
  for (int i = 0; i < n; i++) CHECK(want[i] == 3 * values[i] + (i % 1000) * (i % 1000));
}

int main() {
  for (int n : {7, 3001, 200003}) run(n);
}
