#include "capture/endings.hpp"

#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <thread>

#include "capture/images.hpp"

namespace run {
namespace {

void (*ending_observer)(Ending, int) = nullptr;
pid_t watched_process = 0;
sem_t signalled;
std::atomic<int> first_signal{0};
std::atomic<time_t> first_signal_time{0};
void (*emulators_handler)(int, siginfo_t*, void*) = nullptr;

bool is_crash(int number) {
  return number != SIGINT && number != SIGTERM && number != SIGHUP && number != SIGPIPE;
}

void die_of(int number) {
  std::signal(number, SIG_DFL);
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, number);
  pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
  std::raise(number);
}

/// Wakes the thread that makes the report, which a signal handler cannot do itself.
void on_signal(int number, siginfo_t* info, void* context) {
  if (getpid() != watched_process) return die_of(number);
  if (number == SIGSEGV && emulators_handler != nullptr && info->si_code > 0)
    emulators_handler(number, info, context);
  int none = 0;
  if (first_signal.compare_exchange_strong(none, number)) {
    first_signal_time = std::time(nullptr);
    sem_post(&signalled);
  } else if (number == SIGINT && first_signal_time != 0 &&
             std::time(nullptr) > first_signal_time + 1) {
    // A later Ctrl-C means that the user will not wait for the report. The first one arrives twice:
    // from the terminal, and forwarded by `dvrprof run`.
    die_of(number);
  }
  while (is_crash(number)) pause();
}

void end_by_signal() {
  ending_observer(is_crash(first_signal) ? Ending::sudden : Ending::interrupt, 128 + first_signal);
  die_of(first_signal);
}

void await_signal() {
  while (sem_wait(&signalled) != 0) {
  }
  end_by_signal();
}

/// Called at exit. A signal that came just before may not have woken the reporting thread yet.
void end_by_exit(Ending ending, int status) {
  if (getpid() != watched_process) return;
  if (first_signal != 0) end_by_signal();
  ending_observer(ending, status & 0xff);
}

}  // namespace

void watch_endings(void (*before_end)(Ending, int)) {
  ending_observer = before_end;
  watched_process = getpid();
  on_exit([](int status, void*) { end_by_exit(Ending::exit, status); }, nullptr);

  sem_init(&signalled, 0, 0);
  std::thread(await_signal).detach();
  for (const int number :
       {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    const bool is_emulators = file_holding(reinterpret_cast<const void*>(action.sa_sigaction))
                                  .ends_with("libdvrprof-emulator.so");
    if (action.sa_handler != SIG_DFL && !is_emulators) continue;
    if (is_emulators) emulators_handler = action.sa_sigaction;
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

}  // namespace run

// Intercepts _exit, which skips exit handlers. The emulator calls it too, when a kernel faults.
extern "C" void _exit(int status) {
  run::end_by_exit(run::Ending::sudden, status);
  for (;;) syscall(SYS_exit_group, status);
}

extern "C" void _Exit(int status) noexcept { _exit(status); }
