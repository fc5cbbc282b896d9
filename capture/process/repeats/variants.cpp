#include "capture/process/repeats/variants.hpp"

#include "capture/process/write_constant.hpp"
#include "dvrprof/detail/cuda_memory.hpp"
#include "ptx/own_threads.hpp"
#include "ptx/toolkit.hpp"

namespace run {
namespace {

/// What of a launch's shape a variant's code depends on, so that other launches can share it.
instrument::LaunchShape baked_shape(const instrument::Change& change,
                                    const instrument::LaunchShape& shape) {
  return change.moves_threads() ? shape
                                : instrument::LaunchShape{{1, 1, 1}, {shape.threads(), 1, 1}};
}

}  // namespace

Variant::Variant(const Kernel& original, instrument::ClockedKernel code)
    : original_(original), code_(std::move(code)) {
  instrument::Instrumented made;
  made.shared = instrument::share_variables(code_.code, [&](std::string_view name) {
    return original.image->variables.contains(std::string(name));
  });
  assembled_ = ptx::start_own_thread([made, this]() mutable {
    made.fat_binaries = ptx::make_fat_binaries(code_.code, original_.image->parsed->architecture);
    return made;
  });
}

const Twin& Variant::ready(Twins& twins, const void* table, cudaStream_t stream) {
  if (!twin_) {
    substitute_ = make_substitute(assembled_.get(), *original_.image, code_.code.linked);
    twin_ = std::make_unique<Twin>(original_, *substitute_);
  }
  twin_->forget_device();  // it does not hear of cudaDeviceReset
  twin_->match_original(twins.cache_config(original_));
  check_cuda(write_constant(static_cast<const void*>(&substitute_->table), table),
             "load a variant");
  check_cuda(twin_->copy_constants(stream), "load a variant");
  return *twin_;
}

Kernel Variant::as_kernel(Images& images) {
  if (!images.find(twin_.get())) {
    images.add(&substitute_->wrapper, original_.image->file, {}).handle = substitute_->handle;
    images.add_kernel(substitute_->handle, twin_.get(), original_.mangled.c_str());
  }
  return images.find(twin_.get()).value();  // NOLINT(*-unchecked-optional-access)
}

Variant& KernelVariants::changed(const instrument::Change& change,
                                 const instrument::LaunchShape& shape) {
  const std::tuple key(change, baked_shape(change, shape), none);
  if (!variants_.contains(key))
    variants_.try_emplace(key, kernel_,
                          instrument::ClockedKernel{instrument::apply_change(bare, change, shape)});
  return variants_.at(key);
}

Variant& KernelVariants::clocked(const instrument::Change& change,
                                 const instrument::LaunchShape& shape, bool times_blocks) {
  const std::tuple key(change, baked_shape(change, shape), times_blocks ? of_blocks : of_warps);
  if (variants_.contains(key)) return variants_.at(key);
  const auto warps = static_cast<u32>(divide_up(shape_after(change, shape).threads(), warp_size));
  // Pruning drops the changed kernel's table, for which the clocks declare their own.
  const instrument::BareKernel changed(
      instrument::pruned(instrument::apply_change(bare, change, shape), {kernel_.mangled}),
      kernel_.mangled);
  return variants_
      .try_emplace(key, kernel_, instrument::add_clocks(changed, registers_, warps, times_blocks))
      .first->second;
}

}  // namespace run
