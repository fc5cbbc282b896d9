// Each rule, on a kernel that has the fault and on one that does not.
#include <dvrprof/hooks.hpp>
#include <dvrprof/launch.hpp>
#include <dvrprof/report/findings.hpp>

#include "common/buffer.hpp"
#include "harness/profile.hpp"

using namespace testing;

namespace {

constexpr unsigned side = 32;

/// Each warp is a row of the frame.
__device__ unsigned bind_row() {
  DVRPROF_PIXEL(threadIdx.x, blockIdx.x);
  return blockIdx.x * side + threadIdx.x;
}

/// The bottom rows read at a stride.
__global__ void strided(const float4* data, unsigned stride) {
  const unsigned i = bind_row();
  static_cast<void>(
      DVRPROF_LOAD(reinterpret_cast<const float*>(data)[blockIdx.x < 24 ? i : i * stride]));
}
constexpr unsigned strided_line = __LINE__ - 2;

template <class T>
__global__ void whole_values(const float4* data, unsigned /*unused*/) {
  static_cast<void>(DVRPROF_LOAD(reinterpret_cast<const T*>(data)[bind_row()]));
}

/// The lanes from `first_long` on go round many more times.
__global__ void uneven(const float4* data, unsigned first_long) {
  bind_row();
#pragma unroll 1
  for (unsigned step = 0; step < (threadIdx.x < first_long ? 1 : 20); ++step) {
    DVRPROF_SCOPE("step");
    static_cast<void>(DVRPROF_LOAD(data[step]));
  }
}

/// One warp reads the first `rows` times 512 bytes, three times over.
__global__ void sweeps(const float4* data, unsigned rows) {
  bind_row();
#pragma unroll 1
  for (unsigned step = 0; blockIdx.x == 5 && step < 3 * rows; ++step) {
    static_cast<void>(DVRPROF_LOAD(data[step % rows * side + threadIdx.x]));
  }
}

std::vector<dvrprof::Finding> findings_of(void (*kernel)(const float4*, unsigned),
                                          unsigned argument) {
  const examples::Buffer<float4> data(8192);
  const Counts counts = profile(side, side, {{"data", data.data(), data.bytes()}}, [&] {
    dvrprof::launch(kernel, side, side, data.data(), argument);
  });
  return dvrprof::detail::find_all(counts);
}

dvrprof::Finding only_finding(void (*kernel)(const float4*, unsigned), unsigned argument) {
  const std::vector<dvrprof::Finding> findings = findings_of(kernel, argument);
  REQUIRE(findings.size() == 1);
  return findings[0];
}

}  // namespace

TEST_SUITE("findings") {
  TEST_CASE("poor coalescing") {
    const dvrprof::Finding finding = only_finding(strided, 16);
    CHECK(finding.rule == "coalescing");
    CHECK(finding.allocation == "data");
    CHECK(finding.line == strided_line);
    CHECK(contains(finding.code, "i * stride"));
    CHECK(contains(finding.evidence, "11.0 sectors"));
    CHECK(finding.region.y == 24);
    CHECK(findings_of(strided, 1).empty());
    CHECK(findings_of(strided, 0).empty());
  }

  TEST_CASE("a struct that splits") {
    const dvrprof::Finding finding = only_finding(whole_values<float3>, 0);
    CHECK(finding.rule == "split");
    CHECK(contains(finding.evidence, "takes 3.0 requests, and each uses 33.3%"));
    CHECK(findings_of(whole_values<float4>, 0).empty());
  }

  TEST_CASE("divergence") {
    const dvrprof::Finding finding = only_finding(uneven, 28);
    CHECK(finding.rule == "divergence");
    CHECK(contains(finding.evidence, "Only 5.4 of 32 lanes"));
    CHECK(contains(finding.evidence, "\"step\""));
    CHECK(finding.region.x + finding.region.width <= 28);
    CHECK(findings_of(uneven, 0).empty());
  }

  TEST_CASE("thrashing") {
    // L1 holds 57 KiB, or 114 rows.
    const dvrprof::Finding finding = only_finding(sweeps, 200);
    CHECK(finding.rule == "thrashing");
    CHECK(contains(finding.evidence, "66.7% of its misses"));
    CHECK(contains(finding.evidence, "Twice the L1 would hit 66.7%, not 0.0%"));
    CHECK(5 - finding.region.y < finding.region.height);
    CHECK(findings_of(sweeps, 100).empty());
  }
}
