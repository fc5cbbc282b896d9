// Registration of kernels and variables, launches, and questions about kernels.
#include <algorithm>
#include <utility>

#include "emulator/program/image.hpp"
#include "emulator/runtime/api.hpp"

namespace emulator {
namespace {

struct Registered {
  Image* image;
  std::string name;
  Kernel* kernel = nullptr;       // translated on first use
  Kernel* with_probes = nullptr;  // likewise, for the launches that `dvrprof run` records
  bool knows_registers = false;
};

struct Registry {
  std::deque<Image> images;
  std::deque<Kernel> decoded;
  std::map<const void*, Registered> kernels, variables;  // by their address in the host program
  u64 launches = 0, grids = 0;
};

Registry& registry() { return never_destroyed<Registry>(); }

Image* image_of(void** handle) { return reinterpret_cast<Image*>(handle); }

struct Configuration {
  LaunchShape shape;
  cudaStream_t stream;
};
thread_local Configuration configurations[16];  // a launch's arguments may themselves launch
thread_local unsigned configuration_count = 0;

u32 blocks_per_sm(const Kernel& kernel, u32 threads, u64 dynamic_shared) {
  if (threads > kernel.entry->max_threads || dynamic_shared > kernel.max_dynamic_shared) return 0;
  return resident_blocks(threads, kernel.static_shared() + dynamic_shared, kernel.registers,
                         kernel.preferred_carveout, kernel.cache_config);
}

// CUDA 13, whose PTX has version 9, no longer tells a bad shape from another bad argument.
cudaError_t bad_shape_error(const Kernel& kernel) {
  return kernel.entry->text->module->version >= 9 ? cudaErrorInvalidValue
                                                  : cudaErrorInvalidConfiguration;
}

// Like kernel_for, and finds the kernel's registers, for which ptxas may have to run.
Kernel* kernel_with_registers(const void* host_function) {
  Kernel* const kernel = kernel_for(host_function);
  if (!kernel) return nullptr;
  Registered& entry = registry().kernels.at(host_function);
  if (std::exchange(entry.knows_registers, true)) return kernel;
  const u32 given = observer() ? observer()->registers(host_function, hardware().architecture) : 0;
  kernel->registers = given != 0 ? given : entry.image->registers(entry.name);
  note_host_progress();
  return kernel;
}

// The kernel as the observer has rewritten it, with the attributes that the program has set.
Kernel* kernel_with_probes(const void* host_function) {
  const Kernel& own = *kernel_with_registers(host_function);
  Registered& entry = registry().kernels.at(host_function);
  if (!entry.with_probes) {
    entry.with_probes = &registry().decoded.emplace_back(
        entry.image->kernel(entry.name), own.registers, entry.image->is_linked(),
        entry.image->replacements(observer()->with_probes(host_function)));
    note_host_progress();
  }
  entry.with_probes->max_dynamic_shared = own.max_dynamic_shared;
  entry.with_probes->preferred_carveout = own.preferred_carveout;
  entry.with_probes->cache_config = own.cache_config;
  return entry.with_probes;
}

}  // namespace

u64 next_launch_number() { return registry().launches++; }
u64 next_grid_id() { return ++registry().grids; }

Kernel* kernel_for(const void* host_function) {
  auto it = registry().kernels.find(host_function);
  if (it == registry().kernels.end()) return nullptr;
  Registered& entry = it->second;
  if (!entry.kernel) {
    entry.kernel = &registry().decoded.emplace_back(entry.image->kernel(entry.name),
                                                    unknown_registers, entry.image->is_linked());
    note_host_progress();
  }
  return entry.kernel;
}

const Variable* variable_for(const void* host_variable) {
  auto it = registry().variables.find(host_variable);
  return it == registry().variables.end() ? nullptr : &it->second.image->variable(it->second.name);
}

cudaError_t launch(const void* host_function, const LaunchShape& shape, void** arguments,
                   Stream* stream) {
  auto [grid, block, dynamic_shared, cooperative] = shape;
  const u32 threads = block.x * block.y * block.z;
  void* const label = observer() ? observer()->label_launch() : nullptr;
  // `dvrprof run` does not assemble a kernel that it leaves out, unless its registers could make
  // the launch fail.
  constexpr u32 most_registers = 255;
  const bool needs_registers =
      !observer() || cooperative || threads > threads_in_registers(most_registers);
  Kernel* kernel = label             ? kernel_with_probes(host_function)
                   : needs_registers ? kernel_with_registers(host_function)
                                     : kernel_for(host_function);
  FAIL_UNLESS(kernel, cudaErrorInvalidDeviceFunction);
  FAIL_UNLESS(stream, cudaErrorInvalidResourceHandle);
  auto within = [](dim3 size, u32 x, u32 y, u32 z) {
    return size.x - 1 < x && size.y - 1 < y && size.z - 1 < z;
  };
  FAIL_UNLESS(within(grid, INT32_MAX, 65535, 65535) && within(block, 1024, 1024, 64) &&
                  threads <= max_block_threads,
              bad_shape_error(*kernel));
  u32 resident = blocks_per_sm(*kernel, threads, dynamic_shared),
      required = kernel->entry->required_threads;
  FAIL_UNLESS(
      threads > kernel->entry->max_threads || threads <= threads_in_registers(kernel->registers),
      cudaErrorLaunchOutOfResources);
  FAIL_UNLESS(resident && (!required || threads == required), cudaErrorInvalidValue);

  Launch launch{
      .kernel = kernel,
      .grid = {grid.x, grid.y, grid.z},
      .block = {block.x, block.y, block.z},
      .dynamic_shared = u32(dynamic_shared),
      .footprint = {threads, kernel->static_shared() + u32(dynamic_shared), kernel->registers}};
  launch.label = label;
  launch.host_function = host_function;
  for (Slot slot : kernel->entry->parameters) {
    FAIL_UNLESS(arguments, cudaErrorInvalidValue);
    launch.parameters.resize(round_up(slot.offset + slot.size, 16), poison);
    std::memcpy(&launch.parameters[slot.offset], *arguments++, slot.size);
  }
  Allocation* workspace = nullptr;  // holds the grid's barrier
  if (cooperative) {
    FAIL_UNLESS(launch.blocks() <= u64{resident} * hardware().sms,
                cudaErrorCooperativeLaunchTooLarge);
    workspace = memory().allocate(Allocation::variable, 8, "grid-barrier");
    FAIL_UNLESS(workspace, cudaErrorMemoryAllocation);
    launch.grid_workspace = workspace->begin;
    store_as<u64>(workspace->host(workspace->begin), 0);
  }
  // A graph's launch keeps its workspace, since it may run again.
  if (enqueue(*stream, {cudaGraphNodeTypeKernel, {.launch = std::move(launch)}}) && workspace)
    submit(*stream, {.action = [workspace] { memory().release(*workspace); }});
  return cudaSuccess;
}

}  // namespace emulator

