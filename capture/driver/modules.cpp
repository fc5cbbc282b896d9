#include "capture/driver/modules.hpp"

#include <span>

#include "capture/host_symbols.hpp"
#include "capture/process/adapter.hpp"
#include "ptx/loaded_code.hpp"
#include "ptx/nvrtc.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
void __cudaRegisterFatBinary();
void __cudaRegisterFatBinaryEnd();
void __cudaRegisterFunction();
void __cudaRegisterVar();
}
// NOLINTEND(bugprone-reserved-identifier)

namespace run::driver {
namespace {

/// It is never destroyed, since a runtime unloads its modules during exit.
struct Modules {
  std::mutex mutex;
  std::set<const void*> libraries;           ///< The handles of images that are no CUmodule.
  std::set<const void*> kernels;             ///< The handles of kernels that are no CUfunction.
  std::map<void*, void*> library_of_module;  ///< From cuLibraryGetModule.
  std::deque<ptx::WrappedUnits> wrapped;
  CUcontext kept_context = nullptr;
};

Modules& modules() {
  static auto& all = *new Modules;
  return all;
}

bool is_among(const std::set<const void*>& handles, const void* handle) {
  const std::lock_guard lock(modules().mutex);
  return handles.contains(handle);
}

void note_kind(std::set<const void*>& handles, const void* handle, bool is_of_kind) {
  const std::lock_guard lock(modules().mutex);
  handles.erase(handle);
  if (is_of_kind) handles.insert(handle);
}

/// nvcc's wrapper stays where it is. Anything else is copied, since the program may free it.
Image& add_image(Profile& profile, const void* image) {
  const std::string file = file_holding(image).path;
  if (is_framework(file) || (ptx::is_wrapper(image) && !file.empty()))
    return profile.add_image(image, file);
  try {
    const std::vector<ptx::Unit> units =
        ptx::units_of_image(image, ptx::is_fat(image) ? profile.architecture() : 0, ptx::kept_ptx);
    if (units.empty()) {
      throw ptx::Error(
          "it has no PTX; compile it with -lineinfo, which keeps that in a cubin (in Warp, "
          "set warp.config.cuda_output to \"ptx\")");
    }
    std::unique_lock lock(modules().mutex);
    const void* const wrapper = modules().wrapped.emplace_back(units).wrapper();
    lock.unlock();
    return profile.add_image(wrapper, file);
  } catch (const ptx::Error& error) {
    return profile.images().add_unreadable(file, error.what());
  }
}

/// Asks the driver for a variable. Returns whether the image has it.
bool find_variable(void** handle, const char* name, CUdeviceptr& address, size_t& bytes) {
  if (!is_among(modules().libraries, static_cast<void*>(handle)))
    return REAL(cuModuleGetGlobal)(&address, &bytes, reinterpret_cast<CUmodule>(handle), name) ==
           CUDA_SUCCESS;
  auto* const library = reinterpret_cast<CUlibrary>(handle);
  return REAL(cuLibraryGetGlobal)(&address, &bytes, library, name) == CUDA_SUCCESS ||
         REAL(cuLibraryGetManaged)(&address, &bytes, library, name) == CUDA_SUCCESS;
}

CUfunction as_function(const void* handle) {
  return static_cast<CUfunction>(const_cast<void*>(handle));
}

/// The CUfunction of a Kernel::stub, which may be a CUkernel. Null if there is none.
CUfunction program_function(const void* stub) {
  CUfunction function = as_function(stub);
  const bool fails =
      is_among(modules().kernels, stub) &&
      REAL(cuKernelGetFunction)(&function, reinterpret_cast<CUkernel>(function)) != CUDA_SUCCESS;
  return fails ? nullptr : function;
}

/// A handle by which the program has known the kernel of a graph's node. The runtime launches a
/// CUkernel, and the node may hold only the CUfunction that the driver has made of that.
CUfunction known_function(const CUDA_KERNEL_NODE_PARAMS& node) {
  Images& images = Profile::instance()->images();
  if (node.func == nullptr) return as_function(node.kern);
  if (!images.find(node.func)) {
    std::unique_lock lock(modules().mutex);
    const std::set<const void*> kernels = modules().kernels;
    lock.unlock();
    for (const void* kernel : kernels) {
      if (images.find(kernel) && program_function(kernel) == node.func)
        images.add_alias(node.func, kernel);
    }
  }
  return node.func;
}

}  // namespace

int load_image(Profile& profile, void** handle, const void* image, bool is_library,
               const std::function<int(const void*)>& load) {
  Image& added = add_image(profile, image);
  Substitute* const substitute =
      added.replacement == nullptr ? nullptr : added.replacement->substitute.get();
  if (substitute != nullptr)
    image = ptx::is_wrapper(image) ? &substitute->wrapper : substitute->wrapper.fatbin;
  const int status = load(image);
  if (status != CUDA_SUCCESS) return status;
  note_kind(modules().libraries, *handle, is_library);
  if (substitute != nullptr) substitute->handle = static_cast<void**>(*handle);
  added.handle = static_cast<void**>(*handle);
  return status;
}

void unload_image(Profile& profile, void* handle) { profile.unload(static_cast<void**>(handle)); }

void add_module_of_library(void* module, void* library) {
  const std::lock_guard lock(modules().mutex);
  modules().library_of_module[module] = library;
}

void add_kernel(Profile& profile, const void* handle, bool is_kernel, void* module,
                const char* name) {
  note_kind(modules().kernels, handle, is_kernel);
  {
    const std::lock_guard lock(modules().mutex);
    const auto library = modules().library_of_module.find(module);
    if (library != modules().library_of_module.end()) module = library->second;
  }
  profile.images().add_kernel(static_cast<void**>(module), handle, name);
}

LaunchCall describe_launch(CUfunction function, const CUlaunchConfig& config, void** arguments,
                           void** extra, const std::function<int(CUfunction)>& start) {
  // Profile passes a status on as it is, and only compares it with 0.
  LaunchCall given{
      function,
      {config.gridDimX, config.gridDimY, config.gridDimZ},
      {config.blockDimX, config.blockDimY, config.blockDimZ},
      arguments,
      config.sharedMemBytes,
      config.hStream,
      [start](const void* chosen) { return static_cast<cudaError_t>(start(as_function(chosen))); }};
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    given.binds_blocks |=
        (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && attribute.value.cooperative != 0) ||
        attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
#if CUDA_VERSION >= 12060
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
      given.preferred_carveout = static_cast<int>(attribute.value.sharedMemCarveout);
#endif
  }
  for (; extra != nullptr && *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)  // NOLINT(*-no-int-to-ptr)
      given.packed_arguments = extra[1];
  }
  return given;
}

