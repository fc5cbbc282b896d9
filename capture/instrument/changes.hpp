// The changes that `dvrprof try` makes to a kernel and its launch.
#pragma once

#include <array>

#include "capture/instrument/bare_kernel.hpp"

namespace instrument {

struct LaunchShape {
  std::array<u32, 3> grid, block;
  /// For a launch of one dimension: the threads in a row of the image, or 0 if that is unknown.
  u32 width = 0;

  auto operator<=>(const LaunchShape&) const = default;

  u32 threads() const { return block[0] * block[1] * block[2]; }
  u64 blocks() const { return u64{grid[0]} * grid[1] * grid[2]; }
  bool is_linear() const { return grid[1] == 1 && block[1] == 1; }
};

struct Change {
  enum Warps : ptx::u8 {
    as_launched,
    tiles,
    quads
  };  ///< Tiles are 8x4, and so are those of quads.

  Warps warps = as_launched;
  u32 threads = 0;          ///< In a block, or 0 for as many as the program has.
  bool is_ordered = false;  ///< Block n does the work of the one that word n of the table names.
  u32 registers = 0;        ///< At most, or 0 for no limit.
  bool bypasses_l1 = false;
  int carveout = -1;  ///< As cudaFuncAttributePreferredSharedMemoryCarveout.

  auto operator<=>(const Change&) const = default;

  /// Such a kernel is launched in one dimension, and works out the indices that the program gave.
  bool moves_threads() const { return warps != as_launched || threads != 0 || is_ordered; }
};

/// The pixels of a block whose warps are tiles.
struct BlockTile {
  explicit BlockTile(u32 threads)
      : warps_down(threads % 64 == 0 ? 2 : 1),
        width(threads / 4 / warps_down),
        height(4 * warps_down) {}

  u32 warps_down, width, height;
};

/// The launch that the changed kernel needs.
LaunchShape shape_after(const Change& change, const LaunchShape& shape);

ptx::DeviceCode apply_change(const BareKernel& bare, const Change& change,
                             const LaunchShape& shape);

}  // namespace instrument