using namespace emulator;

extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) {
  Lock lock;
  return reinterpret_cast<void**>(&registry().images.emplace_back(wrapper));
}

void __cudaRegisterFatBinaryEnd(void**) {}

// The image and its decoded kernels stay: queued work and statistics may still refer to them.
void __cudaUnregisterFatBinary(void** handle) {
  Lock lock;
  for (auto* map : {&registry().kernels, &registry().variables})
    std::erase_if(*map, [&](auto& entry) { return entry.second.image == image_of(handle); });
}

void __cudaRegisterFunction(void** handle, const char* host_function, char*, const char* name, int,
                            uint3*, uint3*, dim3*, dim3*, int*) {
  Lock lock;
  registry().kernels.emplace(host_function, Registered{image_of(handle), name});
}

void __cudaRegisterVar(void** handle, char* host_variable, char*, const char* name, int, size_t,
                       int, int) {
  Lock lock;
  registry().variables.emplace(host_variable, Registered{image_of(handle), name});
}

void __cudaRegisterManagedVar(void** handle, void** host_pointer, char*, const char* name, int,
                              size_t, int, int) {
  Lock lock;
  *host_pointer = to_pointer(address_of(image_of(handle)->variable(name)));
  registry().variables.emplace(*host_pointer, Registered{image_of(handle), name});
}

