// Reads dvrprof's own trace files, of any release. The simulators trust their input, so everything
// that they rely on is checked here, whatever the checksums say.
#include <zlib.h>

#include <algorithm>
#include <array>
#include <dvrprof/report.hpp>
#include <dvrprof/report/sources.hpp>
#include <dvrprof/session/settings.hpp>
#include <dvrprof/trace/file_format.hpp>
#include <stdexcept>

#include "tools/readers/open_trace.hpp"
#include "tools/readers/saved_fetches.hpp"
#include "tools/readers/tag_list.hpp"

namespace tools {
namespace {

using namespace dvrprof::detail;
using dvrprof::Options;

constexpr u32 max_head_bytes = 64 << 20;
constexpr u32 max_page_bytes = 1 << 20;

template <class T>
T number_in(std::string_view bytes) {
  T number{};
  bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
  return number;
}

u32 as_u32(const Json& json) {
  if (!json.is_number_unsigned() || json.get<u64>() > 0xffffffffU) {
    throw std::runtime_error("a count is out of range");
  }
  return json.get<u32>();
}

SourceSite parse_site(const Json& json) {
  const u32 number = json.size() > 3 ? as_u32(json.at(3)) : 0;
  const u32 kind = number % traits_unit;
  const SiteTraits traits = SiteTraits::of(number / traits_unit);
  if (kind > static_cast<u32>(Kind::iteration) || traits.bits() != number / traits_unit ||
      traits.waits > SiteTraits::joins_batch)
    throw std::runtime_error("a site's kind is impossible");
  SourceSite site{json.at(0), as_u32(json.at(1)), json.at(2), static_cast<Kind>(kind), {}, traits};
  for (std::size_t i = 4; i < json.size(); ++i)
    site.callers.push_back({json.at(i).at(0), as_u32(json.at(i).at(1))});
  return site;
}

Code parse_code(const Json& json) {
  Code code;
  const auto at_most = [](const Json& number, u64 most) {
    if (as_u32(number) > most) throw std::runtime_error("a block of code is impossible");
    return as_u32(number);
  };
  json.at("has_machine").get_to(code.has_machine);
  for (const Json& site : json.at("locations")) code.locations.push_back(parse_site(site));
  if (code.locations.empty()) throw std::runtime_error("the code has no locations");
  const std::size_t last_location = code.locations.size() - 1;
  for (const Json& row : json.at("blocks")) {
    CodeBlock& block = code.blocks.emplace_back();
    BlockFacts& facts = block.facts;
    facts.role = static_cast<BlockFacts::Role>(at_most(row.at(0), BlockFacts::fence));
    block.location = at_most(row.at(1), last_location);
    if (as_u32(row.at(2)) != BlockFacts::no_map)
      facts.branch_map = static_cast<u8>(at_most(row.at(2), BlockFacts::max_branch_maps - 1));
    block.hooked_requests = as_u32(row.at(3));
    block.fetches = as_u32(row.at(4));
    row.at(5).get_to(block.unseen);
    for (const Json& line : row.at(6)) {
      const u32 instructions =
          at_most(line.at(1), BlockFacts::max_instructions - facts.instructions);
      block.lines.push_back({at_most(line.at(0), last_location), instructions, as_u32(line.at(2))});
      facts.instructions = static_cast<u8>(facts.instructions + instructions);
      std::size_t column = 3;
      InstructionCost::for_each_member([&](auto member) {
        if (column >= 3 + InstructionCost::first_members && column >= line.size()) return;
        const Json& number = line.at(column++);
        if (!number.is_number() || number < 0 || number > InstructionCost::most)
          throw std::runtime_error("a block of code is impossible");
        number.get_to(block.lines.back().cost.*member);
      });
    }
    block.width = at_most(row.at(7), 32);
    if (row.size() > 8) block.constant_bytes = as_u32(row.at(8));
  }
  return code;
}

/// Fills in the keys that older releases did not write, mostly by inferring them from "backend".
void upgrade_head(Json& head) {
  const std::string backend = head.at("backend");
  head.emplace("sees_textures", backend != "import");
  head.emplace("needs_hooks", backend == "cuda" || backend == "cpu");
  head.emplace("overflow_records", 0U);
  head.emplace("registers_known", false);
  // Old traces lack each launch's `registers_assumed`. An import's counts were always real.
  const bool registers_assumed = backend != "import" && !head["registers_known"].get<bool>() &&
                                 head.at("registers_per_thread") == Options::default_registers;
  for (Json& launch : head.at("launches")) {
    if (launch.size() == 4) launch.push_back(registers_assumed);
  }
}

void parse_head(std::string_view text, CapturedFrame& frame) {
  Json json = Json::parse(text, [](int depth, auto, auto&) {
    if (depth > 8) throw std::runtime_error("it is nested too deeply");
    return true;
  });
  upgrade_head(json);
  frame.width = as_u32(json.at("width"));
  frame.height = as_u32(json.at("height"));
  check_frame_size(frame.width, frame.height);
  json.at("backend").get_to(frame.backend);
  frame.coverage = {json.at("sees_textures"), json.at("needs_hooks")};
  frame.gpu = gpu_from_json(json.at("gpu"), "gpu");
  if (json.contains("sources")) json.at("sources").get_to(frame.sources);

  Options& options = frame.options;
  options.registers_per_thread = as_u32(json.at("registers_per_thread"));
  json.at("registers_known").get_to(options.registers_known);
  options.shared_bytes = as_u32(json.at("shared_bytes"));
  json.at("drift").get_to(options.drift);
  json.at("warp_drift").get_to(options.warp_drift);
  json.at("seed").get_to(options.seed);
  json.at("labels").get_to(options.labels);
  check_options(options);

  Trace& trace = frame.trace;
  const auto sample = [&](int i) { return as_u32(json.at("sample").at(i)); };
  trace.sample = {sample(0), sample(1), sample(2), sample(3), sample(4), sample(5)};
  if (sample(4) == 0 || sample(4) > sample(5)) throw std::runtime_error("the sample is impossible");
  json.at("overflow_records").get_to(trace.overflow_records);
  json.at("lost_records").get_to(trace.lost_records);
  json.at("interrupted").get_to(trace.interrupted);
  json.at("warnings").get_to(trace.warnings);
  if (json.contains("assumptions")) json.at("assumptions").get_to(trace.assumptions);
  for (const auto& row : json.value("guesses", Json::array()))
    trace.guesses.push_back({row.at(0), as_u32(row.at(1))});
  if (json.contains("code")) trace.code = parse_code(json.at("code"));
  trace.has_local = !trace.code.empty();
  for (const auto& tag : json.at("tags")) {
    add_tag(frame.tags, {tag.at(0), tag.at(1), tag.at(2), tag.size() > 3 && tag.at(3).get<bool>(),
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
    launch.at(4).get_to(needs.registers_assumed);
    if (launch.size() > 6 && launch.at(6) != -1)
      needs.preferred_carveout = static_cast<int>(std::min(as_u32(launch.at(6)), 101U));
    if (!needs.are_possible()) throw std::runtime_error("a launch's needs are impossible");
    LaunchInfo& info = trace.launches[as_u32(launch.at(0))];
    info = {launch.at(1), needs, launch.size() > 5 && launch.at(5).get<bool>()};
    if (launch.size() <= 7) continue;
    info.kernel = {launch.at(7), as_u32(launch.at(8))};
    info.local_bytes = as_u32(launch.at(9));
    if (launch.size() > 10) info.sampled_from = as_u32(launch.at(10));
    if (launch.size() > 11) launch.at(11).get_to(info.waits);
    if (!std::all_of(info.waits.begin(), info.waits.end(),
                     [](float wait) { return wait >= 0 && wait < 1e15; }))
      throw std::runtime_error("a launch's waits are impossible");
    if (launch.size() > 12) launch.at(12).get_to(info.warm_up);
    if (!std::is_sorted(info.warm_up.begin(), info.warm_up.end()))
      throw std::runtime_error("a launch's warm-up is out of order");
  }
  for (const auto& row : json.value("tiles", Json::array())) {
    const Tile tile{as_u32(row.at(1)), as_u32(row.at(2)), as_u32(row.at(3)), as_u32(row.at(4))};
    if (as_u32(row.at(0)) >= max_tiles || tile.is_empty() ||
        u64{tile.x} + tile.width > frame.width || u64{tile.y} + tile.height > frame.height) {
      throw std::runtime_error("a tile is impossible");
    }
    trace.tiles[row.at(0)] = tile;
  }
}

/// Reads a trace file chunk by chunk. Its errors give the file's path and the byte offset.
class SavedTraceReader {
 public:
  SavedTraceReader(io::InputFile& file, CapturedFrame& frame)
      : file_(file), frame_(frame), trace_(frame.trace) {}

  void read() {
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
      parse_head(body_, frame_);
    } catch (const std::exception& error) {
      fail(std::string("bad description of the frame: ") + error.what());
    }
    std::string type;
    while ((type = next_chunk()) == "PAGE") {
      read_page();
      if (frame_.options.progress) frame_.options.progress("reading", file_.progress());
    }
    end_stream();
    if (fetches_.has_estimated()) {
      trace_.assumptions.emplace_back(
          "the trace is of an older format, which lacks the texels of each lane. So a fetch has no "
          "conflicts in the texture unit, and its sectors count once for the whole warp. Its time "
          "and its L1 hit rate are too low; capture the frame again");
    }
    while (type == "DONE" && (is_next("IMAG") || is_next("LOST")))
      next_chunk() == "IMAG" ? read_image() : read_missing_work();
    offset_ = file_.offset();
    if (type != "DONE" || !file_.peek(1).empty()) fail("something other than a trace follows");
  }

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
    for (const std::string* const part : {&start, &std::as_const(body_)})
      crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(part->data()), part->size());
    if (number_in<u32>(take(4)) != crc_) fail("the trace is damaged: a chunk fails its checksum");
    return type;
  }

