// probe NAME BLOCKS [DIR]: small kernels to set beside Nsight Compute's counters. With DIR it
// writes the predictions for an L2 that fetches 32 and 64 bytes; without, it runs the kernel with
// no hooks.
//
//   gather     Random words of a table. Tests capacity and replacement.
//   alternate  Every other sector, once. DRAM reads twice the loads if L2 fetches 64 bytes.
#include <cstdio>
#include <dvrprof/detail/output_file.hpp>
#include <dvrprof/frame.hpp>
#include <dvrprof/hooks.hpp>
#include <dvrprof/launch.hpp>
#include <dvrprof/model/gpu_json.hpp>
#include <dvrprof/session/current_gpu.hpp>

#include "common/buffer.hpp"

namespace probes {
namespace {

constexpr unsigned block_threads = 256;
constexpr unsigned loads_per_thread = 16;
constexpr unsigned words_per_thread = 256;

template <bool hooked>
__global__ void probe(const unsigned* table, unsigned* sums, bool random) {
  const unsigned threads = gridDim.x * blockDim.x;
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned sum = 0;
#pragma unroll 1
  for (unsigned i = 0; i < loads_per_thread; ++i) {
    const unsigned turn = i * threads + thread;
    // The gather keeps to a part of the table that L2 holds some of.
    const auto word = random ? dvrprof::detail::mix(turn) % (threads * 16ULL) : turn * 16ULL;
    if constexpr (hooked) {
      sum += DVRPROF_LOAD(table[word]);
    } else {
      sum += table[word];
    }
  }
  if (sum != 0) sums[thread] = sum;  // never, but the compiler cannot know
}

void run(bool random, unsigned blocks, const char* folder) {
  const examples::Buffer<unsigned> sums(std::size_t{blocks} * block_threads);
  const examples::Buffer<unsigned> table(sums.size() * words_per_thread);
  table.clear();
  const auto start = [&](auto* kernel) {
    dvrprof::launch(kernel, blocks, block_threads, table.data(), sums.data(), random);
    examples::check(cudaDeviceSynchronize());
  };
  if (folder == nullptr) {
    start(probe<false>);
    return;
  }
  dvrprof::tag("table", table.data(), table.bytes());
  dvrprof::Options options;
  options.registers_per_thread = dvrprof::registers_of(probe<false>);
  options.registers_known = true;
  dvrprof::Gpu gpu = dvrprof::detail::default_gpu();
  for (const unsigned fetch : {32, 64}) {
    const std::string stem = folder + ("/fetch" + std::to_string(fetch));
    gpu.l2_fetch_bytes = fetch;
    options.gpu = stem + "-gpu.json";
    dvrprof::detail::OutputFile file(options.gpu);
    file.write(dvrprof::detail::gpu_to_json(gpu).dump());
    file.commit();
    dvrprof::begin_frame(1, 1, options);
    start(probe<true>);
    dvrprof::report().write_json(stem + ".json");
  }
}

}  // namespace
}  // namespace probes

int main(int argc, char** argv) try {
  const std::string name = argc > 2 ? argv[1] : "";
  const unsigned long blocks = argc > 2 ? std::strtoul(argv[2], nullptr, 10) : 0;
  if ((name != "gather" && name != "alternate") || blocks - 1 >= 1 << 16 || argc > 4) {
    throw std::runtime_error("usage: probe gather|alternate BLOCKS [DIR]");
  }
  probes::run(name == "gather", static_cast<unsigned>(blocks), argv[3]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "probe: %s\n", error.what());
  return 2;
}
