// The translation units that hold hooks. Without -rdc each has its own copy of the device variable
// that the hooks read, so each signs up here to have that copy set.
#pragma once

#include <cuda_runtime.h>

#include "dvrprof/detail/mutex.hpp"
#include "dvrprof/trace/ring.hpp"

namespace dvrprof::detail {

class DVRPROF_DETAIL_SHARED HookedUnit {
 public:
  using SetRing = cudaError_t (*)(const Ring&);

  explicit HookedUnit(SetRing set_ring) : set_ring_(set_ring) {
    const Lock lock(mutex_);
    next_ = first_;
    first_ = this;
  }
  HookedUnit(const HookedUnit&) = delete;
  HookedUnit& operator=(const HookedUnit&) = delete;
  ~HookedUnit() {
    const Lock lock(mutex_);
    HookedUnit** link = &first_;
    while (*link != this) link = &(*link)->next_;
    *link = next_;
  }

  /// Tries every unit, and returns the first failure.
  static cudaError_t set_ring_everywhere(const Ring& ring) {
    const Lock lock(mutex_);
    cudaError_t result = cudaSuccess;
    for (const HookedUnit* unit = first_; unit != nullptr; unit = unit->next_) {
      const cudaError_t status = unit->set_ring_(ring);
      if (result == cudaSuccess) result = status;
    }
    return result;
  }

 private:
  static inline Mutex mutex_;
  static inline HookedUnit* first_ = nullptr;
  SetRing set_ring_;
  HookedUnit* next_ = nullptr;
};

}  // namespace dvrprof::detail
