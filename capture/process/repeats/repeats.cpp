#include "capture/process/repeats/repeats.hpp"

#include "capture/process/adapter.hpp"
#include "capture/process/repeats/measure.hpp"
#include "capture/process/repeats/timers.hpp"
#include "capture/progress.hpp"
#include "dvrprof/detail/cuda_state.hpp"
#include "ptx/own_threads.hpp"

namespace run {
namespace {

/// The first of two neighbouring arguments whose product is the launch's threads, or 0. A wrong
/// guess only makes tiles gain less.
u32 width_among_arguments(const Launch& launch) {
  constexpr u32 least_side = 16;
  const std::vector<u32> words = launch.argument_words();
  const auto pair = std::ranges::adjacent_find(words, [&](u32 width, u32 height) {
    return std::min(width, height) >= least_side && launch.covers({width, height});
  });
  return pair == words.end() ? 0 : *pair;
}

u64 word_at(u64 address) {
  u64 word = 0;
  const auto* const from = reinterpret_cast<const void*>(address);  // NOLINT(*-no-int-to-ptr)
  check_cuda(cudaMemcpy(&word, from, sizeof word, cudaMemcpyDefault), "read a pointer");
  return word;
}

/// The pointer's value as the launch starts, if every step to it can be read.
std::optional<u64> follow(const PointerSource& source, const PointerUses& uses,
                          const Launch& launch, Buffers& buffers) {
  std::span<const ptx::s64> offsets = source.offsets;
  u64 pointer = 0;
  if (source.variable.empty()) {
    const std::vector<ptx::u32>& starts = uses.parameter_offsets;
    const auto after = std::ranges::upper_bound(starts, offsets.empty() ? -1 : offsets[0]);
    if (after == starts.begin()) return {};
    const std::vector<u8>& argument = launch.arguments.at(after - starts.begin() - 1);
    const u64 offset = offsets[0] - after[-1];
    pointer = offset + 8 <= argument.size() ? ptx::load_as<u64>(&argument[offset]) : 0;
    offsets = offsets.subspan(1);
  } else {
    Image& image = *launch.kernel.image;
    const auto variable = image.variables.find(source.variable);
    if (variable == image.variables.end() || offsets.empty() || offsets[0] < 0 ||
        offsets[0] + u64{8} > variable->second.bytes)
      return {};
    const auto address =
        reinterpret_cast<u64>(adapter::device_address(variable->second, image.handle));
    if (address == 0) return {};
    pointer = word_at(address + offsets[0]);
    offsets = offsets.subspan(1);
  }
  for (const ptx::s64 offset : offsets) {
    u64 address = pointer + offset;
    if (pointer == 0) break;
    const Buffer* const holder = buffers.reached_by(address);
    if (holder == nullptr || holder->array != nullptr ||
        address + 8 > holder->begin + holder->bytes)
      return {};
    pointer = word_at(address);
  }
  return pointer;
}

bool is_managed(const Buffer* buffer) {
  cudaPointerAttributes attributes{};
  const auto* const begin = reinterpret_cast<const void*>(buffer->begin);  // NOLINT(*-int-to-ptr)
  if (buffer->array == nullptr)
    check_cuda(cudaPointerGetAttributes(&attributes, begin), "tell the kind of its memory");
  return attributes.type == cudaMemoryTypeManaged;
}

}  // namespace

/// If a kernel writes through a pointer that is not among its arguments, that may be any buffer.
std::vector<const Buffer*> Repeats::written_buffers(const Launch& launch) {
  const PointerUses* const uses =
      images_.pointer_uses(launch.kernel, launch.kernel.image->parsed->architecture);
  if (uses == nullptr) throw dvrprof::Error("its PTX cannot be read");
  std::set<const Buffer*> direct;
  bool writes_elsewhere = uses->writes_elsewhere, has_unknown_pointer = uses->writes_elsewhere;
  for (const auto& [source, use] : uses->known) {
    if (!use.is_written) continue;
    writes_elsewhere |= !source.variable.empty() || source.offsets.size() != 1;
    if (!source.variable.empty() && source.offsets.empty()) continue;
    const std::optional<u64> followed = follow(source, *uses, launch, buffers_);
    u64 pointer = followed.value_or(0);
    // A null pointer is an output that is not wanted, and a small number is an index.
    if (const Buffer* const buffer = buffers_.reached_by(pointer)) {
      direct.insert(buffer);
    } else if (pointer >> 32 != 0) {
      throw dvrprof::Error("it may write to memory that dvrprof has not seen allocated");
    } else if (pointer != 0 || !followed) {
      writes_elsewhere = has_unknown_pointer = true;
    }
  }
  if (has_unknown_pointer && device_attribute(cudaDevAttrPageableMemoryAccess) != 0)
    throw dvrprof::Error("it writes through a pointer that may lead to the host's own memory");
  if (writes_elsewhere && images_.any_has_heap())
    throw dvrprof::Error("it may write to memory from a kernel's malloc or new");
  std::vector<const Buffer*> written;
  for (const Buffer* buffer : buffers_.live()) {
    if (!direct.contains(buffer) &&
        !(writes_elsewhere && (buffer->array == nullptr || buffer->is_surface)))
      continue;
    // The host's threads write there with no call, and restoring the buffer would undo that.
    if (buffer->in_host) {
      if (direct.contains(buffer)) throw dvrprof::Error("it writes to host memory");
      if (has_unknown_pointer)
        throw dvrprof::Error("it writes through a pointer that may lead to pinned host memory");
      continue;
    }
    if (buffer->array != nullptr && buffers_.level_of(buffer->array).mipmap != nullptr)
      throw dvrprof::Error("it may write to a mipmapped array");
    written.push_back(buffer);
  }
  if (std::ranges::any_of(written, is_managed) && ptx::has_other_threads(gettid()))
    throw dvrprof::Error("it may write to managed memory, which other threads may be writing too");
  return written;
}

void Repeats::repeat(Launch& launch, const LaunchCall& given, std::optional<FrameSize> size,
                     std::shared_mutex& writers) try {
  if (!settings_.has_clocks && !settings_.tries) return;
  const KernelCode& code =
      images_.prepare(launch.kernel, launch.kernel.image->parsed->architecture);
  if (code.is_whole_image)
    throw dvrprof::Error(
        "its module is assembled whole, as for a virtual call, a static variable, -G or eager "
        "loading");
  OfKernel& own = kernels_[launch.facts];
  if (!own.variants)
    own.variants = std::make_unique<KernelVariants>(launch.kernel, code.plan->bare_code(),
                                                    launch.info.needs.registers_per_thread);
  const instrument::BareKernel& bare = own.variants->bare;
  if (bare.prints_or_allocates)
    throw dvrprof::Error("it calls printf, malloc or the device runtime");
  // CUB's blocks and those of a cooperative launch wait only for each other.
  if (bare.polls && !launch.kernel.is_of_library() && !given.binds_blocks)
    throw dvrprof::Error(
        "it has a volatile load, and may be waiting for the host or another kernel");

  const std::lock_guard is_alone(writers);
  check_cuda(cudaDeviceSynchronize(), "wait for the GPU");
  RepeatedLaunch repeated(launch, given, code.has_hooks, *own.variants, twins_,
                          written_buffers(launch));
  if (!settings_.tries) {
    set_activity("timing " + launch.info.name);
    launch.times = measure(repeated, settings_.counts);
    return;
  }
  if (!launch.is_planar())
    repeated.shape.width = size ? size->width : width_among_arguments(launch);
  MeasuringTimer measuring;
  ModellingTimer modelling(images_, buffers_, options_, gpu_);
  launch.tried = try_changes(
      repeated, settings_.has_clocks ? static_cast<Timer&>(measuring) : modelling, own.combined);
} catch (const std::runtime_error& error) {
  const std::string_view prefix = "dvrprof: ", message = error.what();
  launch.why_not_repeated = message.substr(message.starts_with(prefix) ? prefix.size() : 0);
}

Variant* Repeats::with_warp_clocks(const Kernel& kernel, const instrument::LaunchShape& shape) {
  const auto own = kernels_.find(&images_.facts(kernel));
  // The caller waits between two launches of a variant, which a kernel that polls may not allow.
  if (own == kernels_.end() || !own->second.variants || own->second.variants->bare.polls)
    return nullptr;
  return &own->second.variants->clocked({}, shape, false);
}

cudaError_t Repeats::time_once(UnrecordedLaunch launch, cudaStream_t stream,
                               const Capture::Call& call) {
  auto watch = std::make_unique<Stopwatch>();
  watch->start(stream);
  const cudaError_t status = call();
  watch->stop(stream);
  if (status == cudaSuccess) running_.emplace_back(std::move(launch), std::move(watch));
  return status;
}

std::vector<UnrecordedLaunch> Repeats::take_unrecorded() {
  std::vector<UnrecordedLaunch> timed;
  for (auto& [launch, watch] : std::exchange(running_, {})) {
    launch.seconds = watch->seconds();
    timed.push_back(launch);
  }
  return timed;
}

}  // namespace run
