#include "tools/launch/child.hpp"

#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>
#include <sstream>
#include <stdexcept>
#include <thread>

#include "tools/launch/signal_relay.hpp"

namespace tools {
namespace {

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

/// A field of /proc/ID/status, or nothing if the process is gone.
std::string status_field(pid_t id, const std::string& name) {
  std::ifstream status("/proc/" + std::to_string(id) + "/status");
  for (std::string line; std::getline(status, line);) {
    if (line.rfind(name + ":\t", 0) == 0) return line.substr(name.size() + 2);
  }
  return "";
}

bool is_running(pid_t id) {
  const std::string state = status_field(id, "State");
  return !state.empty() && state[0] != 'Z';
}

bool catches(pid_t id, int number) {
  return (std::strtoull(status_field(id, "SigCgt").c_str(), nullptr, 16) >> (number - 1) & 1) != 0;
}

}  // namespace

int run_child(const std::vector<std::string>& words, std::chrono::milliseconds pause,
              const std::function<void()>& poll, const std::function<Grandchild()>& grandchild) {
  boost::process::child child = start_program(words);
  child.detach();
  const pid_t id = child.id();
  SignalRelay signals;
  std::future<int> ending = std::async(std::launch::async, [&] {
    child.wait();
    return child.native_exit_code();
  });
  for (;;) {
    const bool has_ended = ending.wait_for(pause) == std::future_status::ready;
    const Grandchild other = grandchild();
    const bool is_other_running = other.id > 0 && other.id != id && is_running(other.id);
    if (has_ended && !(is_other_running && other.is_awaited)) break;
    if (has_ended) std::this_thread::sleep_for(pause);
    for (const int number : signals.take()) {
      // A wrapper that catches the signal may pass it on itself. Shells catch Ctrl-C, and do not.
      if (is_other_running && (has_ended || number == SIGINT || !catches(id, number)))
        ::kill(other.id, number);
      if (!has_ended) ::kill(id, number);
    }
    poll();
  }
  const int status = ending.get();
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace tools
