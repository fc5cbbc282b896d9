#include "tools/launch/child.hpp"

#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
#include <csignal>
#include <filesystem>
#include <future>
#include <sstream>
#include <stdexcept>

namespace tools {
namespace {

void handle_endings(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) std::signal(number, handler);
}

/// Searches PATH for a program, as a shell does. Boost's search would need a compiled library.
std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  const char* const path = std::getenv("PATH");
  std::istringstream folders(std::string(path != nullptr ? path : "/bin:/usr/bin") + ':');
  for (std::string folder; std::getline(folders, folder, ':');) {
    const std::filesystem::path file = std::filesystem::path(folder) / name;
    if (::access(file.c_str(), X_OK) == 0 && !is_directory(file)) return file;
  }
  throw std::system_error(ENOENT, std::generic_category());
}

boost::process::child start_program(const std::vector<std::string>& words) try {
  namespace process = boost::process;
  const std::string file = find_program(words[0]);
  // With SIGCHLD ignored, waiting would give no exit status. The child gets the old handler back.
  const auto inherited = std::signal(SIGCHLD, SIG_DFL);
  // The program's argv[0] stays as the user typed it.
  return process::child(
      process::exe = words[0], process::args = std::vector(words.begin() + 1, words.end()),
      process::extend::on_setup([&](auto& executor) { executor.exe = file.c_str(); }),
      process::extend::on_exec_setup([&](auto&) { std::signal(SIGCHLD, inherited); }));
} catch (const std::system_error& error) {
  throw std::runtime_error("cannot run " + words[0] + ": " + error.code().message());
}

}  // namespace

int run_child(const std::vector<std::string>& words, const std::function<void()>& poll) {
  boost::process::child child = start_program(words);
  child.detach();
  static pid_t id = 0;
  id = child.id();
  handle_endings([](int number) { ::kill(id, number); });
  std::future<int> ending = std::async(std::launch::async, [&] {
    child.wait();
    handle_endings([](int number) { std::signal(number, SIG_DFL); });
    return child.native_exit_code();
  });
  while (ending.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout) poll();
  const int status = ending.get();
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace tools
