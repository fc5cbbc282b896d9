#include "capture/process/twins.hpp"

#include "capture/instrument/bare_kernel.hpp"
#include "capture/process/adapter.hpp"
#include "capture/process/write_constant.hpp"
#include "dvrprof/detail/cuda_memory.hpp"
#include "dvrprof/detail/cuda_state.hpp"

namespace run {
namespace {

/// Calls a private runtime function such as __cudaRegisterVar, which no public header declares.
template <class Result = void, class... Arguments>
Result call_runtime(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(adapter::runtime_function(name))(arguments...);
}

void register_constant(void** handle, const void* shadow, const char* name, size_t bytes) {
  call_runtime("__cudaRegisterVar", handle, shadow, name, name, 0, bytes, 1, 0);
}

constexpr const char* loading_twin = "load the kernel with its probes";

}  // namespace

void** register_substitute(Substitute& substitute) {
  void** const handle = call_runtime<void**>("__cudaRegisterFatBinary", &substitute.wrapper);
  if (substitute.code.ring_symbol.empty()) {
    register_constant(handle, static_cast<const void*>(&substitute.table), instrument::table_symbol,
                      sizeof substitute.table);
    return substitute.handle = handle;
  }
  register_constant(handle, &substitute.ring, substitute.code.ring_symbol.c_str(),
                    sizeof substitute.ring);
  register_constant(handle, &substitute.settings, instrument::settings_symbol,
                    sizeof substitute.settings);
  return substitute.handle = handle;
}

Twin::Twin(const Kernel& original, Substitute& substitute) : original_(original) {
  const auto& variables = original.image->variables;
  for (const std::string& name : substitute.code.shared.globals)
    constants_.push_back({instrument::address_symbol(name), variables.at(name), true});
  for (const std::string& name : substitute.code.shared.constants)
    constants_.push_back({name, variables.at(name), false});

  void** const handle = register_substitute(substitute);
  const char* const name = original_.mangled.c_str();
  call_runtime("__cudaRegisterFunction", handle, this, name, name, -1, nullptr, nullptr, nullptr,
               nullptr, nullptr);
  for (const Constant& constant : constants_) {
    register_constant(handle, &constant, constant.name.c_str(),
                      constant.holds_address ? sizeof(void*) : constant.source.bytes);
  }
  call_runtime("__cudaRegisterFatBinaryEnd", handle);
}

void Twin::match_original(cudaFuncCache cache_config) {
  const RelaxedCapture relaxed;
  cudaFuncAttributes wanted{}, own{};
  check_cuda(adapter::get_attributes(original_, wanted), loading_twin);
  check_cuda(cudaFuncGetAttributes(&own, static_cast<const void*>(this)), loading_twin);
  const auto copy = [&](cudaFuncAttribute attribute, int cudaFuncAttributes::* member) {
    if (own.*member != wanted.*member)
      check_cuda(cudaFuncSetAttribute(static_cast<const void*>(this), attribute, wanted.*member),
                 loading_twin);
  };
  // The limit is on static and dynamic shared memory together, and probes may add to the static.
  wanted.maxDynamicSharedSizeBytes = std::min(
      wanted.maxDynamicSharedSizeBytes,
      device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - int(own.sharedSizeBytes));
  copy(cudaFuncAttributeMaxDynamicSharedMemorySize, &cudaFuncAttributes::maxDynamicSharedSizeBytes);
  copy(cudaFuncAttributePreferredSharedMemoryCarveout, &cudaFuncAttributes::preferredShmemCarveout);
  copy(cudaFuncAttributeRequiredClusterWidth, &cudaFuncAttributes::requiredClusterWidth);
  copy(cudaFuncAttributeRequiredClusterHeight, &cudaFuncAttributes::requiredClusterHeight);
  copy(cudaFuncAttributeRequiredClusterDepth, &cudaFuncAttributes::requiredClusterDepth);
  copy(cudaFuncAttributeNonPortableClusterSizeAllowed,
       &cudaFuncAttributes::nonPortableClusterSizeAllowed);
  copy(cudaFuncAttributeClusterSchedulingPolicyPreference,
       &cudaFuncAttributes::clusterSchedulingPolicyPreference);
  if (std::exchange(cache_config_, cache_config) != cache_config)
    check_cuda(cudaFuncSetCacheConfig(static_cast<const void*>(this), cache_config), loading_twin);
  if (bound_device_ != current_device()) bind_variables();
  bound_device_ = current_device();
}

void Twin::bind_variables() {
  for (Constant& constant : constants_) {
    constant.source_address = adapter::device_address(constant.source, original_.image->handle);
    if (constant.source_address == nullptr)
      throw dvrprof::Error("the variable " + constant.source.name + " was not found");
    if (constant.holds_address)
      check_cuda(write_constant(&constant, constant.source_address), loading_twin);
  }
}

cudaError_t Twin::copy_constants(cudaStream_t stream) const {
  for (const Constant& constant : constants_) {
    if (constant.holds_address) continue;
    const cudaError_t status =
        cudaMemcpyToSymbolAsync(static_cast<const void*>(&constant), constant.source_address,
                                constant.source.bytes, 0, cudaMemcpyDeviceToDevice, stream);
    if (status != cudaSuccess) return status;
  }
  return cudaSuccess;
}

void Twins::load(const Kernel& kernel, Substitute& substitute) {
  twins_.try_emplace({kernel.image, kernel.stub}, kernel, substitute)
      .first->second.match_original(cache_config(kernel));
}

Twin* Twins::of(const Kernel& kernel) {
  const auto known = twins_.find({kernel.image, kernel.stub});
  return known == twins_.end() ? nullptr : &known->second;
}

void Twins::forget_device() {
  for (auto& [kernel, twin] : twins_) twin.forget_device();
}

}  // namespace run