char __cudaInitModule(void**) { return 1; }

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t dynamic_shared,
                                     cudaStream_t stream) {
  configurations[configuration_count++ % std::size(configurations)] = {
      {grid, block, dynamic_shared}, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* dynamic_shared,
                                       void* stream) {
  FAIL_UNLESS(configuration_count, cudaErrorMissingConfiguration);
  const Configuration& c = configurations[--configuration_count % std::size(configurations)];
  *grid = c.shape.grid, *block = c.shape.block, *dynamic_shared = c.shape.dynamic_shared;
  *static_cast<cudaStream_t*>(stream) = c.stream;
  return cudaSuccess;
}

// A kernel's handle is its host address.
cudaError_t cudaGetKernel(cudaKernel_t* kernel, const void* host_function) {
  *kernel = static_cast<cudaKernel_t>(const_cast<void*>(host_function));
  return cudaSuccess;
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* host_function) {
  return answer(function, static_cast<cudaFunction_t>(const_cast<void*>(host_function)));
}

cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* host_function) {
  return cudaGetKernel(kernel, host_function);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  Lock lock;
  Kernel* kernel = kernel_with_registers(function);
  FAIL_UNLESS(kernel, cudaErrorInvalidDeviceFunction);
  const cudaFuncAttributes found = {
      .sharedSizeBytes = kernel->static_shared(),
      .localSizeBytes = kernel->entry->local_bytes,
      .maxThreadsPerBlock =
          int(std::min(kernel->entry->max_threads, threads_in_registers(kernel->registers))),
      .numRegs = int(kernel->registers),
      .ptxVersion = kernel->entry->text->module->target,
      .binaryVersion = int(registry().kernels.at(function).image->architecture()),
      .maxDynamicSharedSizeBytes = int(kernel->max_dynamic_shared),
      .preferredShmemCarveout = kernel->preferred_carveout};
  // The members that every version has.
  std::memcpy(attributes, &found,
              offsetof(cudaFuncAttributes, nonPortableClusterSizeAllowed) + sizeof(int));
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  Lock lock;
  Kernel* kernel = kernel_for(function);
  FAIL_UNLESS(kernel, cudaErrorInvalidDeviceFunction);
  if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout) {
    FAIL_UNLESS(value >= -1 && value <= 100, cudaErrorInvalidValue);
    return answer(&kernel->preferred_carveout, value);
  }
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize)
    unsupported(format("cudaFuncSetAttribute(%d)", attribute));
  FAIL_UNLESS(value >= 0 && value + kernel->static_shared() <= hardware().shared_per_block_opt_in(),
              cudaErrorInvalidValue);
  kernel->max_dynamic_shared = value;
  return cudaSuccess;
}

cudaError_t cudaFuncSetCacheConfig(const void* function, cudaFuncCache config) {
  Lock lock;
  Kernel* kernel = kernel_for(function);
  FAIL_UNLESS(kernel, cudaErrorInvalidDeviceFunction);
  FAIL_UNLESS(number_of(config) <= cudaFuncCachePreferEqual, cudaErrorInvalidValue);
  return answer(&kernel->cache_config, config);
}

cudaError_t cudaFuncGetParamInfo(const void* function, size_t index, size_t* offset, size_t* size) {
  Lock lock;
  const Kernel* kernel = kernel_for(function);
  FAIL_UNLESS(kernel, cudaErrorInvalidDeviceFunction);
  FAIL_UNLESS(index < kernel->entry->parameters.size(), cudaErrorInvalidValue);
  if (size) *size = kernel->entry->parameters[index].size;
  return answer(offset, kernel->entry->parameters[index].offset);
}

cudaError_t cudaFuncGetName(const char** name, const void* function) {
  Lock lock;
  auto it = registry().kernels.find(function);
  FAIL_UNLESS(it != registry().kernels.end(), cudaErrorInvalidDeviceFunction);
  *name = it->second.name.c_str();
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function,
                                                          int threads, size_t dynamic_shared) {
  Lock lock;
  Kernel* kernel = kernel_with_registers(function);
  FAIL_UNLESS(kernel, cudaErrorInvalidDeviceFunction);
  FAIL_UNLESS(blocks && threads > 0, cudaErrorInvalidValue);
  *blocks = int(blocks_per_sm(*kernel, threads, dynamic_shared));
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int* blocks, const void* function, int threads, size_t dynamic_shared, unsigned) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, dynamic_shared);
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t* bytes, const void* function,
                                                      int blocks, int threads) {
  Lock lock;
  Kernel* kernel = kernel_with_registers(function);
  FAIL_UNLESS(kernel, cudaErrorInvalidDeviceFunction);
  FAIL_UNLESS(blocks > 0 && threads > 0 && u32(blocks) <= blocks_per_sm(*kernel, threads, 0),
              cudaErrorInvalidValue);
  // Blocks get fewer as each takes more, so the most bytes that leave enough are found by halving.
  u32 fits = 0;
  for (u32 step = std::bit_floor(kernel->max_dynamic_shared); step != 0; step /= 2)
    if (blocks_per_sm(*kernel, threads, fits + step) >= u32(blocks)) fits += step;
  return answer(bytes, fits);
}

cudaError_t cudaGetSymbolAddress(void** pointer, const void* symbol) {
  Lock lock;
  const Variable* variable = variable_for(symbol);
  FAIL_UNLESS(variable, cudaErrorInvalidSymbol);
  *pointer = to_pointer(address_of(*variable));
  return cudaSuccess;
}

cudaError_t cudaGetSymbolSize(size_t* size, const void* symbol) {
  Lock lock;
  const Variable* variable = variable_for(symbol);
  FAIL_UNLESS(variable, cudaErrorInvalidSymbol);
  *size = variable->size;
  return cudaSuccess;
}

}  // extern "C"
