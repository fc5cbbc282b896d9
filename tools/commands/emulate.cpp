// `dvrprof emulate` runs a CUDA program with no GPU.
#include "tools/launch/emulate.hpp"

#include "dvrprof/model/gpu_json.hpp"
#include "tools/commands/commands.hpp"

namespace tools {

void add_emulate(CLI::App& app) {
  static EmulateCommand command;
  CLI::App& emulate = *app.add_subcommand("emulate", "Run a CUDA program on the CPU, with no GPU");
  emulate.add_option("program", command.program, "After --: the program and its arguments")
      ->required();
  emulate.positionals_at_end();
  const auto add_number = [&](const char* flag, const char* name, std::uint64_t least,
                              std::uint64_t most, const char* help) {
    const auto keep = [name](std::uint64_t number) {
      command.options[name] = std::to_string(number);
    };
    emulate.add_option_function<std::uint64_t>(flag, keep, help)
        ->type_name("N")
        ->check(CLI::Range(least, most).description(""));
  };
  add_number("--seed", "SEED", 0, 1ULL << 62, "The order in which warps interleave [0]");
  emulate
      .add_option_function<std::string>(
          "--gpu",
          [](const std::string& name) {
            using namespace dvrprof::detail;
            command.options["GPU"] = json_text(gpu_to_json(find_gpu(name)));
          },
          "The GPU to imitate: one that `dvrprof gpus` lists, or a JSON file [an H100 with 4 SMs]")
      ->type_name("NAME");
  add_number("--sms", "SMS", 1, 1024, "Multiprocessors [those of --gpu, or 4]");
  add_number("--threads", "THREADS", 1, 1024,
             "Run blocks on so many cores, in long turns [one core, and short turns]");
  add_number("--memory", "MEMORY", 1, 1 << 18, "Device memory in MiB [4096]");
  add_number("--watchdog", "WATCHDOG", 0, 1 << 20,
             "Seconds without progress that count as a deadlock; 0 for never [20]");
  add_number("--latency", "LATENCY", 0, 1 << 20,
             "Milliseconds by which an idle device delays work that nobody waits for [5]");
  emulate.add_flag_callback(
      "--display", [&] { command.options["DISPLAY"] = "1"; },
      "Claim to limit a kernel's time, as a GPU with a display does");
  emulate.add_flag_callback(
      "--stats", [&] { command.options["STATS"] = "1"; }, "Print counts for each kernel at exit");
  emulate
      .add_option_function<std::string>(
          "--trace", [&](const std::string& path) { command.options["TRACE"] = path; },
          "List every access to global memory, as text; %p becomes the process id")
      ->type_name("FILE");
  emulate.footer(
      "Build the program with nvcc -cudart shared. The exit status is the program's, or 70 for a\n"
      "fault or deadlock, or 71 for something that the emulator lacks.");
  emulate.callback([&] { tools::emulate(command); });
}

}  // namespace tools
