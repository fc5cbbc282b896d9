// CUDA's built-in indices, barriers, votes and shuffles.
#pragma once

#include <cstring>

#include "dvrprof/cpu/vector_types.hpp"
#include "dvrprof/detail/error.hpp"

DVRPROF_DETAIL_SHARED inline thread_local uint3 threadIdx{}, blockIdx{};
DVRPROF_DETAIL_SHARED inline thread_local dim3 blockDim{}, gridDim{};
constexpr int warpSize = 32;

namespace dvrprof::detail {

/// How a running thread meets the others of its block. A lane that has returned is not waited for.
class Meetings {
 public:
  struct Exchange {
    u32 lane;           ///< The caller's.
    u32 lanes;          ///< Those that took part.
    const u64* values;  ///< Indexed by lane.
  };
  struct Count {
    u32 yes, threads;
  };

  /// Waits for `lanes` of the warp, and returns what each brought.
  virtual Exchange meet_warp(u32 lanes, u64 value) = 0;
  /// Waits until no lane of the warp can run on, and returns those that wait on the same line.
  virtual u32 meet_active(u32 line) = 0;
  virtual Count meet_block(bool vote) = 0;
  virtual void* dynamic_shared() = 0;

 protected:
  ~Meetings() = default;
};

DVRPROF_DETAIL_SHARED inline thread_local Meetings* running_block = nullptr;

inline Meetings& meetings() {
  if (running_block == nullptr) {
    throw Error("dvrprof: a kernel was called as a function; start it with dvrprof::launch");
  }
  return *running_block;
}

template <class T>
Meetings::Exchange exchange(u32 lanes, T value) {
  static_assert(sizeof(T) <= sizeof(u64), "a warp exchanges at most 8 bytes a lane");
  u64 bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  return meetings().meet_warp(lanes, bits);
}

/// source(lane, first) gives the lane to read from; `first` begins the caller's group of `width`.
template <class T, class Source>
T shuffle(u32 lanes, T value, int width, const Source& source) {
  const Meetings::Exchange met = exchange(lanes, value);
  const int lane = static_cast<int>(met.lane);
  const int from = source(lane, lane & -width) & 31;
  if ((met.lanes >> from & 1U) != 0) std::memcpy(&value, &met.values[from], sizeof value);
  return value;
}

/// The lanes that took part and brought `bits`.
inline u32 lanes_with(const Meetings::Exchange& met, u64 bits) {
  u32 found = 0;
  for_each_lane(met.lanes, [&](u32 lane) { found |= met.values[lane] == bits ? 1U << lane : 0; });
  return found;
}

}  // namespace dvrprof::detail

inline void __syncthreads() { dvrprof::detail::meetings().meet_block(false); }
inline int __syncthreads_count(int vote) {
  return static_cast<int>(dvrprof::detail::meetings().meet_block(vote != 0).yes);
}
inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0 ? 1 : 0; }
inline int __syncthreads_and(int vote) {
  const auto count = dvrprof::detail::meetings().meet_block(vote != 0);
  return count.yes == count.threads ? 1 : 0;
}

inline void __syncwarp(unsigned lanes = 0xffffffffU) { dvrprof::detail::exchange(lanes, 0); }
inline unsigned __activemask(unsigned line = __builtin_LINE()) {
  return dvrprof::detail::meetings().meet_active(line);
}

inline unsigned __ballot_sync(unsigned lanes, int vote) {
  using namespace dvrprof::detail;
  return lanes_with(meetings().meet_warp(lanes, vote != 0 ? 1 : 0), 1);
}
inline int __any_sync(unsigned lanes, int vote) { return __ballot_sync(lanes, vote) != 0 ? 1 : 0; }
inline int __all_sync(unsigned lanes, int vote) { return 1 - __any_sync(lanes, vote == 0 ? 1 : 0); }

template <class T>
unsigned __match_any_sync(unsigned lanes, T value) {
  const auto met = dvrprof::detail::exchange(lanes, value);
  return dvrprof::detail::lanes_with(met, met.values[met.lane]);
}
template <class T>
unsigned __match_all_sync(unsigned lanes, T value, int* all_equal) {
  const auto met = dvrprof::detail::exchange(lanes, value);
  *all_equal = dvrprof::detail::lanes_with(met, met.values[met.lane]) == met.lanes ? 1 : 0;
  return *all_equal != 0 ? lanes : 0;
}

template <class T>
T __shfl_sync(unsigned lanes, T value, int from, int width = warpSize) {
  return dvrprof::detail::shuffle(lanes, value, width,
                                  [=](int, int first) { return first + (from & (width - 1)); });
}
template <class T>
T __shfl_up_sync(unsigned lanes, T value, unsigned delta, int width = warpSize) {
  return dvrprof::detail::shuffle(lanes, value, width, [=](int lane, int first) {
    const int from = lane - static_cast<int>(delta & 31);
    return from >= first ? from : lane;
  });
}
template <class T>
T __shfl_down_sync(unsigned lanes, T value, unsigned delta, int width = warpSize) {
  return dvrprof::detail::shuffle(lanes, value, width, [=](int lane, int first) {
    const int from = lane + static_cast<int>(delta & 31);
    return from < first + width ? from : lane;
  });
}
template <class T>
T __shfl_xor_sync(unsigned lanes, T value, int flip, int width = warpSize) {
  return dvrprof::detail::shuffle(lanes, value, width, [=](int lane, int first) {
    const int from = lane ^ (flip & 31);
    return from < first + width ? from : lane;
  });
}