  bool is_next(std::string_view type) { return file_.peek(4).substr(0, 4) == type; }

  void read_image() {
    if (body_.size() != u64{3} * frame_.width * frame_.height)
      fail("the trace's image has another size than its frame");
    frame_.image = pack_colours(body_.data(), body_.size() / 3, 3);
  }

  /// Reads a LOST chunk, which has one warning about missing work on each line.
  void read_missing_work() {
    for (const std::string& warning : lines_of_source(body_)) {
      if (std::count(trace_.warnings.begin(), trace_.warnings.end(), warning) == 0)
        trace_.note_missing_work(warning);
    }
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
    if (key.bits != key_.bits) end_stream();
    key_ = key;

    body_.resize(end + RecordCoder::max_bytes);
    const auto* const first = reinterpret_cast<const u8*>(body_.data());
    const u8* next = first + sizeof key;
    RecordCoder coder;
    while (next < first + end) {
      std::array<Record, max_burst_records> run;  // NOLINT(*-member-init)
      Record* const after =
          run.data() + coder.unpack(next, first + end, coder.peek(next), run.data());
      if (next > first + end || !std::all_of(run.data(), after, [&](const Record& record) {
            return is_possible(record) && fetches_.add(record);
          })) {
        fail("a page holds an impossible record");
      }
    }
    trace_.host.append(key, records_);
    records_.clear();
  }

