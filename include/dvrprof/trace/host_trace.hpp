// Streams of records held by the host: in memory up to a budget, then on disk.
#pragma once

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <new>
#include <string>
#include <vector>

#include "dvrprof/detail/arena.hpp"
#include "dvrprof/options.hpp"
#include "dvrprof/trace/record_coder.hpp"
#include "dvrprof/trace/spill_file.hpp"

namespace dvrprof::detail {

/// Consecutive records of one stream, packed by a RecordCoder of their own.
struct Page {
  const u8* packed = nullptr;  ///< Null if the page is on disk.
  u64 offset = 0;              ///< In the spill file.
  u32 bytes = 0;
  u32 bursts = 0, records = 0;
  bool is_lost = false;  ///< There was no room for it. No stream holds such a page.
};

struct HostStream {
  std::vector<Page> pages;
  u64 bursts = 0, records = 0;
  bool cut = false;  ///< A page was lost. Later ones are dropped too, so that no stream has a gap.
};

/// A page that is being packed.
class PageDraft {
 public:
  PageDraft() = default;
  PageDraft(const Record* records, std::size_t count) { write_all(records, count); }

  /// See RecordCoder::pack for what the records must share.
  void write(const Record* records, u32 count) {
    const std::size_t room = bytes_ + (count + 1) * RecordCoder::max_bytes;
    if (room > packed_.size()) grow(room);
    bytes_ = coder_.pack(records, count, packed_.data() + bytes_) - packed_.data();
    records_ += count;
    bursts_ += records->starts_burst() ? 1 : 0;
  }

  /// Takes any records.
  void write_all(const Record* records, std::size_t count) {
    for (const Record* const end = records + count; records != end;) {
      const u32 head = records->info & (Record::first_flag - 1);
      const Record* const next = std::find_if(records + 1, end, [&](const Record& record) {
        return (record.info & Record::head_mask) != head;
      });
      write(records, static_cast<u32>(next - records));
      records = next;
    }
  }

  void clear() {
    coder_ = {};
    bytes_ = records_ = bursts_ = 0;
  }

  std::size_t bytes() const { return bytes_; }

 private:
  friend class HostTrace;

  __attribute__((noinline)) void grow(std::size_t room) { packed_.resize(2 * room); }

  RecordCoder coder_;
  std::vector<u8> packed_;
  std::size_t bytes_ = 0;
  u32 records_ = 0, bursts_ = 0;
};

class HostTrace {
 public:
  /// Writers gather about this many bytes, or records, before they append. It is also what a reader
  /// of a spilled stream buffers, and thousands of streams are read at once.
  static constexpr std::size_t page_bytes = 8192, page_records = 2048;

  /// See store() for `reserve_bytes`. The default holds the pixels of about a million warps.
  explicit HostTrace(const Options& options, u64 reserve_bytes = u64{256} << 20)
      : spill_(options.spill_directory, options.spill_bytes),
        memory_budget_(options.memory_bytes),
        reserve_bytes_(reserve_bytes) {}

  /// Adds records to a warp's stream, or counts them as lost if there is no room. Threads may
  /// append at once, each to streams of its own.
  void append(WarpKey key, const PageDraft& draft) {
    if (draft.bytes() == 0) return;
    HostStream& to = stream(key);
    try {
      if (!to.cut) {
        to.pages.push_back(place(draft));
        to.bursts += draft.bursts_;
        to.records += draft.records_;
        return;
      }
    } catch (const Error& error) {
      note_loss(error.what());
    } catch (const std::bad_alloc&) {
      note_loss("the host ran out of memory; lower Options::memory_bytes");
    }
    to.cut = true;
    lost_ += draft.records_;
  }
  void append(WarpKey key, const std::vector<Record>& records) {
    append(key, PageDraft(records.data(), records.size()));
  }

