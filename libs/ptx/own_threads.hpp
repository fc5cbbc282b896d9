// Tells dvrprof's threads from those of the program that it is loaded into. The names of its own
// begin with "dvrprof".
#pragma once

#include <pthread.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <string>

namespace ptx {

/// As std::async. The thread inherits its name from the caller's, and so has it from its start.
template <class Task>
auto start_own_thread(Task task) {
  struct BorrowedName {
    BorrowedName() {
      pthread_getname_np(pthread_self(), name, sizeof name);
      pthread_setname_np(pthread_self(), "dvrprof-task");
    }
    ~BorrowedName() { pthread_setname_np(pthread_self(), name); }
    char name[16] = {};
  };
  const BorrowedName borrowed;
  return std::async(std::launch::async, std::move(task));
}

/// Whether the program has a thread besides `known`. Those of NVIDIA's driver do not count.
inline bool has_other_threads(pid_t known) {
  const auto name_of = [](const std::filesystem::path& task) {
    std::string name;
    std::getline(std::ifstream(task / "comm"), name);
    return name;
  };
  const std::string program = name_of("/proc/self");
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    const std::string name = name_of(task.path());
    const bool is_of_driver = name.starts_with("cuda") && name != program;
    if (task.path().filename() != std::to_string(known) && !name.empty() &&
        !name.starts_with("dvrprof") && !is_of_driver)
      return true;
  }
  return false;
}

}  // namespace ptx
