#include "capture/outcome.hpp"

#include <ranges>
#include <thread>

#include "capture/image/pixels.hpp"
#include "capture/measured.hpp"
#include "capture/tags.hpp"
#include "dvrprof/report/json_writer.hpp"
#include "dvrprof/report/limits.hpp"
#include "dvrprof/session/analyse.hpp"
#include "dvrprof/session/trace_writer.hpp"

namespace run {
namespace {

/// Recording::divergent, without the kernels whose threads have no pixels.
std::vector<u64> divergent_in_frame(const Recording& recording, const FramePixels& pixels) {
  std::map<const instrument::KernelFacts*, bool> has_pixels;
  for (const auto& [number, launch] : recording.launches)
    has_pixels[launch->facts] |= pixels.has_pixels(number);
  std::vector<u64> divergent = recording.divergent;
  for (const auto& [kernel, is_in_frame] : has_pixels) {
    if (!is_in_frame)
      std::fill(divergent.data() + kernel->first_block, divergent.data() + kernel->end_block, 0);
  }
  return divergent;
}

/// Maps for every branch would be most of a report, so only the most divergent lines get them.
void choose_branch_maps(const std::vector<u64>& divergent, Code& code) {
  std::map<u32, u64> by_location;
  for (size_t i = 0; i < code.blocks.size(); ++i) {
    if (divergent[i] != 0) by_location[code.blocks[i].location] += divergent[i];
  }
  std::vector<std::pair<u32, u64>> ranked(by_location.begin(), by_location.end());
  // Break ties by source line. Location numbers differ between the GPU and the emulator.
  std::stable_sort(ranked.begin(), ranked.end(), [&](const auto& a, const auto& b) {
    return a.second != b.second ? a.second > b.second
                                : InlinedLine::of(code.locations[a.first]) <
                                      InlinedLine::of(code.locations[b.first]);
  });
  ranked.resize(std::min<size_t>(ranked.size(), BlockFacts::max_branch_maps));
  for (CodeBlock& block : code.blocks) {
    for (size_t map = 0; block.facts.role == BlockFacts::branch && map < ranked.size(); ++map) {
      if (ranked[map].first == block.location) block.facts.branch_map = static_cast<u8>(map);
    }
  }
}

/// Adds the kernels' warnings to `remarks`, and warns of what PTX cannot show where the machine
/// code is unknown. Returns whether the machine code of every kernel is known.
bool note_kernels(const Recording& recording, bool is_emulated, Remarks& remarks) {
  bool has_machine_code = true;
  for (const auto& [number, launch] : recording.launches) {
    const instrument::KernelFacts& kernel = *launch->facts;
    const std::string& name = launch->info.name;
    if (kernel.yields) {
      remarks.assumptions.insert(
          "lanes reconverge as recorded in " + name +
          "; with an atomic or a volatile load in a loop, the bare kernel may make more requests");
    }
    for (const std::string& sentence : kernel.unparsed) remarks.note_missing_work(sentence);
    remarks.warnings.insert(kernel.warnings.begin(), kernel.warnings.end());
    if (kernel.declaration.line == 0)
      remarks.warnings.insert(
          "some kernels have no source lines; build with dvrprof-nvcc, or with -lineinfo (in "
          "Numba: lineinfo=True)");
    if (kernel.has_machine_code) continue;
    has_machine_code = false;
    remarks.warnings.insert(
        "the figures are those of the PTX, which can be far from the machine code's; put the "
        "toolkit's ptxas and nvdisasm on the path (conda-forge has the latter as cuda-nvdisasm)");
    if (is_emulated) {
      remarks.warnings.insert(
          "without the machine code, the emulator's lanes reconverge where the PTX suggests; a GPU "
          "may leave them apart, and make more requests than are counted");
    }
    if (kernel.spills)
      remarks.warnings.insert(name + " spills registers, and that local memory is not counted");
    if (kernel.calls) {
      remarks.warnings.insert(name + (kernel.recurses ? " uses recursion" : " makes calls") +
                              ", and the registers that are saved for that are not counted");
    }
  }
  return has_machine_code;
}

/// Whether ptxas or nvdisasm left a kernel without its machine code, as they do on a full disk.
bool has_tool_failed(const Recording& recording) {
  return std::any_of(recording.launches.begin(), recording.launches.end(), [](const auto& entry) {
    const instrument::KernelFacts& kernel = *entry.second->facts;
    return !kernel.has_machine_code && !kernel.unparsed.empty();
  });
}

/// A site's text is the opcode of its instruction.
bool reads_surfaces(const Trace& trace) {
  return std::any_of(trace.sites.begin(), trace.sites.end(),
                     [](const SourceSite& site) { return site.text.starts_with("suld"); });
}

/// Shows the buffer that --image names, by its size alone. The frame need not have stored to it.
void add_named_picture(const EndedFrame& frame, const std::vector<const Buffer*>& buffers,
                       CapturedFrame& captured) try {
  const std::string& wanted = frame.settings.image;
  std::set<std::string> names;
  for (const Buffer* buffer : buffers | std::views::reverse) {
    for (const auto& [name, address] : buffer->aliases) names.insert(name);
    const Picture* const whole =
        buffer->aliases.contains(wanted) ? frame.contents(*buffer) : nullptr;
    if (whole == nullptr) continue;
    Picture picture = *whole;
    if (buffer->array == nullptr) {
      const u64 begin = buffer->aliases.at(wanted);
      const auto own = buffer->claims.find(begin), next = buffer->claims.upper_bound(begin);
      if (next != buffer->claims.end()) picture.bytes.resize(next->first - buffer->begin);
      picture.bytes.erase(
          picture.bytes.begin(),
          picture.bytes.begin() + static_cast<std::ptrdiff_t>(begin - buffer->begin));
      picture.holds_floats = own != buffer->claims.end() && own->second.holds_floats;
    }
    return set_image(picture, frame.settings.image_format, captured);
  }
  if (names.contains(wanted)) throw std::runtime_error("it could not be read");
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "\"" : ", \"") + name + '"';
  throw std::runtime_error("no buffer has that name; there are " + (list.empty() ? "none" : list));
} catch (const std::runtime_error& error) {
  captured.trace.warnings.push_back("the image \"" + frame.settings.image +
                                    "\" is left out: " + error.what());
}

void add_picture(const EndedFrame& frame, const std::optional<FrameImage>& image,
                 const std::vector<const Buffer*>& buffers, CapturedFrame& captured) {
  const std::string& wanted = frame.settings.image;
  const bool fits = image && image->picture && image->shape.size.width == captured.width &&
                    image->shape.size.height == captured.height;
  const std::string& format = frame.settings.image_format;
  if (!wanted.empty() && !(fits && image->buffer->aliases.contains(wanted) &&
                           (format.empty() || format == image->shape.format)))
    return add_named_picture(frame, buffers, captured);
  if (!fits) return;
  try {
    set_image(*image->picture, image->shape.format, captured);
    if (format.empty() && !image->shape.format.empty())
      captured.trace.assumptions.push_back("the image is " + image->shape.format +
                                           ", with its top row first");
  } catch (const std::runtime_error&) {  // NOLINT(*-empty-catch): a surface's texels are no colours
  }
}

/// Whether the launches before that position build the scene: none has a thread for each pixel, or
/// is of a kernel that runs later too.
bool is_set_up(u64 position, const FrameImage& image, const Recording& recording) {
  std::set<const instrument::KernelFacts*> later;
  for (const auto& [number, launch] : recording.launches) {
    if (launch->position >= position) later.insert(launch->facts);
  }
  return std::ranges::none_of(recording.launches, [&](const auto& entry) {
    const Launch& launch = *entry.second;
    return launch.position < position &&
           (later.contains(launch.facts) || launch.facts->names_pixels ||
            launch.covers(image.shape.size));
  });
}

/// Leaves out the launches before the program began its only frame, or allocated that one's image.
void leave_out_set_up(const FrameImage* image, FrameRange& range, Recording& recording) {
  if (!range.may_have_set_up) return;
  u64 first = range.declared_at;
  if (first == 0 && image != nullptr &&
      is_set_up(image->buffer->launches_before + 1, *image, recording))
    first = image->buffer->launches_before + 1;
  if (std::ranges::none_of(recording.launches,
                           [&](const auto& run) { return run.second->position >= first; }))
    return;
  range.first = std::max(range.first, first);
  recording.keep_launches(range.first, range.last);
}

/// Says which launches the frame has, in the numbers that --launches takes.
void note_range(const FrameRange& range, const Recording& recording, Remarks& remarks) {
  u64 first = ~u64{0}, last = 0;
  for (const auto& [number, launch] : recording.launches) {
    first = std::min(first, launch->position);
    last = std::max(last, launch->position);
  }
  if (last <= 1) return;
  const std::string launches =
      first == last ? "launch " + std::to_string(first)
                    : "launches " + std::to_string(first) + '-' + std::to_string(last);
  if (range.number == 0) {
    if (first != last)
      remarks.assumptions.insert("the frame is the sum of " + launches + " (--launches)");
  } else {
    remarks.assumptions.insert(
        (range.may_have_set_up ? "the only frame" : "frame " + std::to_string(range.number)) +
        " is " + launches + " (--frame, --launches)");
  }
}

void add_remarks(const Remarks& remarks, Trace& trace) {
  trace.warnings.insert(trace.warnings.end(), remarks.warnings.begin(), remarks.warnings.end());
  trace.assumptions.assign(remarks.assumptions.begin(), remarks.assumptions.end());
  trace.interrupted |= remarks.is_incomplete;
}

/// Gives the trace its code and its launches.
void describe_trace(Recording& recording, Code code, bool is_emulated, Remarks& remarks) {
  Trace& trace = recording.trace;
  trace.sites[0].file = "other lines";
  trace.has_local = true;
  trace.code = std::move(code);
  trace.code.has_machine = note_kernels(recording, is_emulated, remarks);
  for (CodeBlock& block : trace.code.blocks) {
    if (block.facts.role == BlockFacts::constant_access)
      block.constant_bytes = recording.constant_bytes;
  }
  trace.launches.clear();
  for (const auto& [number, launch] : recording.launches) trace.launches[number] = launch->info;
}

}  // namespace

