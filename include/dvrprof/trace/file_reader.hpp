// Reads a trace file. The simulators trust their input, so everything that they rely on is checked
// here, whatever the checksums say.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "dvrprof/detail/crc32.hpp"
#include "dvrprof/trace/file_format.hpp"

namespace dvrprof::detail {

constexpr u32 max_head_bytes = 64 << 20;
constexpr u32 max_page_bytes = 1 << 20;

template <class T>
T number_in(std::string_view bytes) {
  T number{};
  bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
  return number;
}

inline TraceFileHead parse_head(std::string_view text, Trace& trace, Options& options) {
  TraceFileHead head;
  const auto json = Json::parse(text, [](int depth, auto, auto&) {
    if (depth > 8) throw std::runtime_error("it is nested too deeply");
    return true;
  });
  head.width = as_u32(json.at("width"));
  head.height = as_u32(json.at("height"));
  json.at("backend").get_to(head.backend);
  head.gpu = json.at("gpu");
  if (json.contains("sources")) json.at("sources").get_to(head.sources);

  options.registers_per_thread = as_u32(json.at("registers_per_thread"));
  options.registers_known = json.value("registers_known", false);
  options.shared_bytes = as_u32(json.at("shared_bytes"));
  json.at("drift").get_to(options.drift);
  json.at("warp_drift").get_to(options.warp_drift);
  json.at("seed").get_to(options.seed);
  json.at("labels").get_to(options.labels);

  const auto sample = [&](int i) { return as_u32(json.at("sample").at(i)); };
  trace.sample = {sample(0), sample(1), sample(2), sample(3), sample(4), sample(5)};
  if (sample(4) == 0 || sample(4) > sample(5)) throw std::runtime_error("the sample is impossible");
  json.at("lost_records").get_to(trace.lost_records);
  json.at("interrupted").get_to(trace.interrupted);
  json.at("warnings").get_to(trace.warnings);
  if (json.contains("assumptions")) json.at("assumptions").get_to(trace.assumptions);
  for (const auto& row : json.value("guesses", Json::array()))
    trace.guesses.push_back({row.at(0), as_u32(row.at(1))});
  if (json.contains("code")) trace.code = parse_code(json.at("code"));
  trace.has_local = !trace.code.empty();
  for (const auto& tag : json.at("tags")) {
    head.tags.push_back({tag.at(0), tag.at(1), tag.at(2), tag.size() > 3 && tag.at(3).get<bool>(),
                         TextureTraits::of(tag.size() > 4 ? as_u32(tag.at(4)) : 0),
                         tag.size() > 5 && tag.at(5).get<bool>()});
  }
  trace.sites.clear();
  for (const auto& site : json.at("sites")) trace.sites.push_back(parse_site(site));
  if (trace.sites.empty() || trace.sites.size() > max_sites + 1) {
    throw std::runtime_error("the number of sites is impossible");
  }
  for (const auto& launch : json.at("launches")) {
    KernelNeeds needs{as_u32(launch.at(2)), as_u32(launch.at(3))};
    // Where the trace does not say, a launch has either a tracer's count or the frame's.
    needs.registers_assumed = launch.size() > 4
                                  ? launch.at(4).get<bool>()
                                  : head.backend != "import" && needs_of(options).registers_assumed;
    if (launch.size() > 6 && launch.at(6) != -1)
      needs.preferred_carveout = static_cast<int>(std::min(as_u32(launch.at(6)), 101U));
    if (!needs.are_possible()) throw std::runtime_error("a launch's needs are impossible");
    trace.launches[as_u32(launch.at(0))] = {launch.at(1), needs,
                                            launch.size() > 5 && launch.at(5).get<bool>()};
  }
  for (const auto& row : json.value("tiles", Json::array())) {
    const Tile tile{as_u32(row.at(1)), as_u32(row.at(2)), as_u32(row.at(3)), as_u32(row.at(4))};
    if (as_u32(row.at(0)) >= max_tiles || tile.is_empty() ||
        u64{tile.x} + tile.width > head.width || u64{tile.y} + tile.height > head.height) {
      throw std::runtime_error("a tile is impossible");
    }
    trace.tiles[row.at(0)] = tile;
  }
  return head;
}

/// `File` has peek(bytes) and read(bytes), which return a string_view, and offset(), path() and
/// progress(). Errors give the path and the byte.
template <class File>
class TraceFileReader {
 public:
  /// It fills `trace`, and those of the `options` that a file holds.
  TraceFileReader(File& file, Trace& trace, Options& options)
      : file_(file), trace_(trace), options_(options) {}

