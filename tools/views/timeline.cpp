#include "tools/views/timeline.hpp"

#include <fmt/format.h>

#include <charconv>
#include <dvrprof/detail/parallel.hpp>
#include <dvrprof/simulate/host/stream_walker.hpp>

#include "io/text.hpp"
#include "tools/reports/analysis.hpp"
#include "tools/reports/left_out.hpp"
#include "tools/reports/line_names.hpp"

namespace tools {
namespace {

using namespace dvrprof::detail;

constexpr const char* place_names[] = {"", "L1", "L2", "DRAM", "to L2", "host"};

bool covers(const Trace& trace, u64 binding, Pixel pixel) {
  const auto tile = trace.tiles.find(binding & 0xffffff);
  if ((binding >> 24 != tile_row && binding >> 24 != sampled_tile_row) || tile == trace.tiles.end())
    return binding == pack_pixel(pixel.x, pixel.y);
  return pixel.x - tile->second.x < tile->second.width &&
         pixel.y - tile->second.y < tile->second.height;
}

const char* action_of(Kind kind) {
  return kind == Kind::texture  ? "fetch"
         : kind == Kind::atomic ? "atomic"
         : is_load(kind)        ? "load"
                                : "store";
}

/// Finds out whether a warp ever works for one of the pixels.
struct PixelSearch : EventVisitor {
  const Trace& trace;
  const std::vector<Pixel>& pixels;
  bool is_found = false;

  void on_burst(const Record* /*records*/, u32 /*count*/, Kind /*kind*/, u32 /*scope*/) {}
  void on_binding(const Record& event, u32 /*pixel*/) {
    for (const Pixel pixel : pixels) is_found |= covers(trace, event.payload, pixel);
  }
};

/// Turns one warp's stream into the timelines of one pixel.
class Follower : public EventVisitor {
 public:
  Follower(const Replay& replay, const StreamWalker& walker, const LineNames& names,
           const std::vector<WatchedMiss>& misses, Timeline blank, std::vector<Timeline>& out)
      : replay_(replay),
        walker_(walker),
        names_(names),
        ranges_(map_addresses(replay.tags, replay.trace.has_local)),
        misses_(misses),
        blank_(std::move(blank)),
        out_(out) {}

  void on_binding(const Record& event, u32 /*pixel*/) {
    const u32 before = own_;
    own_ = covers(replay_.trace, event.payload, blank_.pixel) ? own_ | event.lanes
                                                              : own_ & ~event.lanes;
    if (before != 0 || own_ == 0) return;
    out_.push_back(blank_);
    end_of_code_ = 0;
  }

  void on_burst(const Record* run, u32 count, Kind kind, u32 /*scope*/) {
    const Record* const own = std::find_if(
        run, run + count, [&](const Record& record) { return (record.lanes & own_) != 0; });
    const Record& shown = own == run + count ? *run : *own;
    const AddressRange& range = range_of(shown);
    const Allocations::Entry& allocation = replay_.named.entries[range.allocation_for(kind)];
    const SourceSite& site = replay_.trace.sites[run->site()];
    const BurstShape shape = shape_of(
        run, count,
        {site.traits.width, replay_.speeds.delays.least_request, allocation.traits.has_slices},
        [&](const Record* record) { return range_of(*record).sector(record->payload); });

    TimelineStep step = step_at(site, shape.lanes);
    issue_ = clock_.issue(*run, shape.lanes, shape.has_slices, site.traits);
    time_burst(kind, shape, site.traits, issue_, replay_.speeds.delays, AddCycles{step});
    step.action = action_of(kind);
    if (run->parts() > 1) step.action += " (" + std::to_string(run->parts()) + " requests)";
    step.buffer = allocation.name;
    // A fetch's record need not hold the lane's own texel address, so show only the sector.
    const bool is_fetch = kind == Kind::texture;
    step.offset_is_own = !is_fetch && (shown.lanes & (0 - shown.lanes) & own_) != 0;
    const bool is_tagged = allocation.bytes != 0;
    const u64 sector =
        std::max(shown.payload & ~u64{sector_bytes - 1}, is_tagged ? range.begin : 0);
    step.offset =
        (step.offset_is_own ? shown.payload : sector) - (is_tagged ? range.origin(is_fetch) : 0);
    step.nearest = is_load(kind) ? TimelineStep::l1 : TimelineStep::to_l2;
    for (; next_miss_ < misses_.size() && misses_[next_miss_].burst == burst_; ++next_miss_) {
      const WatchedMiss& miss = misses_[next_miss_];
      const Outcome& outcome = miss.outcome;
      step.cycles += double(miss.ticks) / ticks_per_cycle;
      u32& served = outcome.in_host != 0  ? step.host_lanes
                    : outcome.is_absent() ? step.dram_lanes
                                          : step.l2_lanes;
      if (is_load(kind) && !outcome.l1_hit()) served |= miss.lanes;
    }
    ++burst_;
    if (own_ != 0) out_.back().steps.push_back(std::move(step));
  }