std::shared_ptr<const FrameWork> model_without_pixels(Capture& capture, Code code,
                                                      std::deque<Launch>& launches,
                                                      const std::vector<const Buffer*>& buffers,
                                                      const dvrprof::Gpu& gpu) {
  Remarks remarks;
  Recording recording = capture.finish(code, launches);
  describe_trace(recording, std::move(code), true, remarks);
  recording.trace.tiles.clear();
  capture.bind_pixels(recording.launches, [](WarpKey, u32) { return std::optional<u64>(); });
  capture.frame.gpu = gpu;
  capture.frame.tags = make_tags(buffers, reads_surfaces(recording.trace), remarks);
  capture.frame.ran_in_this_process = false;
  return analyse(capture.frame).work;
}

void send_outcome(EndedFrame frame, const RunChannel& channel, FrameLayout* layout) {
  Capture& capture = frame.capture;
  Recording recording = capture.finish(frame.code, frame.launches);
  FrameRange& range = frame.range;
  recording.keep_launches(range.first, range.last);
  const Extent given = frame.settings.size;
  const std::optional<FrameImage> image = find_image(
      {frame.settings,
       given.width != 0 ? FrameSize{given.width, given.height} : frame.declared_size,
       frame.buffers.of_launches(range.first, range.last), recording.launches,
       [&](const StoreFilter& filter) { return capture.stores(filter); }, frame.contents},
      frame.remarks);
  leave_out_set_up(image ? &*image : nullptr, range, recording);
  note_range(range, recording, frame.remarks);
  const std::vector<const Buffer*> buffers = frame.buffers.of_launches(range.first, range.last);

  if (frame.settings.tries) {
    TryOutcome& tried = frame.outcome.tried = add_up_tries(recording);
    for (const std::string& assumption : frame.remarks.assumptions) {
      if (assumption.ends_with("--launches)")) tried.notes.insert(assumption);
    }
    tried.notes.insert(frame.remarks.warnings.begin(), frame.remarks.warnings.end());
    return channel.send(RunChannel::outcome, frame.outcome);
  }
  Trace& trace = recording.trace;
  describe_trace(recording, std::move(frame.code), frame.settings.emulated, frame.remarks);

  const FramePixels pixels(frame.settings, frame.declared_size, recording,
                           image ? &*image : nullptr, frame.remarks);
  const auto [width, height] = pixels.size();
  choose_branch_maps(divergent_in_frame(recording, pixels), trace.code);
  pixels.clip(trace.tiles);
  pixels.bind(capture);
  CapturedFrame& captured = capture.frame;
  captured.width = width;
  captured.height = height;
  captured.gpu = frame.gpu;
  captured.tags = make_tags(buffers, reads_surfaces(trace), frame.remarks);
  add_remarks(frame.remarks, trace);
  add_picture(frame, image, buffers, captured);

  dvrprof::Report report = analyse(captured);
  add_times(recording, frame.unrecorded, range, pixels, report);
  RunOutcome& outcome = frame.outcome;
  outcome.is_cut_short |= report.recording.lost_records != 0 || has_tool_failed(recording);
  const std::string& path = outcome.is_cut_short || outcome.was_reset ? frame.settings.partial_trace
                                                                      : frame.settings.saved_trace;
  if (!path.empty() && has_counts(report)) save_trace(path, captured, report);
  if (layout != nullptr) {
    const bool is_shown = image && image->picture && !report.image.empty() &&
                          image->shape.size.width == width && image->shape.size.height == height;
    *layout = learn_layout(recording, pixels, *report.work, is_shown ? &*image : nullptr);
  }
  outcome.live.number = range.number;
  outcome.live.is_profiled = true;
  send_report(report, outcome, channel);
}

void send_report(const dvrprof::Report& report, RunOutcome outcome, const RunChannel& channel) {
  while (channel.has(RunChannel::outcome))
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  // Buffer the JSON's thousands of small pieces. Send a large piece, the maps, without a copy.
  std::string text;
  const auto send = [&](std::string_view bytes) {
    if (bytes.size() < mib) {
      text += bytes;
      return;
    }
    channel.append(RunChannel::report, std::exchange(text, {}));
    channel.append(RunChannel::report, bytes);
  };
  JsonWriter::write(report, send, JsonWriter::Maps::compact);
  channel.append(RunChannel::report, text);
  outcome.trace_failure = report.trace_failure;
  outcome.live.is_measured = report.measured.has_value();
  outcome.live.seconds = report.measured ? report.measured->seconds
                         : report.cost   ? report.cost->seconds
                                         : 0;
  channel.send(RunChannel::outcome, outcome);
}

}  // namespace run
