// If `main` calls pthread_exit, the process ends with its last thread. dvrprof's own threads, whose
// names begin with "dvrprof", never end, and must not keep it alive.
#include <pthread.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

namespace emulator {
namespace {

bool has_threads_of_program() {
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    if (task.path().filename() != std::to_string(getpid()) &&
        std::getline(std::ifstream(task.path() / "comm"), name) && !name.starts_with("dvrprof"))
      return true;
  }
  return false;
}

void exit_after_last_thread(void* /*unused*/) {
  std::thread([] {
    pthread_setname_np(pthread_self(), "dvrprof-exit");
    while (has_threads_of_program()) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    std::exit(0);
  }).detach();
}

// A key's destructor runs at pthread_exit, but not when `main` returns.
__attribute__((constructor)) void watch_main_thread() {
  pthread_key_t key{};
  if (gettid() == getpid() && pthread_key_create(&key, exit_after_last_thread) == 0)
    pthread_setspecific(key, "main");
}

}  // namespace
}  // namespace emulator
