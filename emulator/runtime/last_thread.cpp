// If `main` calls pthread_exit, the process ends with its last thread. dvrprof's own threads, whose
// names begin with "dvrprof", never end, and must not keep it alive.
#include <pthread.h>
#include <unistd.h>

#include <thread>

#include "ptx/own_threads.hpp"

namespace emulator {
namespace {

void exit_after_last_thread(void* /*unused*/) {
  ptx::detach_own_thread("dvrprof-exit", [] {
    while (ptx::has_other_threads(getpid()))
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    std::exit(0);
  });
}

// A key's destructor runs at pthread_exit, but not when `main` returns.
__attribute__((constructor)) void watch_main_thread() {
  pthread_key_t key{};
  if (gettid() == getpid() && pthread_key_create(&key, exit_after_last_thread) == 0)
    pthread_setspecific(key, "main");
}

}  // namespace
}  // namespace emulator
