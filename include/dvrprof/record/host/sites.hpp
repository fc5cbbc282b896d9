// The sites that the CPU back end's logs name.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "dvrprof/detail/error.hpp"
#include "dvrprof/record/host/hook.hpp"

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

  /// The one site for accesses of this shape on that line.
  CpuSite& site_at(SourceLine source, Kind kind, u32 width, u32 parts) {
    const std::lock_guard<std::mutex> lock(mutex_);
    auto& [key, site] = *by_line_.try_emplace({source.file, source.line, kind, width, parts}).first;
    if (site.file == nullptr) site = {std::get<0>(key).c_str(), source.line, ""};
    return site;
  }

  /// Numbers a site's calls as they appear.
  u32 number_of_call(u32 id, u64 call) {
    const std::lock_guard<std::mutex> lock(mutex_);
    std::map<u64, u32>& calls = calls_[id];
    return calls.try_emplace(call, static_cast<u32>(calls.size())).first->second;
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
  std::map<std::tuple<std::string, u32, Kind, u32, u32>, CpuSite> by_line_;
  std::map<u32, std::map<u64, u32>> calls_;
};

}  // namespace dvrprof::detail
