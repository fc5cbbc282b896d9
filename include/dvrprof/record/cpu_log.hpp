// The logs that the CPU back end's hooks write, and the sites that they name.
#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "dvrprof/error.hpp"
#include "dvrprof/record/cpu_hook.hpp"

namespace dvrprof::detail {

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

  u32 enrol(CpuSite& site, Kind kind, u32 width, u32 parts) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (site.id != 0) return site.id;
    const auto id = static_cast<u32>(entries_.size());
    if (id + 1 > max_sites) {
      throw Error("dvrprof: more than " + std::to_string(max_sites) + " hooks have run; use fewer");
    }
    entries_.push_back({site.file, site.line, site.text, kind, width, parts});
    if (kind == Kind::enter_scope) {
      entries_.push_back({site.file, site.line, site.text, Kind::leave_scope, 0, 1});
    }
    __atomic_store_n(&site.id, id, __ATOMIC_RELAXED);
    return id;
  }

  const Entry& operator[](u32 id) {
    const std::lock_guard<std::mutex> lock(mutex_);
    return entries_[id];
  }

  u32 size() {
    const std::lock_guard<std::mutex> lock(mutex_);
    return static_cast<u32>(entries_.size());
  }

 private:
  /// Entries never move, so references to them stay valid.
  CpuSiteTable() : entries_(1) { entries_.reserve(max_sites + 1); }

  std::mutex mutex_;
  std::vector<Entry> entries_;
};

struct LaneLog final : HookLog {
  static constexpr u32 site_of(u64 entry) { return static_cast<u16>(entry); }

  /// Large logs all begin at the start of a page. Each lane skips another number of entries, or
  /// the 32 that are merged side by side would compete for one set of the processor's cache.
  explicit LaneLog(u32 lane) : begin(std::size_t{lane} * 16), end(begin), entries(begin + 16) {}

  /// Until close(), the calling thread's hooks write here.
  void open() { log_cursor = {entries.data() + end, &entries.back(), this}; }

  void close() {
    end = static_cast<std::size_t>(log_cursor.next - entries.data());
    log_cursor = {};
  }

  void grow() override {
    end = static_cast<std::size_t>(log_cursor.next - entries.data());
    entries.resize(entries.size() * 2);
    open();
  }

  u32 enrol(CpuSite& site, Kind kind, u32 width, u32 parts) override {
    return CpuSiteTable::instance().enrol(site, kind, width, parts);
  }

  std::size_t begin, end;
  std::vector<u64> entries;  ///< Always has room for an end mark.
  u32 context = 0;           ///< The merger's name for the scopes that the lane was in at `begin`.
};

}  // namespace dvrprof::detail
