// Keeps the memory that a launch may write, so that the launch can run several times and the
// program sees its effect only once.
#pragma once

#include <deque>

#include "capture/buffers.hpp"
#include "dvrprof/detail/cuda_memory.hpp"

namespace run {

/// The device must be idle in each call, and is idle after it. All throw dvrprof::Error.
class SavedMemory {
 public:
  explicit SavedMemory(const std::vector<const Buffer*>& buffers);

  /// Call it after the first run, to learn which buffers the launch changes. Those are then the
  /// only ones that restore() writes, which leaves the others in L2.
  void find_changes();
  /// Keeps the buffers as they are now, as the output that has_same_output() expects.
  void keep_output();
  bool has_same_output();

  void restore();
  /// The same for whatever has changed, since a later run may have written more than the first.
  void restore_all();

 private:
  struct Part {
    const Buffer& buffer;
    u64 bytes = 0;
    DeviceArray<u8> before{}, output{};
    DeviceArray<u8> staging{};  ///< For a CUDA array, whose bytes must be copied to be compared.
    bool is_changed = false;
  };

  /// Whether each buffer differs from its copy `before`, or from its `output` if it has one.
  std::vector<unsigned> compare(bool with_output);

  std::deque<Part> parts_;
  DeviceArray<unsigned> flags_;
};

}  // namespace run
