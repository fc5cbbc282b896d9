// The hooks of hooked.inc. Each makes the program's call, and tells the Profile what it did.
#include <algorithm>

#include "capture/driver/graph_allocations.hpp"
#include "capture/driver/modules.hpp"
#include "capture/process/texture_objects.hpp"
#include "capture/process/write_constant.hpp"
#include "dvrprof/detail/cuda_state.hpp"
#include "dvrprof/detail/file.hpp"
#include "ptx/nvrtc.hpp"

namespace run::driver {
namespace {

/// The program gets no entry outside `dvrprof run`.
Profile& profile() { return *Profile::instance(); }

CUstream stream_of(const Next& next, CUstream stream) {
  return stream == nullptr && next.is_per_thread ? CU_STREAM_PER_THREAD : stream;
}

/// Profile passes a status on as it is, and only compares it with 0.
template <class Call>
Capture::Call for_profile(const Call& call) {
  return [&call] { return static_cast<cudaError_t>(call()); };
}

/// Calls note() if the status is one of success, and returns the status.
template <class Note>
int noted(int status, const Note& note) {
  if (status == CUDA_SUCCESS) note();
  return status;
}

int updated(int status, const std::function<void(Buffers&)>& change) {
  return noted(status, [&] { profile().update(change); });
}

const void* pointer_of(CUdeviceptr address) {
  return reinterpret_cast<const void*>(address);  // NOLINT(*-no-int-to-ptr)
}

void* entry_for_name(std::string_view name, int version, const Next& next);

int get_address(const Next& next, const char* name, void** function, int version, cuuint64_t flags,
                Word status) {
  return noted(next(name, function, version, flags, status), [&] {
    const bool is_per_thread = (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0 ||
                               (flags == CU_GET_PROC_ADDRESS_DEFAULT && next.is_per_thread);
    if (*function != nullptr) *function = entry_for_name(name, version, {*function, is_per_thread});
  });
}

// Modules and kernels.

template <bool is_library>
int load(const Next& next, void** handle, const void* image, Word a, Word b, Word c, Word d, Word e,
         Word f) {
  const auto call = [&](const void* loaded) { return next(handle, loaded, a, b, c, d, e, f); };
  return handle == nullptr || image == nullptr
             ? call(image)
             : load_image(profile(), handle, image, is_library, call);
}
constexpr auto load_module = load<false>, load_library = load<true>;

template <bool is_library>
int load_file(const Next& next, void** handle, const char* path, Word a, Word b, Word c, Word d,
              Word e, Word f) {
  std::string bytes;
  try {
    if (path != nullptr && handle != nullptr) bytes = File(path, O_RDONLY).read();
  } catch (const std::system_error&) {  // NOLINT(*-empty-catch): the driver's status says it
  }
  if (bytes.empty()) return next(handle, path, a, b, c, d, e, f);
  const Next from_memory{driver_function(is_library ? "cuLibraryLoadData" : "cuModuleLoadData"),
                         false};
  return load_image(profile(), handle, bytes.c_str(), is_library, [&](const void* image) {
    return image == bytes.c_str() ? next(handle, path, a, b, c, d, e, f)
                                  : from_memory(handle, image, a, b, c, d, e, f);
  });
}
constexpr auto load_module_file = load_file<false>, load_library_file = load_file<true>;

template <bool is_kernel>
int get_named(const Next& next, void** handle, void* module, const char* name) {
  return noted(next(handle, module, name),
               [&] { add_kernel(profile(), *handle, is_kernel, module, name); });
}
constexpr auto get_function = get_named<false>, get_kernel = get_named<true>;

int get_module(const Next& next, void** module, void* library) {
  return noted(next(module, library), [&] { add_module_of_library(*module, library); });
}

int get_function_of_kernel(const Next& next, void** function, void* kernel) {
  return noted(next(function, kernel), [&] { profile().images().add_alias(*function, kernel); });
}

int unload(const Next& next, void* handle) {
  if (handle != nullptr) unload_image(profile(), handle);
  return next(handle);
}

int set_cache_config(const Next& next, CUfunction function, CUfunc_cache config, Word device) {
  return noted(next(function, config, device),
               [&] { profile().set_cache_config(function, static_cast<cudaFuncCache>(config)); });
}

int get_occupancy(const Next& next, int* blocks, CUfunction function, Word a, Word b, Word c) {
  return next(blocks, profile().function_for_occupancy(function), a, b, c);
}

int destroy_context(const Next& next, CUcontext context) {
  if (is_kept_context(context)) profile().reset_device();
  return next(context);
}

int reset_context(const Next& next, CUdevice device) {
  profile().reset_device();
  return next(device);
}

// Launches and graphs.

int launch(const Next& next, CUfunction function, CUlaunchConfig config, void** arguments,
           void** extra, const std::function<int(CUfunction)>& start) {
  config.hStream = stream_of(next, config.hStream);
  return profile().launch(describe_launch(function, config, arguments, extra, start));
}

int launch_kernel(const Next& next, CUfunction function, unsigned grid_x, unsigned grid_y,
                  unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                  unsigned shared_bytes, CUstream stream, void** arguments, void** extra) {
  return launch(next, function,
                {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream},
                arguments, extra, [&](CUfunction chosen) {
                  return next(chosen, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                              shared_bytes, stream, arguments, extra);
                });
}

int launch_cooperative(const Next& next, CUfunction function, unsigned grid_x, unsigned grid_y,
                       unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                       unsigned shared_bytes, CUstream stream, void** arguments) {
  CUlaunchAttribute cooperative{.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE};
  cooperative.value.cooperative = 1;
  return launch(
      next, function,
      {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, &cooperative, 1},
      arguments, nullptr, [&](CUfunction chosen) {
        return next(chosen, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream,
                    arguments);
      });
}

int launch_with_attributes(const Next& next, const CUlaunchConfig* config, CUfunction function,
                           void** arguments, void** extra) {
  const auto start = [&](CUfunction chosen) { return next(config, chosen, arguments, extra); };
  return config == nullptr ? start(function)
                           : launch(next, function, *config, arguments, extra, start);
}

int begin_capture(const Next& next, CUstream stream, Word mode) {
  const auto call = [&] {
    // Freeing waits for the device, which is an error during a capture.
    if (!profile().has_stream_capture()) {
      for (const void* pointer : GraphAllocations::instance().take_unused()) {
        profile().release(pointer);
        Next{driver_function("cuMemFree_v2"), false}(pointer);
      }
    }
    return next(stream, mode);
  };
  return profile().begin_stream_capture(for_profile(call));
}

int end_capture(const Next& next, CUstream stream, Word graph) {
  const auto call = [&] { return next(stream, graph); };
  return profile().end_stream_capture(stream_of(next, stream), for_profile(call));
}

int changed_graphs(int status, const std::function<void(Graphs&)>& change) {
  return noted(status, [&] { profile().change_graphs(change); });
}

int instantiate(const Next& next, CUgraphExec* runnable, CUgraph graph, Word how) {
  return noted(next(runnable, graph, how), [&] { profile().instantiate(*runnable, graph); });
}

int update_graph(const Next& next, CUgraphExec runnable, CUgraph graph, Word result) {
  return changed_graphs(next(runnable, graph, result),
                        [&](Graphs& graphs) { graphs.update(runnable, graph); });
}

/// For the calls that destroy a graph, or make an edit that the copy cannot get.
int forget_graph(const Next& next, CUgraphExec runnable, Word a, Word b, Word c) {
  profile().change_graphs([&](Graphs& graphs) { graphs.forget(runnable); });
  return next(runnable, a, b, c);
}

int enable_node(const Next& next, CUgraphExec runnable, CUgraphNode node, unsigned is_enabled) {
  return changed_graphs(next(runnable, node, is_enabled),
                        [&](Graphs& graphs) { graphs.enable(runnable, node, is_enabled != 0); });
}

template <size_t length>
struct Symbol {
  char text[length];

  constexpr Symbol(const char (&given)[length]) {  // NOLINT(*-explicit-*)
    std::ranges::copy(given, text);
  }
};

/// `in_graph` is the function that makes the same edit in a graph that is not executable.
template <Symbol in_graph>
int edit_node(const Next& next, CUgraphExec runnable, CUgraphNode node, Word value, Word context) {
  return changed_graphs(next(runnable, node, value, context), [&](Graphs& graphs) {
    graphs.edit(runnable, node, [&](CUgraphNode copy) {
      return Next{driver_function(in_graph.text), false}(copy, value) == CUDA_SUCCESS;
    });
  });
}

int launch_graph(const Next& next, CUgraphExec graph, CUstream stream) {
  const auto call = [&] { return next(graph, stream); };
  return profile().launch_graph(graph, stream_of(next, stream), for_profile(call));
}

// Memory and textures.

int allocate(const Next& next, CUdeviceptr* address, size_t bytes, Word a, Word b) {
  return updated(next(address, bytes, a, b),
                 [&](Buffers& buffers) { buffers.add({*address, bytes}); });
}

template <bool has_pool>
int allocate_in_stream(const Next& next, CUdeviceptr* address, size_t bytes, void* a, void* b) {
  CUstream stream = stream_of(next, static_cast<CUstream>(has_pool ? b : a));
  if (profile().is_done() || !is_capturing(stream))
    return allocate(next, address, bytes, reinterpret_cast<Word>(a), reinterpret_cast<Word>(b));
  const RelaxedCapture relaxed;
  return noted(allocate({driver_function("cuMemAlloc_v2"), false}, address, bytes, 0, 0),
               [&] { GraphAllocations::instance().add(pointer_of(*address), stream); });
}

int allocate_rows(const Next& next, CUdeviceptr* address, size_t* pitch, size_t row_bytes,
                  size_t rows, Word element_bytes) {
  return updated(next(address, pitch, row_bytes, rows, element_bytes), [&](Buffers& buffers) {
    buffers.add({*address, *pitch * rows, row_bytes, *pitch});
  });
}

int allocate_pinned(const Next& next, void** pointer, size_t bytes, Word flags) {
  return updated(next(pointer, bytes, flags),
                 [&](Buffers& buffers) { buffers.add(pinned_buffer(*pointer, bytes)); });
}

int pin(const Next& next, void* pointer, size_t bytes, Word flags) {
  return updated(next(pointer, bytes, flags),
                 [&](Buffers& buffers) { buffers.add(pinned_buffer(pointer, bytes)); });
}

int map_memory(const Next& next, CUdeviceptr address, size_t bytes, Word a, Word b, Word c) {
  return updated(next(address, bytes, a, b, c),
                 [&](Buffers& buffers) { buffers.add({address, bytes}); });
}

int map_external_memory(const Next& next, CUdeviceptr* address, Word memory,
                        const CUDA_EXTERNAL_MEMORY_BUFFER_DESC* part) {
  return updated(next(address, memory, part),
                 [&](Buffers& buffers) { buffers.add({*address, part->size}); });
}

int release(const Next& next, const void* pointer, Word bytes) {
  if (GraphAllocations::instance().take_release(pointer)) return CUDA_SUCCESS;
  profile().release(pointer);
  return next(pointer, bytes);
}

int release_in_stream(const Next& next, const void* pointer, CUstream stream) {
  if (GraphAllocations::instance().take_release(pointer)) return CUDA_SUCCESS;
  profile().release(pointer, stream_of(next, stream));
  return next(pointer, stream);
}

int destroy_array(const Next& next, const void* array) {
  profile().release_array(array);
  return next(array);
}

int get_level(const Next& next, void** array, const void* mipmap, unsigned level) {
  return updated(next(array, mipmap, level),
                 [&](Buffers& buffers) { buffers.add_level(*array, {mipmap, level}); });
}

int create_texture(const Next& next, CUtexObject* handle, Word resource, Word sampling,
                   const void* given_view) {
  return updated(next(handle, resource, sampling, given_view), [&](Buffers& buffers) {
    cudaResourceDesc source{};
    cudaTextureDesc how{};
    cudaResourceViewDesc view{};
    if (cudaGetTextureObjectResourceDesc(&source, *handle) == cudaSuccess &&
        cudaGetTextureObjectTextureDesc(&how, *handle) == cudaSuccess &&
        (given_view == nullptr ||
         cudaGetTextureObjectResourceViewDesc(&view, *handle) == cudaSuccess))
      buffers.add_texture(describe_texture_object(
          *handle, source, how, given_view == nullptr ? nullptr : &view, buffers));
    cudaGetLastError();
  });
}

int create_surface(const Next& next, CUsurfObject* handle, Word resource) {
  return updated(next(handle, resource), [&](Buffers& buffers) {
    cudaResourceDesc source{};
    if (cudaGetSurfaceObjectResourceDesc(&source, *handle) == cudaSuccess)
      buffers.add_texture(describe_surface_object(*handle, source, buffers));
    cudaGetLastError();
  });
}

int destroy_texture(const Next& next, CUtexObject handle) {
  profile().update([&](Buffers& buffers) { buffers.remove_texture(handle); });
  return next(handle);
}

int destroy_surface(const Next& next, CUsurfObject handle) {
  profile().update([&](Buffers& buffers) { buffers.remove_surface(handle); });
  return next(handle);
}

// Images that are read back, shown or cleared.

template <class... Arguments>
int transferred(const Transfer& transfer, const Next& next, Arguments... arguments) {
  const auto call = [&] { return next(arguments...); };
  return profile().transfer(transfer, for_profile(call));
}

/// For a call that writes to the device, and tells nothing about frames. A hook has only a few
/// entries, so these calls are divided into groups.
template <int group>
int write_unseen(const Next& next, Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h,
                 Word i) {
  return transferred({}, next, a, b, c, d, e, f, g, h, i);
}

template <bool is_async>
int copy_bytes(const Next& next, const void* to, const void* from, size_t bytes, CUstream stream) {
  return transferred({.from = from,
                      .to = to,
                      .bytes = bytes,
                      .stream = is_async ? stream_of(next, stream) : nullptr},
                     next, to, from, bytes, stream);
}

template <class Copy, bool is_async>
int copy_box(const Next& next, const Copy* copy, CUstream stream) {
  if (copy == nullptr) return next(copy, stream);
  Transfer transfer{.bytes = bytes_of_rows(copy->WidthInBytes, copy->srcPitch, copy->Height),
                    .stream = is_async ? stream_of(next, stream) : nullptr};
  if (copy->srcMemoryType == CU_MEMORYTYPE_ARRAY) {
    transfer.from_array = copy->srcArray;
  } else if (copy->srcMemoryType == CU_MEMORYTYPE_HOST) {
    transfer.from = copy->srcHost;
  } else {
    transfer.from = pointer_of(copy->srcDevice + copy->srcY * copy->srcPitch + copy->srcXInBytes);
  }
  if (copy->dstMemoryType != CU_MEMORYTYPE_HOST && copy->dstMemoryType != CU_MEMORYTYPE_ARRAY)
    transfer.to = pointer_of(copy->dstDevice);
  return transferred(transfer, next, copy, stream);
}

template <size_t value_bytes, bool is_async>
int fill(const Next& next, const void* to, Word value, size_t count, CUstream stream) {
  return transferred({.to = to,
                      .bytes = count * value_bytes,
                      .stream = is_async ? stream_of(next, stream) : nullptr},
                     next, to, value, count, stream);
}

template <bool is_async>
int fill_rows(const Next& next, const void* to, size_t pitch, Word value, size_t width, size_t rows,
              CUstream stream) {
  return transferred(
      {.to = to, .bytes = pitch * rows, .stream = is_async ? stream_of(next, stream) : nullptr},
      next, to, pitch, value, width, rows, stream);
}

int get_mapped_pointer(const Next& next, void** pointer, size_t* bytes, const void* resource) {
  size_t own_bytes = 0;
  if (bytes == nullptr) bytes = &own_bytes;
  return noted(next(pointer, bytes, resource), [&] {
    if (pointer != nullptr) profile().map_resource(resource, {.from = *pointer, .bytes = *bytes});
  });
}

int get_mapped_array(const Next& next, void** array, const void* resource, Word layer, Word level) {
  return noted(next(array, resource, layer, level),
               [&] { profile().map_resource(resource, {.from_array = *array}); });
}

int unmap_resources(const Next& next, unsigned count, const void* const* resources, Word stream) {
  for (unsigned i = 0; resources != nullptr && i < count; ++i)
    profile().unmap_resource(resources[i]);
  return next(count, resources, stream);
}

// The compilers. With -lineinfo a cubin keeps its PTX, even one that nvJitLink makes from LTO-IR.

int with_lines(const Next& next, void* job, int count, const char* const* given) {
  const std::vector<const char*> options = ptx::with_line_information(count, given);
  return next(job, static_cast<int>(options.size()), options.data());
}

int get_cubin(const Next& next, void* program, char* cubin) {
  return noted(next(program, cubin), [&] { ptx::keep_ptx_of_cubin(program, cubin); });
}

// OptiX compiles and launches its programs by itself, past all the hooks above.

constexpr const char* optix_is_unseen = "the launches of OptiX are not recorded";

int launch_optix(const Next& next, Word pipeline, Word stream, Word a, Word b, Word c, Word width,
                 Word height, Word depth) {
  profile().note_unseen_launch(optix_is_unseen);
  return next(pipeline, stream, a, b, c, width, height, depth);
}

/// OptiX hands out one table of its functions, whose layout goes by the version of its ABI.
int query_optix(const Next& next, int abi, Word a, Word b, Word c, void** table, size_t bytes) {
  return noted(next(abi, a, b, c, table, bytes), [&] {
    // The index of optixLaunch in OptiX 7.7, 8.0, 8.1, 9.0 and 9.1.
    const std::map<int, size_t> indices = {{84, 39}, {87, 39}, {93, 39}, {105, 41}, {118, 49}};
    const auto index = indices.find(abi);
    if (index == indices.end() || index->second >= bytes / sizeof(void*))
      return profile().note_unseen_launch(optix_is_unseen);
    table[index->second] = Entries<launch_optix>::entry_for({table[index->second], false});
  });
}

struct Hook {
  std::string_view symbol;
  void* (*entry_for)(const Next&);
};

#define HOOK(symbol, ...) Hook{#symbol, Entries<__VA_ARGS__>::entry_for},
#define HOOK_FOUND HOOK
constexpr std::array hooks = {
#include "capture/driver/hooked.inc"
};

void* entry_of(const Hook* hook, const Next& next) {
  return hook == hooks.end() || Profile::instance() == nullptr ? next.function
                                                               : hook->entry_for(next);
}

/// For cuGetProcAddress, whose names have no suffix. A runtime asks for each function in the oldest
/// version that has its arguments. Where a name has two hooks, the first is for CUDA 12 on.
void* entry_for_name(std::string_view name, int version, const Next& next) {
  const auto has_name = [&](const Hook& known) {
    return known.symbol.substr(0, known.symbol.find('_')) == name;
  };
  const auto* hook = std::ranges::find_if(hooks, has_name);
  if (version < 12000 && hook < &hooks.back() && has_name(hook[1])) ++hook;
  return entry_of(hook, next);
}

bool is_per_thread(std::string_view symbol) {
  return symbol.ends_with("_ptds") || symbol.ends_with("_ptsz");
}

const Hook* hook_of(std::string_view symbol) {
  if (is_per_thread(symbol)) symbol.remove_suffix(5);
  if (symbol.starts_with("__nvJitLinkCreate_")) symbol = "nvJitLinkCreate";
  return std::ranges::find(hooks, symbol, &Hook::symbol);
}

}  // namespace

bool is_hooked(const char* symbol) { return hook_of(symbol) != hooks.end(); }

void* entry_for_symbol(const char* symbol, void* function) {
  return entry_of(hook_of(symbol), {function, is_per_thread(symbol)});
}

}  // namespace run::driver
