#include "ptx/tool.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <mutex>
#include <sstream>

namespace ptx {
namespace {

// The profiled program may reap its children or ignore SIGCHLD, and then waitpid gives no status.
// So a shell runs the tool, and writes its status to descriptor 3.
constexpr const char* plain_script = R"(shift; "$@"; echo $? >&3)";

// This one first gives the files in $1 names that end in .cubin: links in a private folder. It
// ignores interrupts, which linking is too quick to need, so that it always removes the folder.
constexpr const char* naming_script = R"(
  trap '' HUP INT QUIT TERM
  folder=$(command -p mktemp -d --tmpdir dvrprof-XXXXXX) || exit
  files=$1 status=0
  shift
  for file in $files; do
    command -p ln -s "$file" "$folder/${file##*/}.cubin" || status=1
    set -- "$@" "$folder/${file##*/}.cubin"
  done
  [ $status != 0 ] || "$@" || status=$?
  command -p rm -rf "$folder"
  echo $status >&3)";

/// The line that says what went wrong. Warnings may come before it.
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
    // The version, since the file may be a script that calls another. The file, since a patched
    // one may give the same version.
    std::error_code ignored;
    identity = ToolCall(name).run({"--version"}).printed + canonical(program, ignored).string() +
               ' ' + std::to_string(file_size(program, ignored)) + ' ' +
               std::to_string(last_write_time(program, ignored).time_since_epoch().count());
  }
  return identity;
}

ToolCall::Result ToolCall::run(const std::vector<std::string>& arguments) const {
  const std::filesystem::path program = find_tool(tool_);
  if (program.empty()) throw Error(tool_ + " is not on the path");
  std::vector<std::string> words = {"sh", "-c",    cubins_.empty() ? plain_script : naming_script,
                                    "sh", cubins_, program};
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> pointers, environment;
  for (std::string& word : words) pointers.push_back(word.data());
  for (char** entry = environ; *entry; entry++)
    if (!std::string_view(*entry).starts_with("LD_PRELOAD=")) environment.push_back(*entry);
  pointers.push_back(nullptr), environment.push_back(nullptr);

  const File printed, messages, status;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, printed.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, messages.descriptor(), STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, status.descriptor(), 3);
  // A descriptor that is copied onto itself stays open in the child.
  posix_spawn_file_actions_adddup2(&actions, output_.descriptor(), output_.descriptor());
  for (const File& file : files_)
    posix_spawn_file_actions_adddup2(&actions, file.descriptor(), file.descriptor());
  posix_spawnattr_t attributes;
  sigset_t restored;
  sigemptyset(&restored);
  sigaddset(&restored, SIGCHLD);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &restored);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  const int failure =
      posix_spawn(&child, "/bin/sh", &actions, &attributes, pointers.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw Error("cannot run " + tool_ + ": " + std::strerror(failure));
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));

  const std::string ending = status.read(), said = messages.read();
  if (ending == "0\n") return {output_.read(), printed.read(), said};
  throw Error(program.string() + " failed" +
              (ending.empty() ? "" : " with status " + ending.substr(0, ending.find('\n'))) +
              (said.empty() ? "" : ": " + reason_in(said)));
}

}  // namespace ptx
