#include "capture/process/timed_frames.hpp"

#include <ranges>

#include "capture/outcome.hpp"
#include "capture/process/adapter.hpp"
#include "capture/process/texture_objects.hpp"
#include "ptx/own_threads.hpp"

namespace run {

/// Null if the kernel has no variant with clocks.
const void* TimedFrames::clocked_function(Slot& slot, const LaunchCall& given) try {
  Variant* const variant = repeats_.with_warp_clocks(slot.kernel, {slot.grid, slot.block});
  if (variant == nullptr) return nullptr;
  // A variant has one constant for its table, which its last launch may still be reading.
  for (const Slot& earlier : slots_ | std::views::take(used_ - 1) | std::views::reverse) {
    if (earlier.variant != variant || !earlier.has_run) continue;
    earlier.watch.seconds();
    break;
  }
  const Clock::time_point start = Clock::now();
  const u64 warps = slot.place->areas.size();
  WarpClocks* const table = slot.clocks.reserve(warps);
  check_cuda(cudaMemsetAsync(table, 0, warps * sizeof(WarpClocks), given.stream),
             "clear the clocks");
  const void* const function =
      adapter::handle_of_twin(&variant->ready(twins_, table, given.stream));
  if (function != nullptr) slot.variant = variant;
  held_ += Clock::now() - start;
  return function;
} catch (const std::runtime_error&) {
  return nullptr;
}

Capture::Call TimedFrames::prepare(const Kernel& kernel, const LaunchCall& given, u64 position,
                                   u64 frame_start, const Capture::Call& plain) {
  if (used_ == slots_.size()) slots_.emplace_back();
  Slot& slot = slots_[used_++];
  slot.kernel = kernel;
  slot.grid = {given.grid.x, given.grid.y, given.grid.z};
  slot.block = {given.block.x, given.block.y, given.block.z};
  slot.position = position;
  slot.variant = nullptr;
  slot.has_run = false;
  const u64 earlier =
      std::ranges::count_if(slots_ | std::views::take(used_ - 1), [&](const Slot& other) {
        return other.position >= frame_start && other.kernel.stub == kernel.stub &&
               other.grid == slot.grid && other.block == slot.block;
      });
  slot.place = layout_.find(kernel.stub, slot.grid, slot.block, earlier);
  const void* const clocked = slot.place != nullptr ? clocked_function(slot, given) : nullptr;
  return [&slot, &given, plain, clocked] {
    slot.watch.start(given.stream);
    const cudaError_t status = clocked != nullptr ? given.start(clocked) : plain();
    slot.watch.stop(given.stream);
    slot.has_run = status == cudaSuccess;
    return status;
  };
}

/// Pinned memory takes a copy several times as fast as a new vector would.
u8* TimedFrames::pinned(u64 bytes) {
  if (bytes > pinned_bytes_) {
    cudaFreeHost(std::exchange(pinned_, nullptr));
    pinned_bytes_ = 0;
    check_cuda(cudaMallocHost(&pinned_, bytes), "pin host memory");
    pinned_bytes_ = bytes;
  }
  return static_cast<u8*>(pinned_);
}

TimedFrames::Ended TimedFrames::send(const FrameRange& range, Buffers& buffers) {
  std::vector<const Slot*> slots;
  u64 warps = 0;
  for (const Slot& slot : slots_ | std::views::take(used_)) {
    if (!slot.has_run || slot.position < range.first || slot.position > range.last) continue;
    slots.push_back(&slot);
    warps += slot.variant != nullptr ? slot.place->areas.size() : 0;
  }
  const Buffer* image = layout_.find_image(buffers);
  const auto is_placed = [](const PlacedLaunch& launch) { return !launch.areas.empty(); };
  const bool fits =
      (!layout_.image || image != nullptr) && (std::ranges::none_of(layout_.launches, is_placed) ||
                                               std::ranges::any_of(slots, &Slot::place));
  if (!fits) image = nullptr;
  if (slots.empty()) return {held_, true};

  const ImageShape shape = layout_.image ? layout_.image->shape : ImageShape{};
  const u64 image_bytes = image != nullptr && image->array == nullptr ? shape.end - shape.begin : 0;
  u8* next = pinned(warps * sizeof(WarpClocks) + image_bytes);
  const auto download_next = [&](const void* from, u64 bytes) {
    check_cuda(cudaMemcpy(next, from, bytes, cudaMemcpyDefault), "read a timed frame");
    return std::exchange(next, next + bytes);
  };
  // The program is about to wait for its image too, so this wait is not charged to the timing.
  check_cuda(cudaDeviceSynchronize(), "wait for the GPU");
  const Clock::time_point start = Clock::now();
  std::vector<ClockedLaunch> launches;
  for (const Slot* slot : slots) {
    ClockedLaunch& launch =
        launches.emplace_back(ClockedLaunch{slot->kernel.title(), slot->watch.seconds()});
    if (slot->variant == nullptr) continue;
    const u64 count = (launch.place = slot->place)->areas.size();
    launch.warps = {reinterpret_cast<WarpClocks*>(
                        download_next(slot->clocks.data(), count * sizeof(WarpClocks))),
                    count};
  }
  std::span<const u8> contents;
  std::optional<Picture> picture;
  if (image_bytes != 0 && layout_.image) {
    const u64 begin = image->begin + (shape.begin - layout_.image->buffer_begin);
    // NOLINTNEXTLINE(*-no-int-to-ptr)
    contents = {download_next(reinterpret_cast<const void*>(begin), image_bytes), image_bytes};
  } else if (image != nullptr) {
    picture = read_array(image->array);
  }

  sending_ = ptx::start_own_thread([this, launches = std::move(launches), contents, shape,
                                    picture = std::move(picture), number = range.number]() mutable {
    if (!contents.empty()) picture = picture_of(contents, shape);
    const dvrprof::Report report =
        make_timed_report(layout_, launches, picture ? &*picture : nullptr);
    send_report(report, {.live = {.number = number}}, channel_);
  });
  return {held_ + (Clock::now() - start), fits};
}

}  // namespace run
