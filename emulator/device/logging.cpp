#include "emulator/device/logging.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "emulator/device/warp.hpp"
#include "emulator/memory.hpp"

namespace emulator {
namespace {

constexpr size_t trace_buffer = 1 << 20;
constexpr u64 sector_bytes = 32;

struct State {
  int file = -1;
  std::string buffer;
  std::vector<std::pair<const Kernel*, Counters>> totals;  // per kernel, in order of completion
};

State& state() { return never_destroyed<State>(); }

bool tracing() { return !options().trace.empty(); }

void trace_line(const std::string& line) {
  State& s = state();
  if (s.file < 0) {
    std::string path = options().trace;
    if (size_t at = path.find("%p"); at != path.npos) path.replace(at, 2, std::to_string(getpid()));
    s.file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (s.file < 0) die(exit_unsupported, "cannot write the trace to " + path);
  }
  s.buffer.append(line).push_back('\n');
  if (s.buffer.size() > trace_buffer) flush_trace();
}

std::string source_text(const Function& function, SourceLine source) {
  const auto& files = function.text->module->files;
  auto file = files.find(source.file);
  return file == files.end() ? "-" : file->second + ':' + std::to_string(source.line);
}

// Escapes spaces as %20, since spaces separate the fields of a --trace line.
std::string field(std::string text) {
  for (size_t at; (at = text.find(' ')) != text.npos;) text.replace(at, 1, "%20");
  return text;
}

}  // namespace

void flush_trace() {
  std::string text = std::exchange(state().buffer, {});
  for (std::string_view rest = text; !rest.empty();) {
    ssize_t written = write(state().file, rest.data(), rest.size());
    if (written < 0 && errno != EINTR)
      die(exit_unsupported, format("cannot write the trace: %s", std::strerror(errno)));
    rest.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

void trace_allocation(const char* event, const Allocation& a) {
  if (tracing())
    trace_line(format("%s %u %s %lx %lu %s", event, a.id, a.kind_name(), a.begin, a.size,
                      a.name.empty() ? "-" : field(a.name).c_str()));
}

void trace_launch(const Launch& l) {
  if (tracing())
    trace_line(format("launch %lu %u,%u,%u %u,%u,%u %s", l.number, l.grid[0], l.grid[1], l.grid[2],
                      l.block[0], l.block[1], l.block[2], l.kernel->name.c_str()));
}

void record_access(const Warp& warp, const Instruction& in, Access access, u32 bytes, u32 mask,
                   const u64* addresses) {
  const Block& block = *warp.block;
  if (options().stats) {
    Counters& counters = warp.block->counters;
    u64 sectors[warp_size], *end = sectors;
    for_lanes(mask, [&](int lane) { *end++ = addresses[lane] / sector_bytes; });
    std::sort(sectors, end);
    counters.requests++;
    counters.sectors +=
        (std::unique(sectors, end) - sectors) * ((bytes + sector_bytes - 1) / sector_bytes);
    if (access == Access::atomic) counters.atomics += std::popcount(mask);
  }
  if (!tracing()) return;
  static const char* const kinds[] = {"ld", "st", "atom"};
  std::string line =
      format("%s %lu %u,%u,%u %u %u %u %s %s %s %u %08x", kinds[int(access)], block.launch->number,
             block.index[0], block.index[1], block.index[2], warp.index, block.sm, in.line,
             field(source_text(warp.function(), in.source)).c_str(),
             field(source_text(warp.function(), in.outermost)).c_str(),
             std::string(in.opcode).c_str(), bytes, mask);
  for_lanes(mask, [&](int lane) {
    char text[20] = " ";
    line.append(text, std::to_chars(text + 1, std::end(text), addresses[lane], 16).ptr);
  });
  trace_line(line);
}

void record_finished(const Launch& launch) {
  flush_trace();
  if (!options().stats) return;
  auto& totals = state().totals;
  auto it = std::find_if(totals.begin(), totals.end(),
                         [&](auto& entry) { return entry.first == launch.kernel; });
  Counters& total =
      (it == totals.end() ? totals.emplace_back(launch.kernel, Counters{}) : *it).second;
  total.launches++;
  total.add(launch.counters);
}

void print_stats() {
  if (state().totals.empty()) return;
  std::fflush(stdout);
  std::fprintf(stderr, "dvrprof emulate: %8s %13s %6s %11s %11s %11s  kernel\n", "launches",
               "instructions", "lanes", "requests", "sectors", "atomics");
  for (auto& [kernel, c] : state().totals)
    std::fprintf(stderr, "dvrprof emulate: %8lu %13lu %6.2f %11lu %11lu %11lu  %s\n", c.launches,
                 c.instructions, double(c.lanes) / std::max(double(c.instructions), 1.0),
                 c.requests, c.sectors, c.atomics, kernel->name.c_str());
}

std::string describe_location(const Function& function, const Instruction& in) {
  std::string text = format("PTX line %u", in.line);
  if (!in.opcode.empty()) text += " (" + std::string(in.opcode) + ")";
  std::string source = source_text(function, in.source),
              outermost = source_text(function, in.outermost);
  if (source != "-") text += ", " + source;
  if (outermost != source) text += ", inlined at " + outermost;
  return text;
}

}  // namespace emulator
