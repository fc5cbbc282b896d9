#include "tools/live/live_run.hpp"

#include <fmt/ranges.h>

#include "io/text.hpp"
#include "tools/launch/child.hpp"
#include "tools/launch/delivery.hpp"
#include "tools/live/live_site.hpp"

namespace tools {
namespace {

using run::RunChannel;

/// The program waits for nothing but this, so no browser can hold it up.
void take_frame(const RunChannel& channel, HeldFrames& frames) {
  if (!channel.has(RunChannel::outcome)) return;
  const std::set<std::string> omissions = read_lines(channel, RunChannel::omissions);
  const auto frame =
      std::make_shared<HeldFrame>(HeldFrame{channel.receive<run::RunOutcome>(RunChannel::outcome),
                                            channel.read(RunChannel::report),
                                            {omissions.begin(), omissions.end()}});
  channel.clear(RunChannel::report);
  channel.clear(RunChannel::outcome);
  frames.add(frame);
}

int serve(const RunCommand& command, const run::RunSettings& settings, const RunChannel& channel) {
  HeldFrames frames(command.output, settings.has_clocks,
                    [&] { channel.append(RunChannel::requests, "?"); });
  LiveSite site(frames);
  int status = 0;
  {
    const io::LocalServer server(
        command.live_port.value_or(0),
        [&](const io::HttpRequest& request) { return site.answer(request); });
    fmt::print(stderr, "dvrprof: the live viewer is at {}\n", server.url());
    const auto poll = [&] {
      answer_program(settings, channel);
      take_frame(channel, frames);
      frames.set_remark(channel.read(RunChannel::failure));
    };
    status = run_child(command.program, std::chrono::milliseconds(2), poll, [&] {
      return Grandchild{std::atoi(channel.read(RunChannel::claims).c_str()), true};
    });
  }
  take_frame(channel, frames);
  for (const std::string& path : frames.saved_paths())
    fmt::print(stderr, "wrote {}\n", io::printable(path));
  if (const FramePtr last = frames.last_profiled()) {
    channel.clear(RunChannel::report);  // a program that was killed may have left part of one
    channel.append(RunChannel::report, last->report);
    channel.send(RunChannel::outcome, last->outcome);
    for (const std::string& failure : read_lines(channel, RunChannel::failure))
      fmt::print(stderr, "dvrprof: after frame {}, {}\n", last->outcome.live.number, failure);
  }
  return status;
}

}  // namespace

RunResult run_live(const RunCommand& command) { return run_program(command, serve); }

}  // namespace tools
