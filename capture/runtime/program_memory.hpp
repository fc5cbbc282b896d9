// Finds names for the program's buffers: in the arguments of its launches, in its device variables
// and in the structs that those point to. It also copies the buffer of --image before it is freed.
#pragma once

#include "capture/capture.hpp"
#include "capture/picture.hpp"

namespace run {

class ProgramMemory {
 public:
  explicit ProgramMemory(const std::string& image_name) : image_name_(image_name) {}

  Buffers buffers;
  std::optional<Picture> picture;

  void add_variables(const std::vector<Variable>& variables, void** image_handle);
  /// Names the buffers that the launch's arguments point to. Call it for each recorded run.
  void add_launch(const Launch& launch);

  // These read pointers and the --image buffer from the device, and synchronise it if they read.
  void read_before_release(u64 begin);
  void read_before_unloading(void** image_handle);
  void read_all();

 private:
  struct SmallVariable : Variable {
    u64 address;
    void** image_handle;
  };

  void read_variables();
  void read_contents(Buffer& buffer);

  const std::string& image_name_;
  std::map<const void*, std::vector<Parameter>> parameters_;  ///< By host function.
  std::vector<SmallVariable> small_variables_;                ///< To be scanned for pointers.
  bool variables_are_read_ = true;                            ///< No launch since they were read.
};

}  // namespace run
