#include "capture/endings.hpp"

#include <alloca.h>
#include <dlfcn.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdarg>
#include <cstdlib>
#include <thread>

#include "capture/images.hpp"
#include "ptx/own_threads.hpp"

namespace run {
namespace {

void (*ending_observer)(Ending, int) = nullptr;
pid_t watched_process = 0;
sem_t signalled;
std::atomic<int> first_signal{0};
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
    sem_post(&signalled);
  } else if (number == SIGINT) {
    // A second Ctrl-C means that the user will not wait for the report.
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

// These are looked up at the start: in a forked child, another thread may hold the loader's lock.
void* const next_execve = dlsym(RTLD_NEXT, "execve");
void* const next_execvpe = dlsym(RTLD_NEXT, "execvpe");
void* const next_fexecve = dlsym(RTLD_NEXT, "fexecve");

/// Ends the frame, and then calls the C library's function of that name. `next` is still null if
/// another library's constructor makes the call.
template <class... Arguments>
int replace_process(void* next, const char* name, Arguments... arguments) {
  end_by_exit(Ending::exit, 0);
  if (next == nullptr) next = dlsym(RTLD_NEXT, name);
  return reinterpret_cast<int (*)(Arguments...)>(next)(arguments...);
}

/// Calls exec(words, rest), with the arguments of an execl function as an array. They are on the
/// stack, since a child of vfork must not allocate.
template <class Exec>
int with_words(const char* first, va_list rest, const Exec& exec) {
  size_t count = 1;
  va_list counted;
  va_copy(counted, rest);
  for (const char* word = first; word != nullptr; word = va_arg(counted, const char*)) ++count;
  va_end(counted);
  auto** const words = static_cast<char**>(alloca(count * sizeof(char*)));
  words[0] = const_cast<char*>(first);
  for (size_t i = 1; i < count; ++i) words[i] = va_arg(rest, char*);
  return exec(words, rest);
}

}  // namespace

void watch_endings(void (*before_end)(Ending, int)) {
  ending_observer = before_end;
  watched_process = getpid();
  on_exit([](int status, void*) { end_by_exit(Ending::exit, status); }, nullptr);

  sem_init(&signalled, 0, 0);
  ptx::detach_own_thread("dvrprof-signal", await_signal);
  for (const int number :
       {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    const bool is_emulators = file_holding(reinterpret_cast<const void*>(action.sa_sigaction))
                                  .path.ends_with("libdvrprof-emulator.so");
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

extern "C" void quick_exit(int status) noexcept {
  run::end_by_exit(run::Ending::exit, status);
  reinterpret_cast<void (*)(int)>(dlsym(RTLD_NEXT, "quick_exit"))(status);
  _exit(status);
}

// The C library's exec functions do not call each other through the loader, so each is intercepted.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" int execve(const char* path, char* const words[], char* const variables[]) noexcept {
  return run::replace_process(run::next_execve, "execve", path, words, variables);
}
extern "C" int execvpe(const char* file, char* const words[], char* const variables[]) noexcept {
  return run::replace_process(run::next_execvpe, "execvpe", file, words, variables);
}
extern "C" int fexecve(int file, char* const words[], char* const variables[]) noexcept {
  return run::replace_process(run::next_fexecve, "fexecve", file, words, variables);
}
extern "C" int execv(const char* path, char* const words[]) noexcept {
  return execve(path, words, environ);
}
extern "C" int execvp(const char* file, char* const words[]) noexcept {
  return execvpe(file, words, environ);
}

#define EXEC_WITH_LIST(name, exec, variables)                                           \
  extern "C" int name(const char* path, const char* first, ...) noexcept {              \
    va_list list;                                                                       \
    va_start(list, first);                                                              \
    const int result =                                                                  \
        run::with_words(first, list, [&](char** words, [[maybe_unused]] va_list rest) { \
          return exec(path, words, variables);                                          \
        });                                                                             \
    va_end(list);                                                                       \
    return result;                                                                      \
  }
EXEC_WITH_LIST(execl, execve, environ)
EXEC_WITH_LIST(execlp, execvpe, environ)
EXEC_WITH_LIST(execle, execve, va_arg(rest, char**))
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
