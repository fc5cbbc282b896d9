// The GPU simulator's launches, memory and sums, and its only two uses of CUB: each further
// instantiation would cost every user seconds of compile time.
#pragma once

#include <algorithm>
#include <cstring>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <vector>

#include "dvrprof/detail/cuda_memory.hpp"

#define DVRPROF_DETAIL_DEVICE [[maybe_unused]] static __device__ __forceinline__

namespace dvrprof::detail::gpu_sim {

constexpr u32 block_threads = 128;

DVRPROF_DETAIL_DEVICE u64 thread_index() { return u64{blockIdx.x} * block_threads + threadIdx.x; }
/// The warp's index in the grid. The whole warp must call it. The shuffle proves to the compiler
/// that all lanes have one value, so that branches on it, or on what is loaded through it, need no
/// code for divergence.
DVRPROF_DETAIL_DEVICE u32 warp_index() {
  return __shfl_sync(all_lanes, static_cast<u32>(thread_index() / warp_size), 0);
}
DVRPROF_DETAIL_DEVICE u32 lane_index() { return threadIdx.x % warp_size; }
DVRPROF_DETAIL_DEVICE u32 lanes_below() { return (1U << lane_index()) - 1; }
DVRPROF_DETAIL_DEVICE u32 lanes_up_to_own() { return (2U << lane_index()) - 1; }
DVRPROF_DETAIL_DEVICE bool has_own_lane(u32 lanes) { return (lanes >> lane_index() & 1) != 0; }
/// For an empty mask, lowest_lane() and highest_lane() return ~0: lane 31 to from_lane().
DVRPROF_DETAIL_DEVICE u32 lowest_lane(u32 lanes) { return __ffs(static_cast<int>(lanes)) - 1; }
DVRPROF_DETAIL_DEVICE u32 highest_lane(u32 lanes) { return 31 - __clz(static_cast<int>(lanes)); }
DVRPROF_DETAIL_DEVICE u32 ballot(bool condition) { return __ballot_sync(all_lanes, condition); }

/// Returns the value that lane `from` has. The whole warp must call it.
template <class T>
static __device__ __forceinline__ T from_lane(const T& value, u32 from) {
  u32 words[sizeof(T) / 4];
  static_assert(sizeof words == sizeof(T));
  memcpy(words, &value, sizeof words);
  for (u32& word : words) word = __shfl_sync(all_lanes, word, static_cast<int>(from));
  T result;
  memcpy(&result, words, sizeof words);
  return result;
}

/// Returns the sum over all lanes. The whole warp must call it.
template <class T>
static __device__ __forceinline__ T warp_sum(T value) {
  for (u32 distance = 1; distance != warp_size; distance *= 2)
    value += __shfl_xor_sync(all_lanes, value, static_cast<int>(distance));
  return value;
}

/// An atomic add(field, amount), for totals that several threads write. It skips zeros.
struct AtomicAdd {
  __device__ void operator()(u64& field, u64 amount) const {
    if (amount != 0) atomicAdd(&field, amount);
  }
};

/// An add(field, amount) for totals whose global atomics would queue up in L2. A block sums its
/// amounts in a hash table in shared memory, by the total's address, and adds each sum once.
template <u32 slots>
class BlockSums {
 public:
  /// Calls work(add), and then moves the sums to their totals. The whole block must call it.
  template <class Work>
  __device__ __forceinline__ static void run(const Work& work) {
    __shared__ u64 addresses[slots];
    __shared__ u32 sums[slots];
    for (u32 i = threadIdx.x; i < slots; i += block_threads) addresses[i] = sums[i] = 0;
    __syncthreads();
    work(BlockSums(addresses, sums));
    __syncthreads();
    for (u32 i = threadIdx.x; i < slots; i += block_threads) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): atomicCAS takes no pointers
      if (sums[i] != 0) atomicAdd(reinterpret_cast<u64*>(addresses[i]), u64{sums[i]});
    }
  }

  __device__ __forceinline__ void operator()(u64& field, u64 amount) const {
    if (amount == 0) return;
    const auto address = reinterpret_cast<u64>(&field);
    const auto low = static_cast<u32>(amount);
    const u32 first = static_cast<u32>(address) * 0x9e3779b1U / (0xffffffffU / slots + 1);
#pragma unroll 1
    for (u32 i = first; i != first + max_probes; ++i) {
      u64 held = *static_cast<volatile u64*>(&addresses_[i % slots]);
      if (held == 0) held = atomicCAS(&addresses_[i % slots], 0, address);
      if (held != 0 && held != address) continue;
      // The table takes the low 32 bits. The high ones and any carry go straight to the total.
      amount += (atomicAdd(&sums_[i % slots], low) > ~low ? u64{1} << 32 : 0) - low;
      break;
    }
    AtomicAdd{}(field, amount);
  }

 private:
  static constexpr u32 max_probes = 4;

  __device__ BlockSums(u64* addresses, u32* sums) : addresses_(addresses), sums_(sums) {}

  u64* addresses_;
  u32* sums_;
};

/// The number of items that each thread takes in for_each_item().
constexpr u32 thread_items = 16;

/// Calls visit(i, add) for the block's part of the items from 0 up to `count`. `add` is BlockSums.
template <u32 slots, class Visit>
static __device__ __forceinline__ void for_each_item(u32 count, const Visit& visit) {
  BlockSums<slots>::run([&](const auto& add) {
    const u32 first = blockIdx.x * (thread_items * block_threads);
    const u32 end = ::min(count, first + thread_items * block_threads);
    for (u32 i = first + threadIdx.x; i < end; i += block_threads) visit(i, add);
  });
}

