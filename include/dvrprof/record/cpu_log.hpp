// The hooks on the CPU back end: each lane logs where it has been, and cpu_merge.hpp later joins
// the logs of a warp into requests.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "dvrprof/detail/mutex.hpp"
#include "dvrprof/error.hpp"
#include "dvrprof/trace/record.hpp"

namespace dvrprof::detail {

/// One for each hook in the source, and for each instantiation of a template that holds it.
struct CpuSite {
  const char* file;
  u32 line;
  const char* text;
  std::atomic<u32> id{0};  ///< Given on first use. Leaving a scope is id + 1.
};

/// Ids last as long as the process. They depend on the timing of threads, so no result may.
class DVRPROF_DETAIL_SHARED CpuSiteTable {
 public:
  struct Entry {
    std::string file;
    u32 line;
    std::string text;
    Kind kind;
    u32 width, parts;
  };

  static CpuSiteTable& instance() {
    static CpuSiteTable table;
    return table;
  }

  __attribute__((noinline, cold)) u32 enrol(CpuSite& site, Kind kind, u32 width, u32 parts) {
    const Lock lock(mutex_);
    if (site.id != 0) return site.id;
    const auto id = static_cast<u32>(entries_.size());
    if (id + 1 > max_sites) {
      throw Error("dvrprof: more than " + std::to_string(max_sites) + " hooks have run; use fewer");
    }
    entries_.push_back({site.file, site.line, site.text, kind, width, parts});
    if (kind == Kind::enter_scope) {
      entries_.push_back({site.file, site.line, site.text, Kind::leave_scope, 0, 1});
    }
    return site.id = id;
  }

  const Entry& operator[](u32 id) {
    const Lock lock(mutex_);
    return entries_[id];
  }

  u32 size() {
    const Lock lock(mutex_);
    return static_cast<u32>(entries_.size());
  }

 private:
  /// Entries never move, so references to them stay valid.
  CpuSiteTable() : entries_(1) { entries_.reserve(max_sites + 1); }

  Mutex mutex_;
  std::vector<Entry> entries_;
};

/// An entry is a payload (an address of up to 48 bits, or a pixel) above a site id of 16.
struct LaneLog {
  static constexpr u32 site_bits = 16;
  static constexpr u32 site_of(u64 entry) { return static_cast<u16>(entry); }

  /// Large logs all begin at the start of a page. Each lane skips another number of entries, or
  /// the 32 that are merged side by side would compete for one set of the processor's cache.
  explicit LaneLog(u32 lane) : begin(std::size_t{lane} * 16), end(begin), entries(begin + 16) {}

  std::size_t begin, end;
  std::vector<u64> entries;  ///< Always has room for an end mark.
  u32 context = 0;           ///< The merger's name for the scopes that the lane was in at `begin`.
};

/// The write position in the running lane's log. All null while nothing is being recorded.
struct LogCursor {
  u64* next;
  u64* end;
  LaneLog* log;

  void open(LaneLog& lane) {
    *this = {lane.entries.data() + lane.end, &lane.entries.back(), &lane};
  }

  void close() {
    log->end = static_cast<std::size_t>(next - log->entries.data());
    *this = {};
  }

  __attribute__((noinline, cold)) void grow() {
    log->end = static_cast<std::size_t>(next - log->entries.data());
    log->entries.resize(log->entries.size() * 2);
    open(*log);
  }
};

DVRPROF_DETAIL_SHARED inline thread_local LogCursor log_cursor{};

template <Kind kind, u32 width = 0, u32 parts = 1>
__attribute__((always_inline)) inline void hook(CpuSite* site, u64 payload) {
  LogCursor& cursor = log_cursor;
  if (cursor.next == cursor.end) {
    if (cursor.next == nullptr) return;
    cursor.grow();
  }
  u32 id = site->id.load(std::memory_order_relaxed);
  if (id == 0) id = CpuSiteTable::instance().enrol(*site, kind, width, parts);
  *cursor.next++ = payload << LaneLog::site_bits | (kind == Kind::leave_scope ? id + 1 : id);
}

}  // namespace dvrprof::detail
