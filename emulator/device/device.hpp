// The device thread and its queues of work. One lock guards all of the emulator's state; take it
// with `Lock`.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "emulator/device/warp.hpp"

namespace emulator {

// The device thread hands the lock over between two warps' turns.
struct Lock {
  Lock();
  ~Lock();
  Lock(const Lock&) = delete;
};

struct Work {
  std::function<void()> action;         // a copy or the like, done at once under the lock
  std::function<void()> host_function;  // runs on a thread of its own
  std::optional<Launch> launch;
  std::vector<std::shared_ptr<Work>> after;
  int priority = 0;
  bool started = false, done = false;
  double done_at = 0;
};
using WorkPtr = std::shared_ptr<Work>;

struct Capture;

struct Stream {
  u64 id = 0;
  bool blocking = true;  // ordered with the legacy default stream
  int priority = 0;
  bool destroyed = false;
  std::deque<WorkPtr> queue;
  std::weak_ptr<Capture> capture;  // into which its work goes instead, for as long as that lasts
};

// All of these need the lock; those that wait give it up meanwhile.
Stream& legacy_stream();
Stream& new_stream(bool blocking, int priority);
Stream* find_stream(const void* handle);  // null if it is not a live stream
WorkPtr submit(Stream& stream, Work work);
std::vector<WorkPtr> unfinished_in(Stream& stream);  // what synchronising with the stream waits for
bool poll(const WorkPtr& work);                      // null counts as done
void wait(WorkPtr work);
void wait_for_device();
void note_host_progress();  // the device has stood still for the lock, and not for a deadlock

}  // namespace emulator
