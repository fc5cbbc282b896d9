// A kernel launch that works on both back ends.
#pragma once

#include "dvrprof/detail/hide_macros.inc"

#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "dvrprof/error.hpp"
#include "dvrprof/model/gpu.hpp"

#if DVRPROF_DETAIL_CUDA
#include "dvrprof/detail/cuda_memory.hpp"
#include "dvrprof/detail/cuda_queries.hpp"
#include "dvrprof/detail/run_link.hpp"
#include "dvrprof/record/cuda/passes.hpp"
#else
#include "dvrprof/cpu/cuda.hpp"
#include "dvrprof/record/host/capture.hpp"
#endif

namespace dvrprof {
namespace detail {

__attribute__((cold)) inline Error too_many_registers(u32 registers, u32 threads) {
  return Error(
      "dvrprof: cannot launch blocks of " + std::to_string(threads) + " threads: the kernel has " +
      std::to_string(registers) + " registers a thread, so at most " +
      std::to_string(warps_in_registers(registers) * warp_size) + " fit. " + register_advice);
}

/// A template only because each back end has a dim3 of its own.
template <class Size>
__attribute__((cold)) Error impossible_launch(Size grid, Size block) {
  const auto text = [](Size size) {
    return std::to_string(size.x) + 'x' + std::to_string(size.y) + 'x' + std::to_string(size.z);
  };
  return Error("dvrprof: cannot launch " + text(grid) + " blocks of " + text(block) +
               " threads; no size may be 0, a block has at most 1024 threads (64 in z), and a "
               "grid at most 65535 blocks in y and z");
}

}  // namespace detail

inline namespace DVRPROF_DETAIL_MODE {

/// What goes between <<< and >>>, and what the report should know of the launch.
struct LaunchConfig {
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
  std::string pass{};  ///< The report adds up the launches that have the same.
  /// Of the kernel *without* hooks, for the modelled occupancy. 0: as in the frame's Options.
  unsigned registers_per_thread = 0;
};

/// A kernel's registers on the current GPU. Ask it of a copy that was compiled with
/// DVRPROF_DISABLE. The CPU back end cannot know, and returns 0.
template <class... Parameters>
static unsigned registers_of([[maybe_unused]] void (*kernel)(Parameters...)) {
#if DVRPROF_DETAIL_CUDA
  cudaFuncAttributes attributes{};
  detail::check_cuda(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(kernel)),
                     "query the kernel");
  return static_cast<unsigned>(attributes.numRegs);
#else
  return 0;
#endif
}

/// Like kernel<<<...>>>(arguments...), but it throws if the launch fails. On a GPU it returns at
/// once. On the CPU it returns when the kernel has ended.
///
/// It is static because each shared library may have a CUDA runtime of its own, which knows only
/// that library's kernels.
template <class... Parameters, class... Arguments>
static void launch(void (*kernel)(Parameters...), const LaunchConfig& config,
                   Arguments&&... arguments) {
  static_assert(sizeof...(Parameters) == sizeof...(Arguments),
                "dvrprof::launch needs one argument for each parameter of the kernel");
  const dim3 grid = config.grid;
  const dim3 block = config.block;
  const auto within = [](dim3 size, dim3 most) {
    return size.x - 1 < most.x && size.y - 1 < most.y && size.z - 1 < most.z;
  };
  if (!within(grid, {0x7fffffff, 65535, 65535}) || !within(block, {1024, 1024, 64}) ||
      block.x * block.y * block.z > 1024) {
    throw detail::impossible_launch(grid, block);
  }
  if (config.registers_per_thread > 255)
    throw Error("dvrprof: LaunchConfig::registers_per_thread must be at most 255");

  detail::LaunchLabel label{config.pass, config.registers_per_thread};
  std::tuple<std::remove_cv_t<Parameters>...> values(std::forward<Arguments>(arguments)...);
#if DVRPROF_DETAIL_CUDA
  if (cudaFuncAttributes attributes{};
      detail::LaunchGate::instance().may_record(config.stream) &&
      cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(kernel)) == cudaSuccess)
    label.preferred_carveout = detail::preferred_carveout_of(attributes);
  std::apply(
      [&](auto&... value) {
        void* pointers[] = {static_cast<void*>(std::addressof(value))..., nullptr};
        const auto start = [&] {
          if (const detail::RunLink* run = detail::run_link())
            run->name_next_launch(label.pass.c_str());
          return cudaLaunchKernel(reinterpret_cast<const void*>(kernel), grid, block, pointers,
                                  config.shared_bytes, config.stream);
        };
        const cudaError_t status = detail::LaunchGate::instance().pass(label, config.stream, start);
        if (status == cudaErrorLaunchOutOfResources) {
          cudaGetLastError();
          throw detail::too_many_registers(registers_of(kernel), block.x * block.y * block.z);
        }
        detail::check_cuda(status, "launch the kernel");
      },
      values);
#else
  detail::CpuCapture::run({[&] { std::apply(kernel, std::as_const(values)); },
                           reinterpret_cast<detail::u64>(kernel), grid, block, config.shared_bytes,
                           label});
#endif
}

template <class... Parameters, class... Arguments>
static void launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, Arguments&&... arguments) {
  dvrprof::launch(kernel, LaunchConfig{grid, block}, std::forward<Arguments>(arguments)...);
}

}  // namespace DVRPROF_DETAIL_MODE
}  // namespace dvrprof

#include "dvrprof/detail/restore_macros.inc"
