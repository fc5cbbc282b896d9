#include "ptx/tool.hpp"

#include <semaphore.h>

#include <algorithm>
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/env.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/posix.hpp>
#include <map>
#include <mutex>
#include <sstream>

#include "ptx/own_threads.hpp"

namespace ptx {
namespace {

// The profiled program may reap its children or ignore SIGCHLD, and then waitpid gives no status.
// So a shell runs the tool, and writes the status to a file. Any cubins first get links with the
// names that nvlink wants, in a private folder. The shell then ignores interrupts, which linking is
// too quick to need, so that it always removes the folder.
constexpr const char* tool_script = R"(
  exec </dev/null >"$1" 2>"$2" 3>"$3"
  cubins=$4 folder= status=0
  shift 4
  if [ -n "$cubins" ]; then
    trap '' HUP INT QUIT TERM
    folder=$(command -p mktemp -d --tmpdir dvrprof-XXXXXX) || exit
  fi
  for cubin in $cubins; do
    command -p ln -s "$cubin" "$folder/${cubin##*/}.cubin" || status=1
    set -- "$@" "$folder/${cubin##*/}.cubin"
  done
  [ $status != 0 ] || "$@" || status=$?
  [ -z "$folder" ] || command -p rm -rf "$folder"
  echo $status >&3)";

/// Limits the tools that run at once to the number of cores. The constructor waits for a free core.
class ToolSlot {
 public:
  ToolSlot() { TEMP_FAILURE_RETRY(sem_wait(free_cores())); }
  ToolSlot(const ToolSlot&) = delete;
  ~ToolSlot() { sem_post(free_cores()); }

 private:
  static sem_t* free_cores() {
    static sem_t cores;
    [[maybe_unused]] static const int made =
        sem_init(&cores, 0, std::max(2U, std::thread::hardware_concurrency()));
    return &cores;
  }
};

/// The first line of a tool's messages with "error" or "fatal", or else the first line.
std::string reason_in(const std::string& said) {
  const size_t error = std::min(said.find("error"), said.find("fatal"));
  const size_t begin = error == said.npos ? 0 : said.rfind('\n', error) + 1;
  return said.substr(begin, std::min<size_t>(said.find('\n', begin) - begin, 300));
}

}  // namespace

std::filesystem::path find_tool(const std::string& name) {
  const char* const path = std::getenv("PATH");
  std::istringstream folders(std::string(path ? path : "") + ":" PTX_TOOLKIT_BIN);
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::filesystem::path program = std::filesystem::path(folder) / name;
    if (!folder.empty() && access(program.c_str(), X_OK) == 0) return program;
  }
  return {};
}

std::string tool_identity(const std::string& name) {
  static auto& mutex = *new std::mutex;
  static auto& known = *new std::map<std::filesystem::path, std::string>;
  const std::filesystem::path program = find_tool(name);
  if (program.empty()) return "";
  const std::lock_guard lock(mutex);
  std::string& identity = known[program];
  if (identity.empty()) {
    // Use both the version and the file: a wrapper script stays the same when its tool changes, and
    // a patched tool may print the same version.
    std::error_code ignored;
    identity = ToolCall(name).start({"--version"}).get().printed +
               canonical(program, ignored).string() + ' ' +
               std::to_string(file_size(program, ignored)) + ' ' +
               std::to_string(last_write_time(program, ignored).time_since_epoch().count());
  }
  return identity;
}

ToolCall::ToolCall(const std::string& tool) : program_(find_tool(tool)) {
  if (program_.empty()) throw Error(tool + " is not on the path");
  output_ = input({});
}

// The path is /proc/PID/fd/N of this process, so the tool needs to inherit no descriptor.
std::string ToolCall::input(std::string_view bytes) try {
  files_.emplace_back(dvrprof::detail::File::in_memory()).write(bytes);
  return "/proc" / std::filesystem::read_symlink("/proc/self") / "fd" /
         std::to_string(files_.back().descriptor());
} catch (const std::system_error& error) {
  throw Error("cannot run " + program_.string() + ": " + error.what());
}

std::future<ToolCall::Result> ToolCall::start(const std::vector<std::string>& arguments) {
  namespace process = boost::process;
  const size_t streams = files_.size();
  std::vector<std::string> words = {"-c",      tool_script, "sh",    input({}),
                                    input({}), input({}),   cubins_, program_};
  words.insert(words.end(), arguments.begin(), arguments.end());
  // Copied on this thread, since the program may change its environment while the tool waits.
  process::environment environment = boost::this_process::environment();
  environment.erase("LD_PRELOAD");

  auto run = [streams, words, environment, program = program_.string(),
              files = std::move(files_)]() -> Result {
    try {
      const ToolSlot slot;
      // Use vfork: fork would copy a large process's page tables, and run its fork handlers.
      process::child shell(process::exe = std::string("/bin/sh"), process::args = words,
                           process::environment(environment), process::posix::use_vfork);
      std::error_code reaped_by_the_program;
      shell.wait(reaped_by_the_program);
      shell.detach();
      const std::string said = files[streams + 1].read(), status = files[streams + 2].read();
      if (status == "0\n") return {files[0].read(), files[streams].read(), said};
      throw Error(program + " failed" +
                  (status.empty() ? "" : " with status " + status.substr(0, status.find('\n'))) +
                  (said.empty() ? "" : ": " + reason_in(said)));
    } catch (const std::system_error& error) {
      throw Error("cannot run " + program + ": " + error.what());
    }
  };
  return start_own_thread(std::move(run));
}

}  // namespace ptx
