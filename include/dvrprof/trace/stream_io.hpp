// Writes and reads one warp's stream in a HostTrace.
#pragma once

#include <array>
#include <vector>

#include "dvrprof/trace/host_trace.hpp"

namespace dvrprof::detail {

/// Packs records as they come, and appends them page by page.
class StreamWriter {
 public:
  explicit StreamWriter(HostTrace& trace, WarpKey key = {}) : trace_(&trace), key_(key) {}

  /// Appends what is waiting, and goes on with another stream.
  void switch_to(WarpKey key) {
    flush();
    key_ = key;
  }

  /// See RecordCoder::pack for what the records must share.
  void write(const Record* records, u32 count) {
    draft_.write(records, count);
    if (draft_.bytes() >= HostTrace::page_bytes) flush();
  }

  __attribute__((noinline)) void flush() {
    if (draft_.bytes() == 0) return;
    trace_->append(key_, draft_);
    draft_.clear();
  }

 private:
  HostTrace* trace_;
  WarpKey key_;
  PageDraft draft_;
};

/// Reads one stream from front to back.
class StreamReader {
 public:
  StreamReader(const HostTrace& trace, const HostStream& stream)
      : trace_(&trace), stream_(&stream) {}

  /// Reads the next `bursts` bursts, with the events before and after them. It calls
  /// visit(records, count) for each run of records that share their head, but for the first flag.
  /// A burst is one run.
  template <class Visit>
  void read(u64 bursts, const Visit& visit) {
    std::array<Record, std::size_t{2} * max_burst_records> run;  // NOLINT(*-member-init)
    do {
      while (next_ != end_) {
        const u32 head = coder_.peek(next_);
        if ((head & Record::first_flag) != 0 && bursts-- == 0) return;
        u32 count = coder_.unpack(next_, end_, head, run.data());
        if (next_ == end_) count = join_next_pages(run.data(), count);
        visit(run.data(), count);
      }
    } while (turn_page());
  }

  /// For a caller that turns to other streams before it reads on.
  void prefetch() const {
    for (std::size_t ahead = 64; ahead <= 512; ahead += 64)
      __builtin_prefetch(next_ + std::min<std::size_t>(ahead, end_ - next_));
  }

  void append_to(std::vector<Record>& out, u64 bursts) {
    read(bursts, [&](const Record* run, u32 count) { out.insert(out.end(), run, run + count); });
  }

 private:
  /// Appends the rest of a burst that a page has cut short, and returns its whole length.
  __attribute__((noinline)) u32 join_next_pages(Record* run, u32 count) {
    while (next_ == end_ && turn_page() && count < max_burst_records) {
      const u32 head = coder_.peek(next_);
      if (Record{0, 0, head}.continues_burst())
        count += coder_.unpack(next_, end_, head, run + count);
    }
    return count;
  }

  __attribute__((noinline)) bool turn_page() {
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
  std::vector<u8> buffer_;
  RecordCoder coder_;
};

}  // namespace dvrprof::detail