  void on_fetch_cost(const FetchCost& cost) {
    if (own_ != 0 && !out_.back().steps.empty())
      time_fetch(cost, issue_, replay_.speeds.delays, AddCycles{out_.back().steps.back()});
  }

  void on_execution(const Record& event, u32 /*scope*/) {
    if (own_ == 0) return;
    const Code& code = replay_.trace.code;
    const CodeBlock& block = code.blocks[Execution::of(event).block];
    TimelineStep step =
        step_at(code.locations[block.lines.empty() ? block.location : block.lines[0].location],
                event.lanes);
    time_execution(event, ticks_of(code, block, replay_.speeds.delays), AddCycles{step});
    std::vector<TimelineStep>& steps = out_.back().steps;
    if (block.is_access()) {
      const u32 value = Execution::of(event).value;
      step.action = block.facts.role == BlockFacts::constant_access
                        ? "constant memory, " + std::to_string(value + 1) + " addresses"
                        : "shared memory, " + std::to_string(value) + " wavefronts";
      steps.push_back(std::move(step));
      return;
    }
    if (steps.size() == end_of_code_ && !steps.empty() && steps.back().lanes == step.lanes &&
        steps.back().own_lanes == own_ && steps.back().scope == step.scope) {
      steps.back().cycles += step.cycles;
    } else {
      steps.push_back(std::move(step));
      instructions_ = 0;
    }
    end_of_code_ = steps.size();
    instructions_ += block.facts.instructions;
    steps.back().action = io::grouped(instructions_) + " instructions";
  }

 private:
  /// A callback that adds serial ticks, in which the warp does nothing else, to a step's cycles.
  struct AddCycles {
    TimelineStep& step;

    void operator()(Need need, u32 ticks) const {
      step.cycles += is_serial(need) ? double(ticks) / ticks_per_cycle : 0;
    }
  };

  const AddressRange& range_of(const Record& access) const {
    return *find_range(ranges_.data(), static_cast<u32>(ranges_.size()), access.payload);
  }

  /// Makes a step. Its scope is that of the pixel's active lanes, or if none is active, of `lanes`.
  TimelineStep step_at(const SourceSite& site, u32 lanes) const {
    TimelineStep step;
    step.lanes = lanes;
    step.own_lanes = own_;
    step.line = names_(site);
    const u32 scope = walker_.scope_of((lanes & own_) != 0 ? lanes & own_ : lanes);
    if (scope != 0) step.scope = replay_.trace.sites[scope].text;
    return step;
  }