  /// Makes a page for prepend(). Losing the start of a stream loses all of it, so when the disk is
  /// full these pages may take `reserve_bytes` beyond the memory budget. After that they are lost.
  Page store(const PageDraft& draft) try { return place(draft); } catch (const Error& error) {
    Page page = page_for(draft);
    page.is_lost = reserve_taken_.fetch_add(page.bytes) + page.bytes > reserve_bytes_;
    if (page.is_lost) {
      note_loss(error.what());
    } else {
      page.packed = copy_to_memory(draft);
    }
    return page;
  }

  /// Puts pages from store() before whatever the stream holds. The stream then ends at the first
  /// page that was lost, and the rest of it counts as lost too.
  void prepend(WarpKey key, const std::vector<Page>& pages) {
    HostStream& to = stream(key);
    to.pages.insert(to.pages.begin(), pages.begin(), pages.end());
    for (const Page& page : pages) {
      to.bursts += page.bursts;
      to.records += page.records;
    }
    const auto gap =
        std::find_if(pages.begin(), pages.end(), [](const Page& page) { return page.is_lost; });
    while (gap != pages.end() && to.pages.size() > static_cast<std::size_t>(gap - pages.begin())) {
      to.cut = true;
      to.bursts -= to.pages.back().bursts;
      to.records -= to.pages.back().records;
      lost_ += to.pages.back().records;
      to.pages.pop_back();
    }
  }

  /// Gives each stream the key new_key(key). No two may get the same.
  template <class NewKey>
  void rekey(const NewKey& new_key) {
    std::map<u64, HostStream> rekeyed;
    for (auto& [key, stream] : streams_) rekeyed[new_key(WarpKey{key}).bits] = std::move(stream);
    streams_.swap(rekeyed);
  }

  template <class IsUnwanted>
  void remove_streams(const IsUnwanted& is_unwanted) {
    for (auto stream = streams_.begin(); stream != streams_.end();)
      stream = is_unwanted(WarpKey{stream->first}) ? streams_.erase(stream) : std::next(stream);
  }

  /// The page's bytes: its own, or read from disk into `buffer`.
  const u8* load(const Page& page, std::vector<u8>& buffer) const {
    if (page.packed != nullptr) return page.packed;
    buffer.resize(page.bytes + RecordCoder::max_bytes);
    spill_.read(buffer.data(), page.bytes, page.offset);
    return buffer.data();
  }

  // These are for use once recording has ended.
  const std::map<u64, HostStream>& streams() const { return streams_; }
  u64 spilled_bytes() const { return spilled_bytes_; }
  u64 lost_records() const { return lost_; }
  const std::string& cause_of_loss() const { return cause_of_loss_; }

 private:
  static Page page_for(const PageDraft& draft) {
    return {nullptr, 0, static_cast<u32>(draft.bytes()), draft.bursts_, draft.records_};
  }

  const u8* copy_to_memory(const PageDraft& draft) {
    return static_cast<u8*>(std::memcpy(arena_.take(draft.bytes() + RecordCoder::max_bytes),
                                        draft.packed_.data(), draft.bytes()));
  }

  /// In memory while the budget lasts, and then on disk. Throws if there is no room.
  Page place(const PageDraft& draft) {
    Page page = page_for(draft);
    if (page.bytes == 0) return page;
    if (offered_bytes_.fetch_add(page.bytes) + page.bytes <= memory_budget_) {
      page.packed = copy_to_memory(draft);
    } else {
      page.offset = spill_.append(draft.packed_.data(), page.bytes);
      spilled_bytes_ += page.bytes;
    }
    return page;
  }

  HostStream& stream(WarpKey key) {
    const std::lock_guard<std::mutex> lock(mutex_);
    return streams_[key.bits];
  }

  void note_loss(const char* cause) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (cause_of_loss_.empty()) cause_of_loss_ = cause;
  }

  std::map<u64, HostStream> streams_;
  Arena arena_;
  SpillFile spill_;
  u64 memory_budget_, reserve_bytes_;
  std::atomic<u64> offered_bytes_{0}, reserve_taken_{0}, spilled_bytes_{0};
  std::atomic<u64> lost_{0};
  std::string cause_of_loss_;
  std::mutex mutex_;
};

}  // namespace dvrprof::detail
