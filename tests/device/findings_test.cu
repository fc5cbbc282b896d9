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

/// Reads 24 times over, so that the launch's own overhead does not hide the fault.
template <class T>
__device__ void read_often(const T* value) {
#pragma unroll 1
  for (unsigned turn = 0; turn < 24; ++turn) static_cast<void>(DVRPROF_LOAD(*value));
}
constexpr unsigned reading_line = __LINE__ - 2;

/// The bottom rows read at a stride.
__global__ void strided(const float4* data, unsigned stride) {
  const unsigned i = bind_row();
  read_often(reinterpret_cast<const float*>(data) + (blockIdx.x < 24 ? i : i * stride));
}

/// So many lanes share each address.
__global__ void broadcasts(const float4* data, unsigned lanes) {
  read_often(reinterpret_cast<const float*>(data) + bind_row() % side / lanes * std::size_t{64});
}

template <class T>
__global__ void whole_values(const float4* data, unsigned /*unused*/) {
  read_often(reinterpret_cast<const T*>(data) + bind_row() % side);
}

/// Of every 8 lanes, those from `first_long` on go round many more times, in two scopes. The first
/// has the line with the most idle lanes, and the second has more of them in all.
__global__ void uneven(const float4* data, unsigned first_long) {
  bind_row();
#pragma unroll 1
  for (unsigned step = 0; step < (threadIdx.x % 8 < first_long ? 1 : 20); ++step) {
    {
      DVRPROF_SCOPE("step");
#pragma unroll 1
      for (unsigned i = 0; i < 3; ++i) static_cast<void>(DVRPROF_LOAD(data[step + i]));
    }
    DVRPROF_SCOPE("shade");
    static_cast<void>(DVRPROF_LOAD(data[step + 100]));
    static_cast<void>(DVRPROF_LOAD(data[step + 200]));
    static_cast<void>(DVRPROF_LOAD(data[step + 300]));
    static_cast<void>(DVRPROF_LOAD(data[step + 400]));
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

/// The first finding of that rule, on a GPU with one SM.
std::optional<dvrprof::Finding> finding_of(const char* rule,
                                           void (*kernel)(const float4*, unsigned),
                                           unsigned argument) {
  const examples::Buffer<float4> data(8192);
  const SmallGpu gpu;
  const Counts counts = profile(
      side, side, {{"data", data.data(), data.bytes()}},
      [&] { dvrprof::launch(kernel, side, side, data.data(), argument); }, gpu.options);
  for (const dvrprof::Finding& finding : dvrprof::detail::find_all(counts)) {
    CHECK(finding.share >= 0.03);
    if (finding.rule == rule) return finding;
  }
  return std::nullopt;
}

}  // namespace

TEST_SUITE("findings") {
  TEST_CASE("poor coalescing, which a broadcast is not") {
    const dvrprof::Finding finding = value_of(finding_of("coalescing", strided, 16));
    CHECK(finding.allocation == "data");
    CHECK(finding.line == reading_line);
    CHECK(contains(finding.code, "*value"));
    CHECK(contains(finding.evidence, "11.0 sectors"));
    CHECK(finding.region.y == 24);
    CHECK_FALSE(finding_of("coalescing", strided, 1));
    for (const unsigned lanes : {2, 4, 8, 32})
      CHECK_FALSE(finding_of("coalescing", broadcasts, lanes));
  }

  TEST_CASE("a struct that splits") {
    CHECK(contains(value_of(finding_of("split", whole_values<float3>, 0)).evidence,
                   "takes 3.0 requests, and each uses 33.3%"));
    CHECK_FALSE(finding_of("split", whole_values<float4>, 0));
  }

  TEST_CASE("divergence") {
    const dvrprof::Finding finding = value_of(finding_of("divergence", uneven, 7));
    CHECK(contains(finding.evidence, "Only 5.4 of 32 lanes"));
    CHECK(contains(finding.evidence, "\"step\""));
    CHECK_FALSE(finding_of("divergence", uneven, 0));
  }

  TEST_CASE("thrashing") {
    // L1 holds 57 KiB, or 114 rows.
    const dvrprof::Finding finding = value_of(finding_of("thrashing", sweeps, 200));
    CHECK(contains(finding.evidence, "66.7% of its misses"));
    CHECK(contains(finding.evidence, "Twice the L1 would hit 66.7%, not 0.0%"));
    CHECK(5 - finding.region.y < finding.region.height);
    CHECK_FALSE(finding_of("thrashing", sweeps, 100));
  }
}
