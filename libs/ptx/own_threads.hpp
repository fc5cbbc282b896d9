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

/// NVIDIA's driver names its threads "cuda-EvtHandlr", or "cuda" and 11 hexadecimal digits. If it
/// names one otherwise, that is taken to be the program's, which is the safe mistake.
inline bool is_driver_thread(const std::string& name) {
  return name == "cuda-EvtHandlr" ||
         (name.size() == 15 && name.starts_with("cuda") &&
          name.find_first_not_of("0123456789abcdefABCDEF", 4) == std::string::npos);
}

/// Whether the program has a thread besides `known`.
inline bool has_other_threads(pid_t known) {
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    if (task.path().filename() != std::to_string(known) &&
        std::getline(std::ifstream(task.path() / "comm"), name) && !name.starts_with("dvrprof") &&
        !is_driver_thread(name))
      return true;
  }
  return false;
}

}  // namespace ptx
