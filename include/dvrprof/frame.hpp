// The host calls; docs/library.md describes each. They may come from any thread, and they throw
// dvrprof::Error.
//
// Each file that calls begin_frame or report compiles the profiler. To do that only once, define
// DVRPROF_EXTERN for all files, and DVRPROF_IMPLEMENTATION as well for one that includes
// dvrprof.hpp.
#pragma once

#include "dvrprof/detail/hide_macros.inc"

#include <cstddef>
#include <functional>
#include <string>
#include <type_traits>

#include "dvrprof/options.hpp"
#include "dvrprof/report.hpp"
#include "dvrprof/session/trigger.hpp"

#if DVRPROF_DETAIL_CUDA
#include "dvrprof/record/cuda/graphs.hpp"
#endif

#if defined(DVRPROF_DISABLE) || !DVRPROF_DETAIL_DEFINES
#define DVRPROF_DETAIL_PROFILER 0
#else
#define DVRPROF_DETAIL_PROFILER 1
#include "dvrprof/session/session.hpp"
#endif

namespace dvrprof {
#ifdef DVRPROF_DISABLE
inline namespace disabled {
#else
inline namespace DVRPROF_DETAIL_MODE {
#endif

/// Names a range of addresses; one allocation may hold several. Using a name again moves its tag.
DVRPROF_DETAIL_CALL void tag(const std::string& name, const volatile void* pointer,
                             std::size_t bytes);

/// Names the texels of a cudaTextureObject_t, and tells the hooks how it samples them.
DVRPROF_DETAIL_CALL void tag_texture(const std::string& name, unsigned long long texture);

/// Removes the tag of that name, if there is one.
DVRPROF_DETAIL_CALL void untag(const std::string& name);

/// Waits for all work on the device, then turns the hooks on.
DVRPROF_DETAIL_CALL void begin_frame(long long width, long long height,
                                     const Options& options = {});

/// Waits for all work on the device, turns the hooks off and simulates the caches.
DVRPROF_DETAIL_CALL Report report();

/// Calls render() a few times to time it on the GPU, and once more to record it, so it must draw
/// the same frame each time. The CPU back end measures nothing, and calls it once.
DVRPROF_DETAIL_CALL Report profile(long long width, long long height,
                                   const std::function<void()>& render,
                                   const Options& options = {});

/// Tags the current storage of anything with data() and size(), such as a thrust::device_vector.
/// Call it again if the container reallocates. An empty container removes the tag.
template <class Container>
void tag(const std::string& name, const Container& container) {
  const auto* const first = [](auto data) {
    if constexpr (std::is_class_v<decltype(data)>) {
      return data.get();
    } else {
      return data;
    }
  }(container.data());
  if (container.size() == 0) {  // NOLINT(readability-container-size-empty): it may have no empty()
    untag(name);
  } else {
    tag(name, first, container.size() * sizeof *first);
  }
}

/// Makes the next begin_frame_if_armed begin a frame. A signal handler may call it.
inline void arm() noexcept { detail::Trigger::arm(); }

/// Call it before every frame, and call report() after the frame if it returned true. It profiles
/// the first frame after arm(), and frame number DVRPROF_FRAME (an environment variable, from 1).
inline bool begin_frame_if_armed([[maybe_unused]] long long width,
                                 [[maybe_unused]] long long height,
                                 [[maybe_unused]] const Options& options = {}) {
#ifndef DVRPROF_DISABLE
  if (detail::Trigger::fires()) {
    begin_frame(width, height, options);
    return true;
  }
#endif
  return false;
}

#ifdef DVRPROF_DISABLE

inline void tag(const std::string& /*name*/, const volatile void* /*pointer*/,
                std::size_t /*bytes*/) {}
inline void tag_texture(const std::string& /*name*/, unsigned long long /*texture*/) {}
inline void untag(const std::string& /*name*/) {}
inline void begin_frame(long long /*width*/, long long /*height*/, const Options& /*options*/) {}
inline Report report() { return {}; }
inline Report profile(long long /*width*/, long long /*height*/,
                      const std::function<void()>& render, const Options& /*options*/) {
  render();
  return {};
}

#elif DVRPROF_DETAIL_PROFILER

// NOLINTBEGIN(misc-definitions-in-headers): they are inline, or in one file only
DVRPROF_DETAIL_CALL void tag(const std::string& name, const volatile void* pointer,
                             std::size_t bytes) {
  detail::Session::instance().tag({name, reinterpret_cast<detail::u64>(pointer), bytes});
}
DVRPROF_DETAIL_CALL void tag_texture(const std::string& name, unsigned long long texture) {
  detail::Session::instance().tag_texture(name, texture);
}
DVRPROF_DETAIL_CALL void untag(const std::string& name) { detail::Session::instance().untag(name); }
DVRPROF_DETAIL_CALL void begin_frame(long long width, long long height, const Options& options) {
  detail::Session::instance().begin_frame(width, height, options);
}
DVRPROF_DETAIL_CALL Report report() { return detail::Session::instance().report(); }
DVRPROF_DETAIL_CALL Report profile(long long width, long long height,
                                   const std::function<void()>& render, const Options& options) {
  return detail::Session::instance().profile(width, height, render, options);
}
// NOLINTEND(misc-definitions-in-headers)

#endif

}  // namespace DVRPROF_DETAIL_MODE
}  // namespace dvrprof

#include "dvrprof/detail/restore_macros.inc"
