#include "tools/launch/child.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <future>
#include <stdexcept>

namespace tools {
namespace {

void handle_endings(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) std::signal(number, handler);
}

}  // namespace

int run_child(std::vector<std::string> words, const std::function<void()>& each_second) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  static pid_t child = 0;
  if (const int error =
          ::posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ))
    throw std::runtime_error("cannot run " + words[0] + ": " + std::strerror(error));

  handle_endings([](int number) { ::kill(child, number); });
  std::future<int> ending = std::async(std::launch::async, [] {
    int status = 0;
    while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    handle_endings([](int number) { std::signal(number, SIG_DFL); });
    return status;
  });
  while (ending.wait_for(std::chrono::seconds(1)) == std::future_status::timeout) each_second();
  const int status = ending.get();
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace tools
