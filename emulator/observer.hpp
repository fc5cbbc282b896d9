// How `dvrprof run` watches a program in the emulator.
//
// The observer rewrites the program's PTX, and adds an instruction that only the emulator has:
//
//   probe NUMBER, up to eight registers or constants;
//
// The emulator hands each execution of that to the observer of its warp.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ptx/barriers.hpp"

namespace emulator {

// Generic addresses of the state spaces other than global memory.
constexpr ptx::u64 window_size = 1ULL << 32;
constexpr ptx::u64 shared_window = 0x3FF1ULL << 32, local_window = 0x3FF2ULL << 32,
                   param_window = 0x3FF3ULL << 32, constant_window = 0x3FF4ULL << 32;

struct ProbeOperand {
  const void* cells;  ///< One for each lane. A predicate is a single mask of lanes.
  ptx::u32 bytes;     ///< Of a cell: 4 or 8, and 0 for a predicate.

  ptx::u64 operator[](ptx::u32 lane) const {
    return bytes == 8 ? static_cast<const ptx::u64*>(cells)[lane]
                      : static_cast<const ptx::u32*>(cells)[lane];
  }
};

/// It is destroyed when its warp has ended. Different warps may run on different threads.
class WarpObserver {
 public:
  virtual ~WarpObserver() = default;
  /// Returns whether the warp now waits, so that others should run before its next instruction.
  virtual bool probe(ptx::u64 number, ptx::u32 lanes, const ProbeOperand* operands) = 0;
  virtual void sleep(ptx::u32 /*nanoseconds*/) {}
  /// See LaunchObserver::has_clocks().
  virtual double clock() const { return 0; }
};

class LaunchObserver {
 public:
  virtual ~LaunchObserver() = default;
  /// If so, the warp with the earliest WarpObserver::clock() always runs next, on one thread.
  virtual bool has_clocks() const { return false; }
  /// `block` is a linear index.
  virtual std::unique_ptr<WarpObserver> begin_warp(ptx::u64 block, ptx::u32 warp) = 0;
};

/// A translation unit as the observer has rewritten it.
struct ProbedUnit {
  std::string ptx;  ///< With probes. It need hold only what one kernel may run.
  /// Of the machine code without probes, with the line numbers of `ptx`. Lanes reconverge at its
  /// barriers. If it is empty, they reconverge where the PTX suggests.
  ptx::MachineFlow machine;
};

/// Its functions must make no CUDA call.
class Observer {
 public:
  virtual ~Observer() = default;

  /// For the host function of a kernel whose launch got a label: each unit of its image.
  virtual const std::vector<ProbedUnit>& with_probes(const void* stub) = 0;
  /// The kernel's registers per thread on that architecture, or 0 to leave them to the emulator.
  virtual ptx::u32 registers(const void* stub, ptx::u32 architecture) = 0;
  /// Called by the thread that launches. A launch with no label runs the program's own PTX.
  virtual void* label_launch() = 0;
  /// Called when a launch starts to run. Null leaves it unobserved.
  virtual std::shared_ptr<LaunchObserver> begin_launch(void* label) = 0;
};

}  // namespace emulator

// The emulator exports these.
extern "C" {
/// Call it before the program first uses its device code.
void dvrprof_emulator_attach(emulator::Observer* observer);
/// Stops all warps for good. When it returns, no other thread is within a WarpObserver.
void dvrprof_emulator_halt();
}
