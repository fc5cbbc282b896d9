// Finds names for the program's buffers: in the arguments of its launches, in its device variables
// and in the structs that those point to. It also copies what may be the image before it is freed.
#pragma once

#include "capture/buffers.hpp"
#include "capture/capture.hpp"

namespace run {

/// The buffer of memory that the host has pinned.
Buffer pinned_buffer(const void* pointer, u64 bytes);

class ProgramMemory {
 public:
  explicit ProgramMemory(const std::string& image_name) : image_name_(image_name) {}

  Buffers buffers;

  void add_variables(const std::vector<Variable>& variables, void** image_handle);
  /// The address of a variable of add_variables(), given its host shadow. 0 if it is unknown.
  u64 address_of_variable(const void* shadow) const {
    const auto known = variables_.find(shadow);
    return known == variables_.end() ? 0 : known->second;
  }
  /// Names the buffers that the launch's arguments point to. Call it for each recorded run.
  void add_launch(const Launch& launch, u64 position);

  void forget_frame() {
    buffers.forget_frame();
    copied_bytes_ = 0;
  }

  // These read pointers and images from the device, and synchronise it if they read.
  void read_before_release(u64 begin);
  void read_before_unloading(void** image_handle);
  void read_all();
  /// Makes Buffer::contents of a live buffer, unless that is too large to be an image.
  static void copy_contents(Buffer& buffer);

 private:
  struct SmallVariable : Variable {
    u64 address;
    void** image_handle;
  };

  void read_variables();
  void read_structs(Buffer& buffer);

  const std::string& image_name_;
  std::map<const void*, std::vector<Parameter>> parameters_;  ///< By host function.
  std::map<const void*, u64> variables_;                      ///< Addresses, by host shadow.
  std::vector<SmallVariable> small_variables_;                ///< To be scanned for pointers.
  u64 copied_bytes_ = 0;            ///< Of buffers that were only written before they were freed.
  bool variables_are_read_ = true;  ///< No launch since they were read.
};

}  // namespace run
