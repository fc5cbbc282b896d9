// A mutex for what hooks.hpp includes: <mutex> would double the time that it takes to compile.
#pragma once

#include <pthread.h>

namespace dvrprof::detail {

class Mutex {
  friend class Lock;
  pthread_mutex_t handle_ = PTHREAD_MUTEX_INITIALIZER;
};

class Lock {
 public:
  explicit Lock(Mutex& mutex) : handle_(mutex.handle_) { ::pthread_mutex_lock(&handle_); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() { ::pthread_mutex_unlock(&handle_); }

 private:
  pthread_mutex_t& handle_;
};

}  // namespace dvrprof::detail