  const Replay& replay_;
  const StreamWalker& walker_;
  const LineNames& names_;
  std::vector<AddressRange> ranges_;
  const std::vector<WatchedMiss>& misses_;
  Timeline blank_;
  std::vector<Timeline>& out_;
  u32 own_ = 0, burst_ = 0;
  std::size_t next_miss_ = 0, end_of_code_ = 0;
  u64 instructions_ = 0;
  WarpClock clock_{};
  Issue issue_{};  ///< Of the latest burst.
};

/// The warps that work for some pixels.
class PixelWarps {
 public:
  PixelWarps(const CapturedFrame& frame, const std::vector<Pixel>& pixels)
      : pixels_(pixels),
        replay_{frame.trace, frame.tags, frame.gpu, frame.options, frame.width, frame.height},
        streams_(select_streams(frame.trace, index_streams(frame.trace.host), false)) {
    for (const Pixel pixel : pixels) {
      if (pixel.x < frame.width && pixel.y < frame.height) continue;
      throw std::runtime_error(fmt::format("the pixel {},{} lies outside the frame of {}x{}",
                                           pixel.x, pixel.y, frame.width, frame.height));
    }
    std::mutex mutex;
    parallel_for(thread_count(frame.options.threads), streams_.size(), [&](u64 i) {
      PixelSearch search{{}, frame.trace, pixels};
      StreamWalker(frame.trace.host, *streams_[i].host, indexer_).walk(streams_[i].bursts, search);
      if (!search.is_found) return;
      const std::lock_guard lock(mutex);
      watched[streams_[i].key.bits];
    });
  }

  /// Call it once a replay has filled `watched`.
  std::vector<Timeline> timelines(const LineNames& names) const {
    const Trace& trace = replay_.trace;
    std::vector<Timeline> all;
    for (const Pixel pixel : pixels_) {
      for (const Stream& stream : streams_) {
        if (watched.count(stream.key.bits) == 0) continue;
        const auto launch = trace.launches.find(stream.key.launch());
        StreamWalker walker(trace.host, *stream.host, indexer_);
        Follower follower(replay_, walker, names, watched.at(stream.key.bits),
                          {pixel,
                           launch == trace.launches.end() ? "" : launch->second.name,
                           stream.key.block(),
                           stream.key.warp(),
                           0,
                           {}},
                          all);
        walker.walk(stream.bursts, follower);
      }
    }
    all.erase(std::remove_if(all.begin(), all.end(),
                             [](const Timeline& one) { return one.steps.empty(); }),
              all.end());
    for (Timeline& timeline : all) {
      for (const TimelineStep& step : timeline.steps) timeline.own_lanes |= step.own_lanes;
    }
    return all;
  }

  WatchedWarps watched;

