// Streams of records held by the host: in memory up to a budget, then on disk.
#pragma once

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <new>
#include <string>
#include <vector>

#include "dvrprof/options.hpp"
#include "dvrprof/trace/record.hpp"
#include "dvrprof/trace/spill_file.hpp"

namespace dvrprof::detail {

/// Consecutive records of one stream.
struct Page {
  std::vector<Record> records;  ///< Empty if the page is on disk.
  u64 offset = 0;               ///< In the spill file.
  u32 size = 0;
  u32 requests = 0;
};

struct HostStream {
  std::vector<Page> pages;
  u64 requests = 0;
  bool cut = false;  ///< A page was lost. Later ones are dropped too, so that no stream has a gap.
};

class HostTrace {
 public:
  /// Writers gather about this many records before they append. It is also what a reader of a
  /// spilled stream buffers, and thousands of streams are read at once.
  static constexpr std::size_t page_records = 1024;

  explicit HostTrace(const Options& options)
      : spill_(options.spill_directory, options.spill_bytes),
        memory_budget_(options.memory_bytes) {}

  /// Adds records to a warp's stream, or counts them as lost if there is no room. Threads may
  /// append at once, each to streams of its own.
  void append(WarpKey key, const std::vector<Record>& records) {
    if (records.empty()) return;
    HostStream& to = stream(key);
    try {
      if (!to.cut) {
        to.pages.push_back(store(records.data(), records.size()));
        to.requests += to.pages.back().requests;
        return;
      }
    } catch (const Error& error) {
      note_loss(error.what());
    } catch (const std::bad_alloc&) {
      note_loss("the host ran out of memory; lower Options::memory_bytes");
    }
    to.cut = true;
    lost_ += records.size();
  }

  /// Makes a page that belongs to no stream yet. Throws if there is no room.
  Page store(const Record* records, std::size_t count) {
    Page page;
    page.size = static_cast<u32>(count);
    for (std::size_t i = 0; i < count; ++i) page.requests += records[i].starts_request() ? 1 : 0;
    const std::size_t bytes = count * sizeof(Record);
    if (offered_bytes_.fetch_add(bytes) + bytes <= memory_budget_) {
      page.records.assign(records, records + count);
    } else {
      page.offset = spill_.append(records, bytes);
    }
    return page;
  }

  /// Puts pages from store() before whatever the stream holds.
  void prepend(WarpKey key, std::vector<Page> pages) {
    HostStream& to = stream(key);
    for (const Page& page : pages) to.requests += page.requests;
    to.pages.insert(to.pages.begin(), std::make_move_iterator(pages.begin()),
                    std::make_move_iterator(pages.end()));
  }

  /// The page's records: its own, or read from disk into `buffer`.
  const Record* load(const Page& page, std::vector<Record>& buffer) const {
    if (!page.records.empty()) return page.records.data();
    buffer.resize(page.size);
    spill_.read(buffer.data(), page.size * sizeof(Record), page.offset);
    return buffer.data();
  }

  // These are for use once recording has ended.
  const std::map<u64, HostStream>& streams() const { return streams_; }
  u64 spilled_bytes() const { return spill_.size(); }
  u64 lost_records() const { return lost_; }
  const std::string& cause_of_loss() const { return cause_of_loss_; }

 private:
  HostStream& stream(WarpKey key) {
    const std::lock_guard<std::mutex> lock(mutex_);
    return streams_[key.bits];
  }

  void note_loss(const char* cause) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (cause_of_loss_.empty()) cause_of_loss_ = cause;
  }

  std::map<u64, HostStream> streams_;
  SpillFile spill_;
  u64 memory_budget_;
  std::atomic<u64> offered_bytes_{0};
  std::atomic<u64> lost_{0};
  std::string cause_of_loss_;
  std::mutex mutex_;
};

/// Reads one stream from front to back.
class StreamReader {
 public:
  StreamReader(const HostTrace& trace, const HostStream& stream)
      : trace_(&trace), stream_(&stream) {}

  /// Appends the next `requests` requests to `out`, with the events before and after them.
  void read(u64 requests, std::vector<Record>& out) {
    for (;;) {
      if (next_ == end_) {
        if (page_ == stream_->pages.size()) return;
        const Page& page = stream_->pages[page_++];
        next_ = trace_->load(page, buffer_);
        end_ = next_ + page.size;
        unread_requests_ = page.requests;
      }
      if (unread_requests_ > requests) break;
      requests -= unread_requests_;
      out.insert(out.end(), std::exchange(next_, end_), end_);
    }
    unread_requests_ -= requests;
    const Record* stop = next_;
    for (; requests != 0 || !stop->starts_request(); ++stop) {
      requests -= stop->starts_request() ? 1 : 0;
    }
    out.insert(out.end(), std::exchange(next_, stop), stop);
  }

 private:
  const HostTrace* trace_;
  const HostStream* stream_;
  std::size_t page_ = 0;
  const Record* next_ = nullptr;
  const Record* end_ = nullptr;
  u64 unread_requests_ = 0;  // in [next_, end_)
  std::vector<Record> buffer_;
};

}  // namespace dvrprof::detail