/// Launches at least `threads` threads, in whole blocks.
template <class... Parameters, class... Arguments>
static void run_kernel_in(cudaStream_t stream, void (*kernel)(Parameters...), u64 threads,
                          Arguments... arguments) {
  if (threads == 0) return;
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<u32>(divide_up(threads, block_threads)));
  config.blockDim = dim3(block_threads);
  config.stream = stream;
  check_cuda(cudaLaunchKernelEx(&config, kernel, arguments...), "launch the simulator");
}

template <class... Arguments>
static void run_kernel(Arguments... arguments) {
  run_kernel_in(nullptr, arguments...);
}

/// A stream for kernels that are bound by their longest warp, and so leave most of the GPU to the
/// default stream's kernels. It has the higher priority, so that its warps start first.
class SideStream {
 public:
  SideStream() {
    check_cuda(cudaStreamCreateWithPriority(&stream_, cudaStreamNonBlocking, -1),
               "create a stream");
    check_cuda(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "create an event");
  }
  SideStream(const SideStream&) = delete;
  SideStream& operator=(const SideStream&) = delete;
  ~SideStream() {
    cudaEventDestroy(event_);
    cudaStreamDestroy(stream_);
  }

  /// Returns the stream, which first waits for all earlier work of the default stream.
  cudaStream_t fork() const { return order(nullptr, stream_); }
  /// Makes the default stream wait for this one.
  void join() const { order(stream_, nullptr); }

 private:
  cudaStream_t order(cudaStream_t first, cudaStream_t second) const {
    check_cuda(cudaEventRecord(event_, first), "record an event");
    check_cuda(cudaStreamWaitEvent(second, event_, 0), "wait for an event");
    return second;
  }

  cudaStream_t stream_ = nullptr;
  cudaEvent_t event_ = nullptr;
};

/// Device memory that is handed out like a stack, since each cudaMalloc and cudaFree takes about as
/// long as a kernel does.
class Workspace {
 public:
  /// Frees, in its destructor, everything taken from the Workspace since its construction.
  class Scope {
   public:
    explicit Scope(Workspace& space) : space_(space), block_(space.block_), used_(space.used_) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { space_.block_ = block_, space_.used_ = used_; }

   private:
    Workspace& space_;
    std::size_t block_, used_;
  };

  /// Frees everything taken, and reserves `bytes` in one device allocation.
  void clear(std::size_t bytes) {
    if (!blocks_.empty() && blocks_[0].bytes < bytes) blocks_.clear();
    block_ = used_ = 0;
    take<char>(bytes);
    used_ = 0;
  }

  /// Returns an uninitialised device array of `count` elements.
  template <class T>
  T* take(std::size_t count) {
    const std::size_t bytes = divide_up(count * sizeof(T), 256) * 256;
    if (used_ != 0 && used_ + bytes > blocks_[block_].bytes) ++block_, used_ = 0;
    if (block_ == blocks_.size()) blocks_.emplace_back();
    Block& block = blocks_[block_];
    if (bytes > block.bytes) {
      block = {{}, std::max<std::size_t>(bytes + bytes / 16, 1 << 20)};
      block.memory.reserve(block.bytes);
    }
    used_ += bytes;
    return reinterpret_cast<T*>(block.memory.data() + (used_ - bytes));
  }

  template <class T>
  T* zeroed(std::size_t count) {
    return clear_on_device(take<T>(count), count);
  }

  template <class T>
  T* upload(const std::vector<T>& values) {
    return copy_to_device(take<T>(values.size()), values);
  }

  /// Keys, each with a value.
  struct Pairs {
    u32 count;
    u32 *keys, *values;
  };

  Pairs take_pairs(u32 count) { return {count, take<u32>(count), take<u32>(count)}; }

  /// Returns a copy that is sorted stably. No key may exceed `largest`.
  Pairs sort(const Pairs& pairs, u64 largest) {
    const Pairs sorted = take_pairs(pairs.count);
    with_scratch([&](void* scratch, std::size_t& bytes) {
      return cub::DeviceRadixSort::SortPairs(scratch, bytes, pairs.keys, sorted.keys, pairs.values,
                                             sorted.values, pairs.count, 0,
                                             static_cast<int>(bit_width(largest | 1)));
    });
    return sorted;
  }

  /// Turns `count` sizes into count + 1 offsets, in place, and returns the last: their sum.
  u32 sizes_to_offsets(u32* sizes, u32 count) {
    clear_on_device(sizes + count, 1);
    with_scratch([&](void* scratch, std::size_t& bytes) {
      return cub::DeviceScan::ExclusiveSum(scratch, bytes, sizes, sizes, count + 1);
    });
    return download(sizes + count, 1)[0];
  }

 private:
  struct Block {
    DeviceArray<char> memory;
    std::size_t bytes = 0;
  };

  template <class Algorithm>
  void with_scratch(const Algorithm& algorithm) {
    const Scope scope(*this);
    std::size_t bytes = 0;
    check_cuda(algorithm(nullptr, bytes), "plan a CUB call");
    check_cuda(algorithm(take<char>(bytes), bytes), "run a CUB call");
  }

  std::vector<Block> blocks_;
  std::size_t block_ = 0, used_ = 0;  ///< The top of the stack: a block, and its bytes in use.
};

}  // namespace dvrprof::detail::gpu_sim
