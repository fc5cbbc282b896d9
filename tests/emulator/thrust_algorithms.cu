// Thrust's containers and common algorithms.
#include <thrust/binary_search.h>
#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/iterator/constant_iterator.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
#include <thrust/transform.h>

#include <map>

#include "check.hpp"

std::vector<int> host(const thrust::device_vector<int>& d) {
  std::vector<int> v(d.size());
  thrust::copy(d.begin(), d.end(), v.begin());
  return v;
}

int main() {
  const int n = 50000;
  auto h = randoms<int>(n, 3000);
  thrust::device_vector<int> d(h.begin(), h.end()), out(n), counts(n);
  thrust::transform(d.begin(), d.end(), d.begin(), [] __device__(int x) { return x / 3 - 100; });
  for (int& x : h) x = x / 3 - 100;
  CHECK(host(d) == h && d[17] == h[17]);

  auto positive = [] __host__ __device__(int x) { return x > 0; };
  out.erase(thrust::copy_if(d.begin(), d.end(), out.begin(), positive), out.end());
  std::vector<int> want;
  std::copy_if(h.begin(), h.end(), std::back_inserter(want), positive);
  CHECK(host(out) == want);
  out.resize(n);

  thrust::inclusive_scan(d.begin(), d.end(), out.begin());
  want.resize(n);
  std::partial_sum(h.begin(), h.end(), want.begin());
  CHECK(host(out) == want && thrust::reduce(d.begin(), d.end()) == want.back());

  thrust::sort(d.begin(), d.end());
  std::sort(h.begin(), h.end());
  CHECK(host(d) == h);

  thrust::device_vector<int> needles(1000), found(1000);
  thrust::sequence(needles.begin(), needles.end(), -50);
  thrust::lower_bound(d.begin(), d.end(), needles.begin(), needles.end(), found.begin());
  want = host(found);
  for (int i = 0; i < 1000; i++)
    CHECK(want[i] == std::lower_bound(h.begin(), h.end(), i - 50) - h.begin());

  auto ends = thrust::reduce_by_key(d.begin(), d.end(), thrust::make_constant_iterator(1),
                                    out.begin(), counts.begin());
  std::map<int, int> histogram;
  for (int x : h) histogram[x]++;
  CHECK(size_t(ends.first - out.begin()) == histogram.size());
  auto got_keys = host(out), got_counts = host(counts);
  for (size_t i = 0; i < histogram.size(); i++) CHECK(histogram.at(got_keys[i]) == got_counts[i]);
}
