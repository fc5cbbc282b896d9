// The hooks on the CPU back end: each lane logs where it has been, and cpu_merge.hpp later joins
// the logs of a warp into requests. Every kernel's file includes this, so it has only the quick
// path.
#pragma once

#include "dvrprof/trace/record.hpp"

namespace dvrprof::detail {

/// One for each hook in the source, and for each instantiation of a template that holds it.
struct CpuSite {
  const char* file;
  u32 line;
  const char* text;
  u32 id = 0;  ///< Given on first use, atomically. Leaving a scope is id + 1.
};

/// What a hook seldom needs of its lane's log.
/// An entry is a payload (an address of up to 48 bits, or a pixel) above a site id of 16.
class HookLog {
 public:
  static constexpr u32 site_bits = 16;

  /// Makes room at log_cursor.
  virtual void grow() = 0;
  /// Returns the site's id.
  virtual u32 enrol(CpuSite& site, Kind kind, u32 width, u32 parts) = 0;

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

template <Kind kind, u32 width = 0, u32 parts = 1>
__attribute__((always_inline)) inline void hook(CpuSite* site, u64 payload) {
  LogCursor& cursor = log_cursor;
  if (cursor.next == cursor.end) {
    if (cursor.next == nullptr) return;
    grow_log();
  }
  u32 id = __atomic_load_n(&site->id, __ATOMIC_RELAXED);
  if (id == 0) id = enrol_site(*site, kind, width, parts);
  *cursor.next++ = payload << HookLog::site_bits | (kind == Kind::leave_scope ? id + 1 : id);
}

}  // namespace dvrprof::detail
