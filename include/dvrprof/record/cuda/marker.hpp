// Each hook leaves a *marker* in the PTX, from which `dvrprof run` learns its pixels, scopes and
// counters. A marker is one instruction that writes a register called dvrprof_marker. Nothing reads
// that, so ptxas drops it. Its operands are a Marker's code, and then none or two values.
#pragma once

#include "dvrprof/trace/binding.hpp"
#include "dvrprof/trace/record.hpp"

namespace dvrprof::detail {

/// Built programs hold these numbers.
struct Marker {
  /// How a marker of Kind::pixel gives its pixels.
  enum PixelForm : u32 {
    packed,  ///< The second value is from pack_pixel().
    index,   ///< The second value is a row-major index.
    tile,    ///< The values are (x, y) and (width, height), each from pack_pair().
  };

  Kind kind;   ///< The first value of an event is its site, and the second its payload.
  u32 detail;  ///< Of an access: its requests. Of Kind::pixel: a PixelForm.

  DVRPROF_DETAIL_HD constexpr u32 code() const { return detail << 8 | static_cast<u32>(kind); }
  DVRPROF_DETAIL_HD static constexpr Marker of(u32 code) {
    return {static_cast<Kind>(code & 0xff), code >> 8};
  }

  DVRPROF_DETAIL_HD static constexpr u64 pack_pair(long long low, long long high) {
    return u64{narrow(high)} << 32 | narrow(low);
  }
  DVRPROF_DETAIL_HD static constexpr Rectangle rectangle(u64 corner, u64 size) {
    return {static_cast<int>(corner), static_cast<int>(corner >> 32), static_cast<int>(size),
            static_cast<int>(size >> 32)};
  }

 private:
  DVRPROF_DETAIL_HD static constexpr u32 narrow(long long value) {
    constexpr long long far = 0x7fffffff;
    return static_cast<u32>(value > far ? far : value < -far ? -far : value);
  }
};

#ifdef __CUDACC__

template <Kind kind, u32 detail = 0>
static __host__ __device__ __forceinline__ void leave_marker() {
#ifdef __CUDA_ARCH__
  constexpr u32 code = Marker{kind, detail}.code();
  asm volatile("{ .reg .b64 dvrprof_marker; mov.b64 dvrprof_marker, %0; }" : : "n"(code));
#endif
}

template <Kind kind, u32 detail = 0>
static __host__ __device__ __forceinline__ void leave_marker([[maybe_unused]] u64 first,
                                                             [[maybe_unused]] u64 second) {
#ifdef __CUDA_ARCH__
  constexpr u32 code = Marker{kind, detail}.code();
  asm volatile("{ .reg .b64 dvrprof_marker; mad.lo.u64 dvrprof_marker, %0, %1, %2; }"
               :
               : "n"(code), "l"(first), "l"(second));
#endif
}

#endif

}  // namespace dvrprof::detail
