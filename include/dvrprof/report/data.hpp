// The contents of a report. docs/report.md defines each count.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dvrprof/model/counts.hpp"
#include "dvrprof/model/gpu.hpp"
#include "dvrprof/options.hpp"
#include "dvrprof/pixel_map.hpp"

namespace dvrprof {

struct NamedTraffic : Traffic {
  std::string name;
};

/// The loads of one allocation along its addresses, in at most 128 bins of equal size. If the tags
/// hold over 64 MiB, the largest are tracked in groups of sectors, and `read_bytes` is an upper
/// bound.
struct AddressReport {
  std::uint64_t bin_bytes = 0;  ///< The size of a bin, or 0 if there are no bins.
  std::vector<std::uint64_t> sectors, l1_misses, dram_sectors;
  std::vector<std::uint64_t>
      read_bytes;  ///< The bytes of the bin's sectors that were read at least once.
};

struct AllocationReport : Traffic {
  std::string name;
  std::uint64_t bytes = 0;
  AllocationMaps pixels;
  /// Element i is `totals.l1_hits` for an L1 with the same sets and i + 1 ways.
  std::vector<std::uint64_t> l1_hits_by_ways;
  /// `l1_misses.evicted`, by the allocation whose access had evicted the sector.
  std::map<std::string, std::uint64_t> evicted_by;
  bool estimate = false;  ///< True for a texture, whose layout in memory is only assumed.
  AddressReport addresses{};
};

struct SiteReport : Traffic {
  std::string file;
  std::uint32_t line = 0;
  std::string code;                       ///< The expressions that the line's hooks wrap.
  std::vector<NamedTraffic> allocations;  ///< The line's traffic, by allocation.
  std::vector<SourceLocation> callers{};  ///< The lines that it was inlined into, innermost first.
};

/// The traffic of the scopes of one name, without that of scopes nested in them.
using ScopeReport = NamedTraffic;

/// The traffic of a pass, which is all launches of one name.
struct PassReport : NamedTraffic {
  std::vector<NamedTraffic> allocations;
};

/// A frame's traffic: in total, for each pixel, and by allocation, source line, scope and pass.
struct Breakdown : Traffic {
  FrameMaps pixels;
  std::vector<AllocationReport> allocations;
  std::vector<SiteReport> sites;
  std::vector<ScopeReport> scopes;
  std::vector<PassReport> passes;  ///< Empty if no launch has a name.
};

struct LineReport : CodeTotals {
  std::string file;
  std::uint32_t line = 0;
  std::vector<SourceLocation> callers;
};

struct NamedCode : CodeTotals {
  std::string name;
};

/// What compiled code executed: in total, for each pixel, and by source line, scope and pass.
struct CodeReport : CodeTotals {
  std::vector<LineReport> lines;
  std::vector<NamedCode> scopes, passes;
  CodeMaps pixels;
};

/// Copies of the main totals of a CodeReport, for the JSON's top-level keys: see set_headlines().
struct InstructionsReport {
  std::uint64_t warps = 0, lanes = 0;
  std::optional<std::uint64_t> machine;
};
struct SharedReport {
  std::uint64_t requests = 0, wavefronts = 0;
};

/// How much of a program its hooks cover. `real_requests` are the global requests and texture
/// fetches that `dvrprof run` saw, and `requests` what the hooks would have recorded.
struct HooksReport {
  std::uint64_t requests = 0, real_requests = 0;
};

/// How a launch was modelled.
struct LaunchReport {
  std::string name;          ///< Its pass, or the name of an imported kernel, or empty.
  std::uint64_t blocks = 0;  ///< The blocks that recorded anything.
  std::uint32_t warps_per_block = 0;
  std::uint32_t registers_per_thread = 0;
  std::uint32_t shared_bytes = 0;
  std::uint32_t resident_blocks_per_sm = 0;
  std::uint32_t l1_bytes = 0;
  bool registers_assumed = false;  ///< `registers_per_thread` is a default, and was not given.
};

/// The options that decided the order in which warps were replayed, and L2's initial state.
struct ReplayReport {
  double drift = 0;
  double warp_drift = 0;
  std::uint64_t seed = 0;
  bool warm_l2 = false;  ///< L2 began as an earlier frame left it.
};

/// The part of the frame that was recorded: `blocks_taken` of every `block_period` blocks, and of
/// those the warps that named a pixel in `region`, unless that is empty.
struct SampleReport {
  Region region;
  std::uint32_t blocks_taken = 1;
  std::uint32_t block_period = 1;
  /// The blocks are runs of neighbours, from the long launches of `dvrprof run`. The two numbers
  /// are then the frame's recorded blocks and all of them.
  bool in_runs = false;
};

/// How much of the trace overflowed, went to disk or was lost.
struct RecordingReport {
  std::uint64_t overflow_records = 0;  ///< Sent to the host because the ring was full.
  std::uint64_t spilled_bytes = 0;     ///< Written to disk because the host's budget was used up.
  std::uint64_t lost_records = 0;      ///< What a GPU loses counts once for each active lane.
};

/// An optimisation that is worth trying, with its estimated gain.
struct Finding {
  std::string rule;  ///< Such as "coalescing". docs/model.md lists them.
  std::string title, evidence, advice;
  /// The estimated gain, as a fraction of the frame's modelled time. It is 0 if the model does not
  /// explain the measured time.
  double share = 0;
  std::string allocation;  ///< The buffer that the finding is about, or empty.
  std::string file;        ///< With `line`: the line to edit, which is not in a library.
  std::uint32_t line = 0;
  std::string code;
  Region region;     ///< The part of the image that would gain the most, or empty.
  std::string loop;  ///< Only in reports of the first release, for its regrouping finding.
  std::vector<SourceLocation> callers{};  ///< The lines that `line` was inlined into.
  /// Only true in reports of older releases: `share` is an upper bound, which is seldom reached.
  bool at_most = false;
};

struct NamedCost {
  std::string name;
  double seconds = 0;
  CostMaps pixels{};
};

struct PassCost : NamedCost {
  std::map<std::string, double> units;
  double unmapped_seconds = 0;
};

struct LineCost {
  std::string file;
  std::uint32_t line = 0;
  std::vector<SourceLocation> callers;
  double seconds = 0;
  CostMaps pixels{};
};

/// Loads by lanes that had no pixel, and so are in no map.
struct UnmappedReport {
  std::string pass, allocation;
  std::uint64_t active_lanes = 0;
};

/// The amount that one map lacks in one pass, because the lanes that did the work had no pixel.
struct UnmappedCount {
  /// What is counted:
  ///  - "idle", "line", "buffer", "scope": picoseconds. Only parts that have maps are listed.
  ///  - "l2_bytes", "dram_bytes": an allocation's bytes.
  ///  - "counter": what was added. "branch", "loop", "instructions": active lanes.
  ///  - "shared": the requests to shared memory in which no lane had a pixel.
  std::string of;
  std::string pass;
  std::uint64_t count = 0;
  std::string name{};  ///< Of a buffer, scope, allocation, counter or loop.
  std::string file{};  ///< With `line` and `callers`: the place of a "line" or "branch".
  std::uint32_t line = 0;
  std::vector<SourceLocation> callers{};
};

/// The frame's time. It is modelled, and never measured.
struct CostReport {
  double seconds = 0;
  /// The keys in `units` of the busiest unit and the next. Units in `unseen` are not considered.
  std::string limit, runner_up;
  std::map<std::string, double> units;  ///< The seconds that each unit would need alone.
  /// The units that the capture could not see. If there are any, `seconds` is a lower bound.
  std::vector<std::string> unseen;
  double least_seconds = 0;           ///< The time if each launch had only its longest block.
  double unmapped_seconds = 0;        ///< The time of the work that belongs to no pixel.
  std::uint64_t written_sectors = 0;  ///< An estimate of what L2 writes back to DRAM.
  // The time by buffer, scope, pass and line. Each list adds up to `seconds`.
  std::vector<NamedCost> buffers, scopes;
  std::vector<PassCost> passes;
  std::vector<LineCost> lines;
  std::vector<Finding> findings;  ///< The most promising is first.
};

struct MeasuredPass {
  std::string name;
  double seconds = 0;
  bool is_recorded = true;  ///< If not, as with a kernel that has no PTX, it is in no count or map.
};

struct MeasuredLine {
  std::string file;
  std::uint32_t line = 0;
  std::vector<SourceLocation> callers;
  double seconds = 0;
  /// Most of that is from basic blocks whose time the model has divided among several lines.
  bool is_divided = false;
};

/// One of the warps for which the frame's longest launch waits.
struct LastWarp {
  std::string pass;
  Region region;       ///< Of its pixels. Empty if it has none.
  double seconds = 0;  ///< From its start to its end.
};

/// What a GPU has measured, with nothing being recorded.
struct MeasuredReport {
  double seconds = 0;           ///< The median of repeated timings.
  double spread_seconds = 0;    ///< From the shortest of those to the longest. 0 after only one.
  double unmapped_seconds = 0;  ///< The time that the map lacks, since its work has no pixel.
  /// The time that the model has divided among the pixels, since no warp's clock could place it.
  double divided_seconds = 0;
  double empty_seconds = 0;  ///< How long an SM has no warp at the ends of launches, on average.
  /// The frame's time while warps, or basic blocks, read the clocks, over `seconds`. 0 if none did.
  double warp_clock_slowdown = 0, block_clock_slowdown = 0;
  std::vector<MeasuredPass> passes;
  std::vector<MeasuredLine> lines;
  std::vector<LastWarp> last_warps;
  /// By Nsight Compute's names. Empty without CUPTI, or if the driver refuses them.
  std::optional<std::map<std::string, double>> counters;
  MeasuredMaps pixels;
};

namespace detail {

struct FrameWork;

/// The data members of Report. They are a base class so that the writers need not include
/// report.hpp, which includes them.
struct ReportData : Breakdown {
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  bool complete = true;   ///< If not, `warnings` says why, and what to change.
  std::string backend;    ///< What recorded the trace.
  std::string simulator;  ///< Where the caches were simulated.
  Gpu gpu;
  ReplayReport replay;
  SampleReport sample;
  RecordingReport recording;
  std::map<std::string, std::string> labels;
  std::vector<std::string> warnings;
  std::uint64_t pixels_outside_frame = 0;  ///< How often a lane named such a pixel.