  /// Calls take_head before it reads any record. That may throw, to refuse the head or the options.
  void read(const std::function<void(const TraceFileHead&)>& take_head) {
    if (take(trace_magic.size()) != trace_magic) {
      fail("the signature is damaged, as by a transfer in text mode");
    }
    const auto version = number_in<u32>(take(4));
    if (version == 0 || version > trace_version) {
      fail("the trace has format version " + std::to_string(version) +
           ", but this dvrprof reads versions 1 to " + std::to_string(trace_version) +
           "; use a newer one");
    }
    if (next_chunk() != "HEAD") fail("the description of the frame is missing");
    try {
      take_head(parse_head(body_, trace_, options_));
    } catch (const std::exception& error) {
      fail(std::string("bad description of the frame: ") + error.what());
    }
    std::string type;
    while ((type = next_chunk()) == "PAGE") {
      read_page();
      if (options_.progress) options_.progress("reading", file_.progress());
    }
    if (type == "DONE" && file_.peek(4).substr(0, 4) == "IMAG") {
      next_chunk();
      image = std::move(body_);
    }
    offset_ = file_.offset();
    if (type != "DONE" || !file_.peek(1).empty()) fail("something other than a trace follows");
  }

  std::string image;  ///< Afterwards: red, green and blue for each pixel, or nothing.

 private:
  [[noreturn]] void fail(const std::string& problem) const {
    throw std::runtime_error(file_.path() + ": at byte " + std::to_string(offset_) + ": " +
                             problem);
  }

  std::string_view take(std::size_t bytes) {
    const std::string_view taken = file_.read(bytes);
    if (taken.size() == bytes) return taken;
    offset_ = file_.offset();
    fail("the trace is truncated");
  }

  /// Fills `body_`, and returns the chunk's type.
  std::string next_chunk() {
    offset_ = file_.offset();
    const std::string start(take(8));
    std::string type = start.substr(0, 4);
    const auto length = number_in<u32>(start.substr(4));
    if (length > (type == "PAGE" ? max_page_bytes : max_head_bytes)) {
      fail("the trace is damaged: a chunk has an impossible length");
    }
    body_ = take(length);
    crc_ = crc32(body_, crc32(start, crc_));
    if (number_in<u32>(take(4)) != crc_) fail("the trace is damaged: a chunk fails its checksum");
    return type;
  }

  void read_page() {
    const std::size_t end = body_.size();
    const WarpKey key{number_in<u64>(body_)};
    if (end < sizeof key || key.bits >> 63 == 0 || key.bits < key_.bits ||
        key.warp() >= key.warps_per_block() ||
        (key_.bits != 0 && key.launch() == key_.launch() &&
         key.warps_per_block() != key_.warps_per_block())) {
      fail("a page names an impossible warp");
    }
    if (key.bits != key_.bits) burst_records_ = 0;
    key_ = key;

    body_.resize(end + RecordCoder::max_bytes);
    const auto* const first = reinterpret_cast<const u8*>(body_.data());
    const u8* next = first + sizeof key;
    RecordCoder coder;
    records_.clear();
    while (next < first + end) {
      std::array<Record, max_burst_records> run;  // NOLINT(*-member-init)
      Record* const after =
          run.data() + coder.unpack(next, first + end, coder.peek(next), run.data());
      if (next > first + end || !std::all_of(run.data(), after, [&](const Record& record) {
            return is_possible(record);
          })) {
        fail("a page holds an impossible record");
      }
      records_.insert(records_.end(), run.data(), after);
    }
    trace_.host.append(key, records_);
  }

  bool is_possible(const Record& record) {
    const u32 shared = record.info % Record::first_flag;
    if (record.continues_burst()) {
      if (burst_records_ == 0 || shared != burst_info_) return false;
      ++burst_records_;
    } else {
      burst_info_ = shared;
      burst_records_ = record.is_access() ? 1 : 0;
      trace_.has_local |= is_local(record.kind());
    }
    return record.lanes != 0 && record.site() < trace_.sites.size() &&
           record.repeats() < record.parts() && burst_records_ <= max_burst_records &&
           (record.is_access() ? record.payload < address_limit : is_possible_event(record));
  }

  bool is_possible_event(const Record& event) const {
    if (event.starts_burst()) return false;
    if (event.kind() == Kind::executed) {
      return event.payload / Execution::block_unit < trace_.code.blocks.size() &&
             Execution::of(event).value <= warp_size;
    }
    if (event.kind() == Kind::iteration) return event.payload == 0;
    return event.kind() < Kind::branch ||
           (event.kind() == Kind::branch && (event.payload & ~u64{event.lanes}) == 0);
  }

  File& file_;
  Trace& trace_;
  Options& options_;
  u64 offset_ = 0;  ///< Of the chunk in hand, for messages.
  u32 crc_ = 0;
  std::string body_;
  std::vector<Record> records_;
  WarpKey key_{};
  u32 burst_info_ = 0, burst_records_ = 0;
};

}  // namespace dvrprof::detail