  void end_stream() {
    fetches_.end_stream();
    trace_.host.append(key_, records_);
    records_.clear();
    burst_records_ = 0;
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
           (record.repeats() < record.parts() || record.kind() == Kind::texture) &&
           burst_records_ <= max_burst_records &&
           (record.is_access() ? record.payload < address_limit : is_possible_event(record));
  }

  bool is_possible_event(const Record& event) const {
    if (event.starts_burst()) return false;
    if (event.kind() == Kind::executed) {
      return event.payload / Execution::block_unit < trace_.code.blocks.size() &&
             Execution::of(event).value <= warp_size;
    }
    if (event.kind() == Kind::fetch_note) return true;  // FetchUpdater checks it
    if (event.kind() == Kind::iteration) return event.payload == 0;
    return event.kind() < Kind::branch ||
           (event.kind() == Kind::branch && (event.payload & ~u64{event.lanes}) == 0);
  }

  io::InputFile& file_;
  CapturedFrame& frame_;
  Trace& trace_;
  u64 offset_ = 0;  ///< Where the current chunk begins in the file, for messages.
  uLong crc_ = 0;
  std::string body_;
  std::vector<Record> records_;
  FetchUpdater fetches_{frame_.tags, trace_.keeps_texels, records_};
  WarpKey key_{};
  u32 burst_info_ = 0, burst_records_ = 0;
};

}  // namespace

void read_saved_trace(io::InputFile& file, CapturedFrame& frame) {
  SavedTraceReader(file, frame).read();
}

void note_missing_work_in_trace(const std::string& path, const std::vector<std::string>& warnings) {
  if (warnings.empty() || !holds_data(path)) return;
  const File file(path, O_RDONLY);
  SavedTrace whole{path, file.size()};
  file.read_at(whole.bytes - sizeof whole.checksum, &whole.checksum, sizeof whole.checksum);
  std::string lines;
  for (const std::string& warning : warnings) lines += warning + '\n';
  append_chunk(whole, "LOST", lines);
}

}  // namespace tools
