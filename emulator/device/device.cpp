#include "emulator/device/device.hpp"

#include <signal.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "emulator/device/logging.hpp"
#include "emulator/device/scheduler.hpp"
#include "ptx/own_threads.hpp"

namespace emulator {
namespace {

using namespace std::chrono_literals;

constexpr u64 stalled_rounds_per_sleep = 64;
// Minimum seconds between lock handovers, so that a polling host cannot starve the device thread.
constexpr double hand_over_interval = 1e-4;
constexpr double exit_wait_seconds =
    1;  // seconds that the program's exit waits for a stalled kernel

struct Device {
  std::mutex mutex;
  std::atomic<u32> lock_wanted = 0, lock_granted = 0;
  double handed_over_at = 0;
  std::condition_variable_any wake;
  // Counts finished work. Host threads wait for it to change without holding the lock.
  std::atomic<u32> completions = 0;

  std::list<Stream> streams{Stream{}};  // the legacy default stream comes first
  u64 next_stream_id = 1;
  std::vector<WorkPtr> running;  // started launches, highest priority first
  Scheduler scheduler;
  u64 unfinished = 0, host_functions = 0;
  double start_at = 0;  // when an idle device may start its next work, by now(); 0 for at once
  pid_t owner = 0;      // the process that started the device thread
  bool stopped = false;
};

bool device_used = false;  // stays false in child processes that only inherit LD_PRELOAD

Device& device() { return never_destroyed<Device>(); }

void hand_over_lock() {
  Device& d = device();
  if (!d.lock_wanted.load(std::memory_order_relaxed) ||
      now() < d.handed_over_at + hand_over_interval)
    return;
  u32 before = d.lock_granted;
  d.mutex.unlock();
  while (d.lock_granted == before) std::this_thread::yield();
  d.mutex.lock();
  d.handed_over_at = now();
}

void finish(Work& work) {
  Device& d = device();
  work = {.started = true, .done = true, .done_at = now()};
  d.unfinished--;
  d.scheduler.note_progress();
  d.completions++;
  d.completions.notify_all();
}

// NOLINTBEGIN(*-unchecked-optional-access): clang-tidy cannot follow checks through a WorkPtr, nor
// see that all running work is a launch
void start(const WorkPtr& work) {
  Device& d = device();
  work->started = true;
  if (work->launch) {
    trace_launch(*work->launch);
    if (observer()) work->launch->observer = observer()->begin_launch(work->launch->label);
    auto lower = std::find_if(d.running.begin(), d.running.end(),
                              [&](auto& other) { return other->priority > work->priority; });
    d.running.insert(lower, work);
  } else if (work->host_function) {
    d.host_functions++;
    std::thread([work, &d] {
      work->host_function();
      Lock lock;
      d.host_functions--;
      finish(*work);
      d.wake.notify_one();
    }).detach();
  } else {
    if (work->action) work->action();
    finish(*work);
  }
}

// Starts each stream's next work once its dependencies are done. The seed decides the order.
void start_ready_work() {
  Device& d = device();
  for (std::vector<WorkPtr> ready;; ready.clear()) {
    for (Stream& stream : d.streams) {
      while (!stream.queue.empty() && stream.queue.front()->done) stream.queue.pop_front();
      if (stream.queue.empty()) continue;
      WorkPtr& head = stream.queue.front();
      if (!head->started &&
          std::all_of(head->after.begin(), head->after.end(), [](auto& w) { return w->done; }))
        ready.push_back(head);
    }
    if (ready.empty()) break;
    // Kernels that are ready together start in submission order, as on a GPU.
    WorkPtr next = ready[ready.size() > 1 ? d.scheduler.random() % ready.size() : 0];
    for (WorkPtr& other : ready)
      if (next->launch && other->launch && other->launch->number < next->launch->number)
        next = other;
    start(next);
  }
  d.streams.remove_if([](Stream& stream) { return stream.destroyed && stream.queue.empty(); });
}

void check_watchdog() {
  Device& d = device();
  if (options().watchdog == 0 || d.scheduler.stall().seconds < options().watchdog) return;
  std::string detail;
  for (WorkPtr& work : d.running)
    if (!work->launch->started)
      detail += format("\n  kernel %s (launch %lu) waits for room on an SM",
                       work->launch->kernel->name.c_str(), work->launch->number);
  d.scheduler.report_deadlock(detail);
}

void device_thread() {
  Device& d = device();
  std::fesetenv(FE_DFL_ENV);
  d.mutex.lock();
  for (;;) {
    if (d.stopped || !d.unfinished) {
      d.wake.wait(d.mutex);
      continue;
    }
    if (double delay = d.start_at != 0 ? d.start_at - now() : 0; delay > 0) {
      d.wake.wait_for(d.mutex, std::chrono::duration<double>(delay));
      continue;
    }
    d.start_at = 0;
    start_ready_work();
    if (d.running.empty()) {
      if (d.host_functions) d.wake.wait(d.mutex);
      continue;
    }
    for (WorkPtr& work : d.running)
      if (!d.scheduler.admit(*work->launch)) break;
    if (!d.scheduler.round(hand_over_lock)) {
      check_watchdog();
      if (d.scheduler.stall().rounds % stalled_rounds_per_sleep == 0)
        d.wake.wait_for(d.mutex, 50us);
    }
    std::erase_if(d.running, [](WorkPtr& work) {
      if (work->launch->finished < work->launch->blocks()) return false;
      record_finished(*work->launch);
      finish(*work);
      return true;
    });
  }
}

void skip_start_delay() {
  Device& d = device();
  if (d.start_at == 0) return;
  d.start_at = 0;
  d.wake.notify_one();
}

void relock() {
  Device& d = device();
  d.lock_wanted++;
  d.mutex.lock();
  d.lock_wanted--, d.lock_granted++;
}

// At exit, runs the work still queued, so that its faults are reported. Gives up on a stuck kernel.
void at_exit() {
  Device& d = device();
  if (d.owner != getpid()) return;
  Lock lock;
  while (d.unfinished > d.host_functions && d.scheduler.stall().seconds < exit_wait_seconds) {
    skip_start_delay();
    d.mutex.unlock();
    std::this_thread::sleep_for(1ms);
    relock();
  }
  if (!d.running.empty() && d.scheduler.stall().seconds >= exit_wait_seconds) {
    std::fprintf(stderr, "dvrprof emulate: warning: the program exits while %s is still running\n",
                 d.running[0]->launch->kernel->name.c_str());
    d.stopped = true;
  }
}

// NOLINTEND(*-unchecked-optional-access)

// Flushes --trace and prints --stats, after the program's own exit handlers have run.
__attribute__((destructor)) void at_unload() {
  if (!device_used || device().owner != getpid()) return;
  Lock lock;
  flush_trace();
  print_stats();
}

void start_device_thread() {
  device().owner = getpid();
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  ptx::detach_own_thread("dvrprof-device", device_thread);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  std::atexit(at_exit);
  auto unlock = [] { device().mutex.unlock(); };
  pthread_atfork(relock, unlock, unlock);
  device_used = true;
}

}  // namespace

Lock::Lock() { relock(); }
Lock::~Lock() { device().mutex.unlock(); }

Stream& legacy_stream() { return device().streams.front(); }

Stream& new_stream(bool blocking, int priority) {
  return device().streams.emplace_back(
      Stream{.id = device().next_stream_id++, .blocking = blocking, .priority = priority});
}

Stream* find_stream(const void* handle) {
  for (Stream& stream : device().streams)
    if (&stream == handle && !stream.destroyed) return &stream;
  return nullptr;
}

std::vector<WorkPtr> unfinished_in(Stream& stream) {
  std::vector<WorkPtr> result;
  Stream* legacy = &legacy_stream();
  for (Stream& other : device().streams) {
    bool ordered = &other == &stream || (&stream == legacy && other.blocking);
    if (ordered && !other.queue.empty() && !other.queue.back()->done)
      result.push_back(other.queue.back());
  }
  return result;
}

WorkPtr submit(Stream& stream, Work work) {
  Device& d = device();
  if (!d.owner) start_device_thread();
  if (d.owner != getpid())
    die(exit_unsupported, "CUDA cannot be used in a child forked after CUDA was first used");
  for (WorkPtr& earlier : unfinished_in(stream)) work.after.push_back(earlier);
  if (stream.blocking && !legacy_stream().queue.empty())
    work.after.push_back(legacy_stream().queue.back());
  work.priority = stream.priority;
  // An idle device starts late, so that a host that forgets to synchronise reliably sees stale
  // data.
  if (!d.unfinished++) d.start_at = now() + options().latency;
  d.wake.notify_one();
  return stream.queue.emplace_back(std::make_shared<Work>(std::move(work)));
}

bool poll(const WorkPtr& work) {
  if (!work || work->done || device().stopped) return true;
  skip_start_delay();
  return false;
}

void wait(WorkPtr work) {
  Device& d = device();
  while (!poll(work)) {
    u32 seen = d.completions;
    d.mutex.unlock();
    d.completions.wait(seen);
    relock();
  }
}

void note_host_progress() { device().scheduler.note_progress(); }

void wait_for_device() {
  std::vector<WorkPtr> last;
  for (Stream& stream : device().streams)
    if (!stream.queue.empty()) last.push_back(stream.queue.back());
  for (WorkPtr& work : last) wait(work);
}

}  // namespace emulator