bool is_kept_context(CUcontext context) { return context == modules().kept_context; }

}  // namespace run::driver

namespace run::adapter {

using driver::modules;

cudaError_t get_attributes(const Kernel& kernel, cudaFuncAttributes& attributes) {
  CUfunction function = driver::program_function(kernel.stub);
  static const auto get = REAL(cuFuncGetAttribute);
  const auto value_of = [&](CUfunction_attribute attribute) {
    int value = 0;
    get(&value, attribute, function);
    return value;
  };
  attributes.numRegs = value_of(CU_FUNC_ATTRIBUTE_NUM_REGS);
  attributes.sharedSizeBytes = value_of(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  attributes.localSizeBytes = value_of(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  attributes.maxDynamicSharedSizeBytes = value_of(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  attributes.preferredShmemCarveout = value_of(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
  attributes.requiredClusterWidth = value_of(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
  attributes.requiredClusterHeight = value_of(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT);
  attributes.requiredClusterDepth = value_of(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH);
  attributes.nonPortableClusterSizeAllowed =
      value_of(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED);
  attributes.clusterSchedulingPolicyPreference =
      value_of(CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE);
  return attributes.numRegs != 0 ? cudaSuccess : cudaErrorInvalidDeviceFunction;
}

const void* handle_of_twin(const void* twin) {
  cudaFunction_t function = nullptr;
  return cudaGetFuncBySymbol(&function, twin) == cudaSuccess ? function : nullptr;
}

LaunchCall launch_of_node(cudaGraphNode_t node, cudaStream_t stream,
                          const std::vector<cudaLaunchAttribute>& attributes) {
  CUDA_KERNEL_NODE_PARAMS own{};
  if (REAL(cuGraphKernelNodeGetParams)(node, &own) != CUDA_SUCCESS)
    throw dvrprof::Error("a kernel's node cannot be read");
  const CUlaunchConfig shape{own.gridDimX,  own.gridDimY,  own.gridDimZ,       own.blockDimX,
                             own.blockDimY, own.blockDimZ, own.sharedMemBytes, stream};
  return driver::describe_launch(
      driver::known_function(own), shape, own.kernelParams, own.extra,
      [=, attributes = attributes](CUfunction function) mutable {
        static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute));
        CUlaunchConfig config = shape;
        config.attrs = reinterpret_cast<CUlaunchAttribute*>(attributes.data());
        config.numAttrs = static_cast<u32>(attributes.size());
        return REAL(cuLaunchKernelEx)(&config, function, own.kernelParams, own.extra);
      });
}

void find_variables(Images& images, Image& image, u32 architecture) {
  for (const ptx::Variable* const variable : images.take_variables_of_ptx(image, architecture)) {
    const std::string name(variable->name);
    CUdeviceptr address = 0;
    size_t bytes = 0;
    // A name with a dollar is one of the compiler's own, such as that of a string.
    if (name.starts_with('$') || !driver::find_variable(image.handle, name.c_str(), address, bytes))
      continue;
    images.add_variable(
        image.handle, Variable::named(host_symbol(image.wrapper, name), name, bytes,
                                      variable->space == ptx::Space::constant, variable->managed));
  }
}

void* device_address(const Variable& variable, void** image_handle) {
  CUdeviceptr address = 0;
  size_t bytes = 0;
  if (image_handle != nullptr)
    driver::find_variable(image_handle, variable.mangled.c_str(), address, bytes);
  return reinterpret_cast<void*>(address);  // NOLINT(*-no-int-to-ptr)
}

cudaError_t write_to_replacement(const Substitute& substitute, const void* /*shadow*/,
                                 const char* name, const void* value, size_t bytes) {
  void* const address = device_address({nullptr, name}, substitute.handle);
  return address == nullptr ? cudaErrorInvalidSymbol
                            : cudaMemcpy(address, value, bytes, cudaMemcpyHostToDevice);
}

const void* host_function(const Kernel& kernel) {
  return host_symbol(kernel.image->wrapper, kernel.mangled);
}

void* runtime_function(const char* name) {
  const std::map<std::string_view, void (*)()> functions = {
      {"__cudaRegisterFatBinary", __cudaRegisterFatBinary},
      {"__cudaRegisterFatBinaryEnd", __cudaRegisterFatBinaryEnd},
      {"__cudaRegisterFunction", __cudaRegisterFunction},
      {"__cudaRegisterVar", __cudaRegisterVar}};
  return reinterpret_cast<void*>(functions.at(name));
}

void keep_context() {
  REAL(cuCtxGetCurrent)(&modules().kept_context);
  // The program's runtime releases the primary context at exit, perhaps before the frame has ended.
  CUdevice device = 0;
  unsigned flags = 0;
  int is_active = 0;
  CUcontext primary = nullptr;
  if (REAL(cuCtxGetDevice)(&device) == CUDA_SUCCESS &&
      REAL(cuDevicePrimaryCtxGetState)(device, &flags, &is_active) == CUDA_SUCCESS &&
      is_active != 0)
    REAL(cuDevicePrimaryCtxRetain)(&primary, device);
}

void in_kept_context(const std::function<void()>& work) {
  const auto pop = [](CUcontext /*kept*/) { REAL(cuCtxPopCurrent)(nullptr); };
  CUcontext kept = modules().kept_context;
  const bool is_pushed = kept != nullptr && REAL(cuCtxPushCurrent)(kept) == CUDA_SUCCESS;
  const std::unique_ptr<CUctx_st, decltype(pop)> pushed(is_pushed ? kept : nullptr, pop);
  work();
}

}  // namespace run::adapter
