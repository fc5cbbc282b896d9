// The *variants* of a kernel: copies with clocks or with a change, which are loaded as twins are.
#pragma once

#include <future>

#include "capture/instrument/changes.hpp"
#include "capture/instrument/clocks.hpp"
#include "capture/process/twins.hpp"

namespace run {

class Variant {
 public:
  /// Starts to assemble the code, in the background.
  Variant(const Kernel& original, instrument::ClockedKernel code);

  /// Waits for the assembly, loads the variant, and readies it for a launch with that table. Throws
  /// std::runtime_error.
  const Twin& ready(Twins& twins, const void* table, cudaStream_t stream);
  /// The variant as a kernel of the program's, so that the emulator can record it. After ready().
  Kernel as_kernel(Images& images);

  const instrument::ClockedKernel& code() const { return code_; }

 private:
  Kernel original_;
  instrument::ClockedKernel code_;
  std::shared_future<instrument::Instrumented> assembled_;
  std::unique_ptr<Substitute> substitute_;
  std::unique_ptr<Twin> twin_;
};

/// One kernel's variants. Each is made when it is first asked for. All throw ptx::Error.
class KernelVariants {
 public:
  KernelVariants(const Kernel& kernel, ptx::DeviceCode bare_code, u32 registers)
      : bare(std::move(bare_code), kernel.mangled), kernel_(kernel), registers_(registers) {}

  Variant& changed(const instrument::Change& change, const instrument::LaunchShape& shape);
  /// The clocks are added to the kernel with that change.
  Variant& clocked(const instrument::Change& change, const instrument::LaunchShape& shape,
                   bool times_blocks);

  const instrument::BareKernel bare;

 private:
  enum Clocks : u8 { none, of_warps, of_blocks };

  Kernel kernel_;
  u32 registers_;
  std::map<std::tuple<instrument::Change, instrument::LaunchShape, Clocks>, Variant> variants_;
};

}  // namespace run