  PixelMap image;                     ///< The rendered frame as 0xRRGGBB, or empty.
  std::optional<Breakdown> textures;  ///< Fetches, counted as loads are, if a texture has a tag.
  std::vector<CounterReport> counters;
  std::vector<BranchReport> branches;
  std::vector<LoopReport> loops;
  std::vector<LaunchReport> launches;
  std::optional<Breakdown> local_memory;  ///< Accesses to local memory, counted as global ones are.
  // Only `dvrprof run` fills `code`, `instructions`, `shared`, `hooks` and `assumptions`.
  std::optional<CodeReport> code;
  std::optional<InstructionsReport> instructions;
  std::optional<SharedReport> shared;
  std::optional<HooksReport> hooks;
  std::vector<std::string> assumptions;
  std::optional<CostReport> cost;          ///< Empty in the reports of older releases.
  std::optional<MeasuredReport> measured;  ///< Empty unless a GPU has timed the frame.
  std::vector<UnmappedReport> unmapped;
  /// Source lines at which the CPU back end had to guess which lanes form one request.
  std::vector<SourceLocation> guesses;
  // Reports of the first release lack `unmapped_counts`, `sources` and `trace_digest`.
  std::optional<std::vector<UnmappedCount>> unmapped_counts;
  std::map<std::string, std::string>
      sources;               ///< From a file's path to its digest: see sources.hpp.
  std::string trace_digest;  ///< A hash of the addresses that each pixel loaded.
  /// The report was merged from reports that differ in capture or model. `warnings` says how.
  bool is_unlike_sum = false;
  std::uint32_t model = 1;  ///< The model_version that made the counts and the times.

