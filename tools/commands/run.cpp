// `dvrprof run` profiles a CUDA program that has no hooks.
#include "tools/launch/run.hpp"

#include "io/arguments.hpp"
#include "tools/commands/commands.hpp"
#include "tools/live/live_run.hpp"

namespace tools {

void add_program_options(CLI::App& run, RunCommand& command) {
  run.add_option("program", command.program, "After --: the program and its arguments")->required();
  run.positionals_at_end();
  run.add_option("--capture", command.capture,
                 "What records [instrumented if there is a GPU, else emulator]")
      ->check(CLI::IsMember({"emulator", "instrumented"}));
  run.add_option("--gpu", command.gpu,
                 "The model: a preset or a JSON file [the GPU in use, or h100]");
  run.add_option("--image", command.image,
                 "The buffer that holds the rendered frame [found from the stores]")
      ->type_name("BUFFER[:FORMAT]");
  add_report_options(run, command.saved_trace, command.labels, command.threads);
  run.option_defaults()->group("The frame");
  add_launch_options(run, command.import);
  run.get_option("--kernel")
      ->description("Take only the kernel of this name, or else those whose names hold the text");
  CLI::Option* const frame = run.add_option("--frame", command.frame,
                                            "Take this frame, counted from 1 [2, or the only one]")
                                 ->check(CLI::PositiveNumber);
  run.add_option("--launches", command.launches, "Take these launches as the frame, counted from 1")
      ->type_name("all|FIRST[-LAST]")
      ->excludes(frame);
}

void finish_run(const RunResult& result) {
  if (!result.written.empty()) say_written(result.written);
  for (const std::string& problem : result.problems) say_error(problem);
  throw ExitStatus{result.status};
}

void add_run(CLI::App& app) {
  static RunCommand command;
  CLI::App& run =
      *app.add_subcommand("run", "Profile a CUDA program that has no hooks, on a GPU or with none");
  run.add_option("-o,--output", command.output, "The report to write [frame.dvrprof]");
  run.add_option("--sample", command.sample,
                 "Record one block in N; 1 records all [on a GPU, about 20 ms of each launch]")
      ->type_name("N")
      ->check(CLI::Range(1, 4096));
  run.add_flag("!--no-timing", command.times,
               "Only record: run each launch once, and measure no time on a GPU");
  run.add_flag("!--no-counters", command.counts,
               "Do not read the GPU's counters, which takes time");
  static std::uint16_t port = 0;
  CLI::Option* const live =
      run.add_option("--live", port,
                     "Serve the viewer on the loopback address, and follow the program's frames")
          ->expected(0, 1)
          ->default_str("0")
          ->type_name("[PORT]");
  add_program_options(run, command);
  live->excludes("--launches")->excludes("--save-trace");
  run.footer(
      "On a GPU it takes any program as it is; -lineinfo -g add lines and names. With no GPU, "
      "build\n"
      "a program that has the static runtime with dvrprof-nvcc. The "
      "summary\ngoes to standard error, and the exit status is the program's, or 2 if an output is "
      "missing.\nA run that fails leaves an earlier report as it is, and writes another beside it, "
      "such as\nframe.partial.dvrprof.");
  run.callback([live] {
    if (*live) command.live_port = port;
    finish_run(*live ? run_live(command) : run_program(command));
  });
}

}  // namespace tools
