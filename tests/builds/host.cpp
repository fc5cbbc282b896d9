// The host calls, from a plain C++ file. Given a library, it takes the second unit from there.
#include <dlfcn.h>

#include <dvrprof/dvrprof.hpp>
#include <iostream>

#include "units.hpp"

// A build has these only if it needs them.
#pragma weak second_unit
#pragma weak tag_from_library

int main(int argc, char** argv) try {
  void* const plugin = argc > 1 ? ::dlopen(argv[1], RTLD_NOW) : nullptr;
  const auto second = plugin != nullptr
                          ? reinterpret_cast<Kernel (*)()>(::dlsym(plugin, "second_unit"))
                          : second_unit;

  int* values = nullptr;
  if (cudaMallocManaged(&values, 256 * sizeof(int)) != cudaSuccess)
    throw std::runtime_error("no usable CUDA GPU");
  for (int i = 0; i < 256; ++i) values[i] = i % 128;
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {values + 128,
                         cudaCreateChannelDesc(32, 0, 0, 0, cudaChannelFormatKindSigned), 128};
  const cudaTextureDesc sampling{};
  cudaTextureObject_t texture = 0;
  cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);

  if (tag_from_library != nullptr) tag_from_library(values);
  dvrprof::tag_texture("texture", texture);
  dvrprof::begin_frame(32, 1);
  dvrprof::launch(first_unit(), 1, 32, values, texture);
  dvrprof::launch(second(), 2, 32, values, texture);
  const dvrprof::Report report = dvrprof::report();
  cudaDeviceSynchronize();

  std::cout << "value " << values[64] << "; simulator " << report.simulator;
  for (const dvrprof::PassReport& pass : report.passes)
    std::cout << "; " << pass.name << ' ' << pass.totals.sectors << ' '
              << pass.allocations.at(0).name;
  if (report.textures) std::cout << "; fetches " << report.textures->totals.active_lanes;
  for (const std::string& warning : report.warnings) std::cout << "; " << warning;
  std::cout << ".\n";
  dvrprof::begin_frame(32, 1);  // a frame that is left open must not spoil the exit
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