  // The remaining members are not part of the JSON.
  SavedTrace saved_trace;
  /// What the time was modelled from, for the finding that needs an image which comes later.
  std::shared_ptr<const FrameWork> work;
  std::string trace_failure;  ///< Why Options::trace_path could not be written, or empty.
  /// The report has no counts because `dvrprof run` recorded the frame in place of the hooks.
  bool is_placeholder = false;
};

/// Makes a map of 0xRRGGBB from pixels of `channels` bytes each: 1 for grey, or 3 or 4, red first.
inline PixelMap pack_colours(const void* pixels, std::size_t count, unsigned channels) {
  PixelMap image(count);
  const auto* bytes = static_cast<const unsigned char*>(pixels);
  const std::size_t step = channels == 1 ? 0 : 1;
  for (std::size_t i = 0; i < count; ++i, bytes += channels)
    image.set(i, unsigned{bytes[0]} << 16 | unsigned{bytes[step]} << 8 | bytes[2 * step]);
  return image;
}

/// Turns a map of 0xRRGGBB into three bytes for each pixel, red first.
inline std::string rgb_bytes(const PixelMap& image) {
  std::string bytes;
  for (const u64 colour : image) {
    for (const u32 shift : {16, 8, 0}) bytes += static_cast<char>(colour >> shift);
  }
  return bytes;
}

/// Sets `instructions` and `shared` from `code`.
inline void set_headlines(ReportData& report) {
  report.instructions.reset();
  report.shared.reset();
  if (!report.code) return;
  const CodeTotals& code = *report.code;
  report.instructions = {code.instructions, code.active_lanes, code.machine_instructions};
  report.shared = {code.shared_requests, code.shared_wavefronts};
}

}  // namespace detail
}  // namespace dvrprof
