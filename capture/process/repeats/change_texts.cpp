#include "capture/process/repeats/change_texts.hpp"

#include <fmt/format.h>

namespace run {
namespace {

using instrument::Change;

std::string source_of_tiles(const Change& change, unsigned threads) {
  const instrument::BlockTile tile(threads);
  const bool has_quads = change.warps == Change::quads;
  return fmt::format(
      "// Launch <<<dim3((width + {0} - 1) / {0}, (height + {1} - 1) / {1}), {2}>>>.\n"
      "const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;\n"
      "const unsigned x = {6}.x * {0} + warp / {3} * 8 + {4};\n"
      "const unsigned y = {6}.y * {1} + warp % {3} * 4 + {5};\n"
      "if (x >= width || y >= height) return;\n",
      tile.width, tile.height, threads, tile.warps_down,
      has_quads ? "lane / 4 % 4 * 2 + lane % 2" : "lane % 8",
      has_quads ? "lane / 16 * 2 + lane / 2 % 2" : "lane / 8",
      change.is_ordered ? "index" : "blockIdx");
}

std::string source_of_blocks(const instrument::LaunchShape& shape, unsigned threads) {
  const unsigned width = std::min(shape.block[0], threads);
  return threads % width == 0 && shape.block[2] == 1
             ? fmt::format(
                   "const dim3 block({}, {});  // and a grid that covers the same threads\n", width,
                   threads / width)
             : fmt::format(
                   "// Launch blocks of {} threads, and a grid that covers the same threads.\n",
                   threads);
}

constexpr const char* source_of_order =
    "// order: the blocks' indices, sorted by the clock64() that each took in the last frame, "
    "longest first.\n"
    "const unsigned block = order[blockIdx.y * gridDim.x + blockIdx.x];\n"
    "const uint2 index = {block % gridDim.x, block / gridDim.x};  // in place of blockIdx\n";

}  // namespace

Tried describe_change(const Change& change, const instrument::LaunchShape& shape,
                      const std::string& kernel) {
  Tried tried{.kernel = kernel};
  const auto add = [&](const char* name, const std::string& what, const std::string& source) {
    tried.change = tried.change.empty() ? name : "combined";
    tried.what += (tried.what.empty() ? "" : " + ") + what;
    tried.source += source;
  };
  const unsigned threads = change.threads != 0 ? change.threads : shape.threads();
  if (change.warps == Change::tiles)
    add("tile", "warps of 8x4 pixels", source_of_tiles(change, threads));
  if (change.warps == Change::quads)
    add("quads", "warps of 8x4 pixels in 2x2 quads", source_of_tiles(change, threads));
  if (change.threads != 0)
    add("blocks", fmt::format("blocks of {} threads", threads),
        change.warps == Change::as_launched ? source_of_blocks(shape, threads) : "");
  if (change.is_ordered) {
    add("order", "the longest blocks first", "");
    tried.source.insert(0, source_of_order);
  }
  if (change.registers != 0) {
    add("registers", fmt::format("at most {} registers", change.registers),
        fmt::format("__global__ void __maxnreg__({}) {}(...)\n", change.registers, kernel));
  }
  if (change.carveout >= 0) {
    add("carveout", fmt::format("a carve-out of {}% for shared memory", change.carveout),
        fmt::format(
            "cudaFuncSetAttribute({}, cudaFuncAttributePreferredSharedMemoryCarveout, {});\n",
            kernel, change.carveout));
  }
  if (change.bypasses_l1)
    add("bypass", "loads that bypass L1",
        "value = __ldcg(pointer);  // for each global load of the kernel\n");
  return tried;
}

}  // namespace run
