// The device thread, which runs the work queued in streams. One mutex guards all of the emulator's
// state; take it with `Lock`.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "emulator/device/warp.hpp"

namespace emulator {

// Holds the emulator's mutex. A busy device thread hands it over between two warps' time slices.
struct Lock {
  Lock();
  ~Lock();
  Lock(const Lock&) = delete;
};

struct Work {
  std::function<void()> action;         // a copy, fill or free; runs under the lock
  std::function<void()> host_function;  // a stream callback; runs on its own thread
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
  bool blocking = true;  // synchronises with the legacy default stream
  int priority = 0;
  bool destroyed = false;
  std::deque<WorkPtr> queue;
  std::weak_ptr<Capture> capture;  // the graph capture in progress on this stream, if any
};

// Call the functions below with the Lock held. Those that wait release it while they do.
Stream& legacy_stream();
Stream& new_stream(bool blocking, int priority);
Stream* find_stream(const void* handle);  // null unless `handle` is a live stream
WorkPtr submit(Stream& stream, Work work);
std::vector<WorkPtr> unfinished_in(Stream& stream);  // the work that a stream sync waits for
bool poll(const WorkPtr& work);                      // whether `work` is done or null; never blocks
void wait(WorkPtr work);
void wait_for_device();
void note_host_progress();  // resets the watchdog after the host has held the lock for long

}  // namespace emulator
