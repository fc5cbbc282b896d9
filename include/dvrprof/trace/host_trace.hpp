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
#include "dvrprof/trace/record_coder.hpp"
#include "dvrprof/trace/spill_file.hpp"

namespace dvrprof::detail {

/// Consecutive records of one stream, packed by a RecordCoder of their own.
struct Page {
  std::vector<u8> packed;  ///< Empty if the page is on disk.
  u64 offset = 0;          ///< In the spill file.
  u32 bytes = 0;
  u32 bursts = 0;
};

struct HostStream {
  std::vector<Page> pages;
  u64 bursts = 0;
  bool cut = false;  ///< A page was lost. Later ones are dropped too, so that no stream has a gap.
};

class HostTrace {
 public:
  /// Writers gather about this many records before they append. It is also what a reader of a
  /// spilled stream buffers, and thousands of streams are read at once.
  static constexpr std::size_t page_records = 2048;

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
        to.bursts += to.pages.back().bursts;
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
    thread_local std::vector<u8> scratch;
    scratch.resize(std::max(scratch.size(), (count + 1) * RecordCoder::max_bytes));
    RecordCoder coder;
    u8* end = scratch.data();
    u32 bursts = 0;
    for (std::size_t i = 0; i < count; ++i) {
      end = coder.pack(records[i], end);
      bursts += records[i].starts_burst() ? 1 : 0;
    }
    Page page{{}, 0, static_cast<u32>(end - scratch.data()), bursts};
    if (offered_bytes_.fetch_add(page.bytes) + page.bytes <= memory_budget_) {
      page.packed.assign(scratch.data(), end + RecordCoder::max_bytes);
    } else {
      page.offset = spill_.append(scratch.data(), page.bytes);
    }
    return page;
  }

  /// Puts pages from store() before whatever the stream holds.
  void prepend(WarpKey key, std::vector<Page> pages) {
    HostStream& to = stream(key);
    for (const Page& page : pages) to.bursts += page.bursts;
    to.pages.insert(to.pages.begin(), std::make_move_iterator(pages.begin()),
                    std::make_move_iterator(pages.end()));
  }

  /// The page's bytes: its own, or read from disk into `buffer`.
  const u8* load(const Page& page, std::vector<u8>& buffer) const {
    if (!page.packed.empty()) return page.packed.data();
    buffer.resize(page.bytes + RecordCoder::max_bytes);
    spill_.read(buffer.data(), page.bytes, page.offset);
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

/// Gathers one warp's records into pages.
struct StreamWriter {
  HostTrace* trace = nullptr;
  WarpKey key{};
  std::vector<Record> page;

  void flush() {
    trace->append(key, page);
    page.clear();
  }
  void flush_if_full() {
    if (page.size() >= HostTrace::page_records) flush();
  }
};

/// Reads one stream from front to back.
class StreamReader {
 public:
  StreamReader(const HostTrace& trace, const HostStream& stream)
      : trace_(&trace), stream_(&stream) {}

  /// Appends the next `bursts` bursts to `out`, with the events before and after them.
  void read(u64 bursts, std::vector<Record>& out) {
    do {
      const u8* next = next_;
      for (const u8* const end = end_; next != end;) {
        const u32 info = coder_.peek(next);
        const u64 starts = info / Record::first_flag & 1;
        if (starts > bursts) break;
        bursts -= starts;
        coder_.unpack(next, info, out.emplace_back());
      }
      next_ = next;
    } while (next_ == end_ && turn_page());
  }

 private:
  bool turn_page() {
    if (page_ == stream_->pages.size()) return false;
    const Page& page = stream_->pages[page_++];
    next_ = trace_->load(page, buffer_);
    end_ = next_ + page.bytes;
    coder_ = {};
    return true;
  }

  const HostTrace* trace_;
  const HostStream* stream_;
  std::size_t page_ = 0;
  const u8* next_ = nullptr;
  const u8* end_ = nullptr;
  RecordCoder coder_;
  std::vector<u8> buffer_;
};

}  // namespace dvrprof::detail
