// The host calls. They may come from any thread, and they throw dvrprof::Error.
#pragma once

#include <cstddef>
#include <string>

#include "dvrprof/options.hpp"
#include "dvrprof/report.hpp"

#ifndef DVRPROF_DISABLE
#include "dvrprof/session/session.hpp"
#endif

namespace dvrprof {

#ifndef DVRPROF_DISABLE
inline namespace DVRPROF_DETAIL_MODE {

/// Names a range of addresses; one allocation may hold several. Tags last from frame to frame, and
/// report() uses them as they are then. Using a name again moves its tag. An overlap is refused.
inline void tag(const std::string& name, const volatile void* pointer, std::size_t bytes) {
  detail::Session::instance().tag({name, reinterpret_cast<detail::u64>(pointer), bytes});
}

/// Removes the tag of that name, if there is one.
inline void untag(const std::string& name) { detail::Session::instance().untag(name); }

/// Waits for all work on the device, then turns the hooks on.
inline void begin_frame(long long width, long long height, const Options& options = {}) {
  detail::Session::instance().begin_frame(width, height, options);
}

/// Waits for all work on the device, turns the hooks off and simulates the caches.
inline Report report() { return detail::Session::instance().report(); }

}  // namespace DVRPROF_DETAIL_MODE
#else
inline namespace disabled {

inline void tag(const std::string& /*name*/, const volatile void* /*pointer*/,
                std::size_t /*bytes*/) {}
inline void untag(const std::string& /*name*/) {}
inline void begin_frame(long long /*width*/, long long /*height*/,
                        const Options& /*options*/ = {}) {}
inline Report report() { return {}; }

}  // namespace disabled
#endif

}  // namespace dvrprof
