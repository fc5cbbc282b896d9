// The translation units that hold hooks. Without -rdc each has its own copy of the device variable
// that the hooks read, so each signs up here to have that copy set.
#pragma once

#include <cuda_runtime.h>

#include "dvrprof/detail/mutex.hpp"
#include "dvrprof/record/cuda/ring.hpp"

namespace dvrprof::detail {

class DVRPROF_DETAIL_SHARED HookedUnit {
 public:
  using SetRing = cudaError_t (*)(const Ring&);
  using Mark = cudaError_t (*)(PassSlot::Source, u32 name, cudaStream_t);

  HookedUnit(SetRing set_ring, Mark mark) : set_ring_(set_ring), mark_(mark) {
    const Lock lock(mutex_);
    any_new_ = true;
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
    if (ring.epoch == 0) any_new_ = false;
    cudaError_t result = cudaSuccess;
    for (const HookedUnit* unit = first_; unit != nullptr; unit = unit->next_) {
      const cudaError_t status = unit->set_ring_(ring);
      if (result == cudaSuccess) result = status;
    }
    return result;
  }

  /// Whether a library with hooks has been loaded since the frame began.
  static bool any_new() {
    const Lock lock(mutex_);
    return any_new_;
  }

  /// Launches a marker. With no unit there are no hooks, and nothing to name.
  static cudaError_t mark(PassSlot::Source source, u32 name, cudaStream_t stream) {
    const Lock lock(mutex_);
    // The oldest, since a unit that is newer than the frame has no ring.
    const HookedUnit* unit = first_;
    while (unit != nullptr && unit->next_ != nullptr) unit = unit->next_;
    return unit == nullptr ? cudaSuccess : unit->mark_(source, name, stream);
  }

 private:
  static inline Mutex mutex_;
  static inline HookedUnit* first_ = nullptr;
  static inline bool any_new_ = false;
  SetRing set_ring_;
  Mark mark_;
  HookedUnit* next_ = nullptr;
};

}  // namespace dvrprof::detail
