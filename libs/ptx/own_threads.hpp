// Tells dvrprof's threads from those of the program that it is loaded into. The names of its own
// begin with "dvrprof".
#pragma once

#include <pthread.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <string>
#include <thread>

namespace ptx {

/// Gives the calling thread a name for a while. A thread that it starts meanwhile inherits that,
/// and so is never without it.
class BorrowedName {
 public:
  explicit BorrowedName(const char* name) {
    pthread_getname_np(pthread_self(), own_, sizeof own_);
    pthread_setname_np(pthread_self(), name);
  }
  BorrowedName(const BorrowedName&) = delete;
  ~BorrowedName() { pthread_setname_np(pthread_self(), own_); }

 private:
  char own_[16] = {};
};

/// As std::async.
template <class Task>
auto start_own_thread(Task task) {
  const BorrowedName name("dvrprof-task");
  return std::async(std::launch::async, std::move(task));
}

template <class Task>
void detach_own_thread(const char* name, Task task) {
  const BorrowedName borrowed(name);
  std::thread(std::move(task)).detach();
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
