// The hooks on the CPU back end: each lane logs where it has been, and record/host/merge.hpp later
// joins the logs of a warp into requests. Every kernel's file includes this, so it has only the
// quick path.
#pragma once

#include "dvrprof/detail/sampler.hpp"
#include "dvrprof/record/source_line.hpp"
#include "dvrprof/trace/binding.hpp"
#include "dvrprof/trace/record.hpp"

#define DVRPROF_DETAIL_SITE(letter, text)                             \
  [] {                                                                \
    static ::dvrprof::detail::CpuSite site{__FILE__, __LINE__, text}; \
    return &site;                                                     \
  }()

namespace dvrprof::detail {

/// One for each hook in the source, and for each instantiation of a template that holds it.
struct CpuSite {
  const char* file;
  u32 line;
  const char* text;
  u32 id = 0;  ///< Given on first use, atomically. Leaving a scope is id + 1.
};

/// The rarely used operations on a lane's log. They are virtual to keep this header light.
///
/// An entry of the log is a 64-bit word: the site id in its low 16 bits, and the payload in the
/// rest. For a texture fetch or a range, the payload is the index of its Footprint.
class HookLog {
 public:
  static constexpr u32 site_bits = 16;

  /// Makes room at log_cursor.
  virtual void grow() = 0;
  /// Returns the site's id.
  virtual u32 enrol(CpuSite& site, Kind kind, u32 width, u32 parts) = 0;
  /// A site that lasts as long as the process.
  virtual CpuSite* site_at(SourceLine source, Kind kind, u32 width, u32 parts) = 0;

  // Each returns a payload.
  virtual u64 range(u64 address, u64 bytes) = 0;
  virtual u64 fetch(u64 texture, const TexturePoint& point) = 0;
  virtual u64 pixel_at(long long index) = 0;
  virtual u64 tile(const Rectangle& rectangle) = 0;

 protected:
  ~HookLog() = default;
};

/// The write position in the running lane's log. All null while nothing is being recorded.
struct LogCursor {
  u64* next;
  u64* end;
  HookLog* log;
};

DVRPROF_DETAIL_SHARED inline thread_local LogCursor log_cursor{};

__attribute__((noinline, cold)) inline void grow_log() { log_cursor.log->grow(); }

__attribute__((noinline, cold)) inline u32 enrol_site(CpuSite& site, Kind kind, u32 width,
                                                      u32 parts) {
  return log_cursor.log->enrol(site, kind, width, parts);
}

inline namespace DVRPROF_DETAIL_MODE {

using Site = CpuSite*;

template <Kind kind, u32 width = 0, u32 parts = 1>
__attribute__((always_inline)) inline void hook(Site site, u64 payload) {
  LogCursor& cursor = log_cursor;
  if (cursor.next == cursor.end) {
    if (cursor.next == nullptr) return;
    grow_log();
  }
  u32 id = __atomic_load_n(&site->id, __ATOMIC_RELAXED);
  if (id == 0) id = enrol_site(*site, kind, width, parts);
  *cursor.next++ = payload << HookLog::site_bits | (kind == Kind::leave_scope ? id + 1 : id);
}

template <Kind kind, u32 width, u32 parts>
void hook(SourceLine source, u64 payload) {
  if (HookLog* const log = log_cursor.log)
    hook<kind, width, parts>(log->site_at(source, kind, width, parts), payload);
}

template <Kind kind>
void hook_range(Site site, u64 address, u64 bytes) {
  if (HookLog* const log = log_cursor.log) hook<kind>(site, log->range(address, bytes));
}

inline void hook_fetch(Site site, u64 texture, const TexturePoint& point) {
  if (HookLog* const log = log_cursor.log) hook<Kind::texture>(site, log->fetch(texture, point));
}

inline void hook_index(Site site, long long index) {
  if (HookLog* const log = log_cursor.log) hook<Kind::pixel>(site, log->pixel_at(index));
}

inline void hook_tile(Site site, const Rectangle& rectangle) {
  if (HookLog* const log = log_cursor.log) hook<Kind::pixel>(site, log->tile(rectangle));
}

inline void hook_pass(Site site) { hook<Kind::pass>(site, 0); }

}  // namespace DVRPROF_DETAIL_MODE
}  // namespace dvrprof::detail