 private:
  const std::vector<Pixel>& pixels_;
  const Replay replay_;
  const PixelIndexer indexer_ = replay_.indexer();
  const std::vector<Stream> streams_;
};

/// Whether the trace may lack work, which only its report tells, or needs two replays: for a
/// sample's warm-up, or for misses of the constant cache, which set the order of the second.
bool needs_whole_replay(const Trace& trace) {
  const auto is_unusual = [](const CodeBlock& block) {
    return !block.unseen.empty() ||
           std::any_of(block.lines.begin(), block.lines.end(),
                       [](const LineInstructions& line) { return line.cost.constant_misses > 0; });
  };
  return trace.interrupted || trace.lost_records != 0 || trace.host.streams().empty() ||
         has_warm_up(trace) ||
         std::any_of(trace.code.blocks.begin(), trace.code.blocks.end(), is_unusual);
}

/// Names the lines as the trace's report would, if all of them had run.
LineNames names_in(const Trace& trace) {
  ReportData lines;
  if (!trace.code.empty()) lines.code.emplace();
  for (const auto* places : {&trace.sites, &trace.code.locations}) {
    for (const SourceSite& place : *places) {
      dvrprof::SiteReport& site = lines.sites.emplace_back();
      std::tie(site.file, site.line, site.callers) =
          std::tie(place.file, place.line, place.callers);
    }
  }
  return LineNames(lines);
}

std::string describe_action(const TimelineStep& step) {
  if (step.buffer.empty()) return step.action;
  return step.action + ' ' + step.buffer + (step.offset_is_own ? " + " : ", in the sector at ") +
         std::to_string(step.offset);
}

std::string print_timeline(const Timeline& timeline, bool has_code) {
  io::TextTable table(4);
  table.add_row({"Cycle", "Line", "Scope", "What", "lanes", "served by"});
  double cycle = 0;
  const auto is_idle = [](const TimelineStep& step) { return step.is_idle(); };
  for (auto step = timeline.steps.begin(); step != timeline.steps.end();) {
    const auto end =
        is_idle(*step) ? std::find_if_not(step, timeline.steps.end(), is_idle) : step + 1;
    double cycles = 0;
    for (auto one = step; one != end; ++one) cycles += one->cycles;
    const auto whole = [](double count) { return io::grouped(std::llround(count)); };
    if (is_idle(*step)) {
      table.add_row({whole(cycle), "", "",
                     "idle for " + whole(cycles) + " cycles, " + io::grouped(end - step) +
                         (end - step == 1 ? " step" : " steps")});
    } else {
      table.add_row({whole(cycle), step->line, step->scope, describe_action(*step),
                     std::to_string(count_bits(step->lanes)),
                     place_names[step->place_of(step->own_lanes)]});
    }
    cycle += cycles;
    step = end;
  }
  return "Pixel " + std::to_string(timeline.pixel.x) + ',' + std::to_string(timeline.pixel.y) +
         ": lane " + std::to_string(__builtin_ctz(timeline.own_lanes)) +
         (count_bits(timeline.own_lanes) > 1 ? " and others" : "") + " of warp " +
         std::to_string(timeline.warp) + " in block " + std::to_string(timeline.block) +
         (timeline.pass.empty() ? "" : " of " + io::printable(timeline.pass)) + ". " +
         io::grouped(std::llround(cycle)) + " modelled cycles" +
         (has_code ? "" : " of memory time") + ", of which it sat idle for " +
         io::percent(cycle > 0 ? timeline.cycles(true) / cycle : 0) + ".\n" + table.text();
}

}  // namespace

double Timeline::cycles(bool only_idle) const {
  double sum = 0;
  for (const TimelineStep& step : steps) sum += !only_idle || step.is_idle() ? step.cycles : 0;
  return sum;
}

Pixel parse_pixel(const std::string& text) {
  Pixel pixel{};
  const char* const end = text.data() + text.size();
  const auto [comma, bad_x] = std::from_chars(text.data(), end, pixel.x);
  if (bad_x == std::errc() && *comma == ',') {
    const auto [last, bad_y] = std::from_chars(comma + 1, end, pixel.y);
    if (bad_y == std::errc() && last == end) return pixel;
  }
  throw std::runtime_error("--pixel must be like 120,45, not " + text);
}

FollowedPixels follow_pixels(const CapturedFrame& frame, const std::vector<Pixel>& pixels) {
  PixelWarps warps(frame, pixels);
  FollowedPixels followed{analyse(frame, nullptr, &warps.watched), {}};
  fold_breakdowns(followed.report);
  followed.timelines = warps.timelines(LineNames(followed.report));
  return followed;
}

std::string print_timelines(const CapturedFrame& frame, const std::vector<Pixel>& pixels) {
  std::string text;
  std::vector<Timeline> timelines;
  if (needs_whole_replay(frame.trace)) {
    FollowedPixels followed = follow_pixels(frame, pixels);
    timelines = std::move(followed.timelines);
    text = missing_counts(followed.report);
    if (!text.empty()) text += ".\n";
  } else {
    PixelWarps warps(frame, pixels);
    watch_warps(frame, warps.watched);
    timelines = warps.timelines(names_in(frame.trace));
  }
  for (const Timeline& timeline : timelines)
    text += (text.empty() ? "" : "\n") + print_timeline(timeline, !frame.trace.code.empty());
  return timelines.empty() ? text + "No recorded work belongs to that pixel.\n" : text;
}

}  // namespace tools
