// Runs a loop on several host threads.
#pragma once

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "dvrprof/detail/config.hpp"

namespace dvrprof::detail {

/// The number of threads to use: `wanted`, or if that is 0, the cores that this process may use.
inline u32 thread_count(u32 wanted) {
  if (wanted != 0) return wanted;
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return static_cast<u32>(CPU_COUNT(&cores));
  return std::max(1U, std::thread::hardware_concurrency());
}

/// Calls body(i) for i in [0, count), handing out ascending i. Each of up to `threads` threads
/// gets its body from make_body(), so that it can keep state. Rethrows the first exception.
template <class MakeBody>
void parallel_workers(u32 threads, u64 count, const MakeBody& make_body) {
  std::atomic<u64> next{0};
  std::exception_ptr failure;
  std::mutex failure_mutex;
  const auto work = [&] {
    try {
      auto body = make_body();
      for (u64 i = next++; i < count; i = next++) body(i);
    } catch (...) {
      next = count;
      const std::lock_guard<std::mutex> lock(failure_mutex);
      if (!failure) failure = std::current_exception();
    }
  };
  std::vector<std::thread> helpers;
  try {
    for (u64 i = 1; i < std::min<u64>(threads, count); ++i) helpers.emplace_back(work);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): fewer threads will do
  }
  work();
  for (std::thread& helper : helpers) helper.join();
  if (failure) std::rethrow_exception(failure);
}

template <class Body>
void parallel_for(u32 threads, u64 count, const Body& body) {
  parallel_workers(threads, count, [&] { return body; });
}

}  // namespace dvrprof::detail
