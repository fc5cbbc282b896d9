#include "tools/emulator/program/assembler.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

#include "tools/emulator/hardware.hpp"

namespace emulator {
namespace {

namespace fs = std::filesystem;
using RegisterCounts = std::map<std::string, u32>;

std::string contents_of(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

// Runs a program of the CUDA Toolkit: that on the path, or else that which built the emulator.
// The profiled program may reap its children, so success is told by `output` and not by a status.
void run_tool(std::vector<std::string> words, const fs::path& output) {
  words.insert(words.end(), {"-o", output});
  std::vector<char*> arguments, environment;
  for (std::string& word : words) arguments.push_back(word.data());
  for (char** entry = environ; *entry; entry++)
    if (!std::string_view(*entry).starts_with("LD_PRELOAD=")) environment.push_back(*entry);
  arguments.push_back(nullptr), environment.push_back(nullptr);

  const fs::path log = output.string() + ".log";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const auto start = [&](const std::string& program) {
    return posix_spawnp(&child, program.c_str(), &actions, nullptr, arguments.data(),
                        environment.data()) == 0;
  };
  const bool started = start(words[0]) || start(EMULATOR_TOOLKIT_BIN "/" + words[0]);
  posix_spawn_file_actions_destroy(&actions);
  if (!started) throw Error(words[0] + " is not on the path");
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  const std::string said = contents_of(log);
  if (!fs::exists(output)) throw Error(said.substr(0, said.find('\n')));
}

RegisterCounts assemble(const std::vector<FatbinEntry>& units, bool linked,
                        const fs::path& folder) {
  u32 architecture = device_architecture;
  for (const FatbinEntry& unit : units) architecture = std::max(architecture, unit.architecture());
  const std::string target = "-arch=sm_" + std::to_string(architecture);
  std::vector<std::string> link = {"nvlink", target};
  for (const FatbinEntry& unit : units) {
    const std::string stem = folder / std::to_string(link.size());
    std::ofstream(stem + ".ptx") << unit.contents();
    std::vector<std::string> words = {"ptxas", target, stem + ".ptx"};
    std::istringstream given(unit.ptxas_options());
    words.insert(words.end(), std::istream_iterator<std::string>(given), {});
    run_tool(words, link.emplace_back(stem + ".cubin"));
  }
  if (linked) run_tool(link, folder / "linked.cubin");
  return read_register_counts(
      contents_of(linked ? folder / "linked.cubin" : fs::path(link.back())));
}

// Empty if the user has no home.
fs::path cache_file(const std::vector<FatbinEntry>& units) {
  std::string all;
  for (const FatbinEntry& unit : units) all += unit.ptxas_options() + unit.contents();
  const char *cache = std::getenv("XDG_CACHE_HOME"), *home = std::getenv("HOME");
  if (!cache && !home) return {};
  return (cache ? fs::path(cache) : fs::path(home) / ".cache") / "dvrprof" /
         format("registers-%zx-%016zx", all.size(), std::hash<std::string>()(all));
}

// A cache that cannot be written only costs time.
void remember(const RegisterCounts& counts, const fs::path& file) {
  std::error_code ignored;
  fs::create_directories(file.parent_path(), ignored);
  const fs::path draft = file.string() + '.' + std::to_string(getpid());
  std::ofstream out(draft);
  for (const auto& [name, count] : counts) out << name << ' ' << count << '\n';
  if (out.flush()) fs::rename(draft, file, ignored);
  fs::remove(draft, ignored);
}

}  // namespace

RegisterCounts assemble_for_registers(const std::vector<FatbinEntry>& units, bool linked) {
  RegisterCounts counts;
  const fs::path cached = cache_file(units);
  std::ifstream known(cached);
  for (std::string name; known >> name;) known >> counts[name];
  if (!counts.empty()) return counts;

  std::error_code ignored;
  std::string folder = fs::temp_directory_path(ignored) / "dvrprof-XXXXXX";
  try {
    if (!mkdtemp(folder.data())) throw Error("cannot create " + folder);
    counts = assemble(units, linked, folder);
    if (!cached.empty()) remember(counts, cached);
  } catch (const Error& error) {
    std::fprintf(stderr,
                 "dvrprof emulate: warning: the kernels' registers are unknown, and will limit no "
                 "launch (%s); build the program with -arch=sm_90\n",
                 error.what());
  }
  fs::remove_all(folder, ignored);
  return counts;
}

}  // namespace emulator
