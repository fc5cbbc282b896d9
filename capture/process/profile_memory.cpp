// The Profile's part that follows the program's allocations, copies and graphics resources.
#include "capture/process/profile.hpp"
#include "dvrprof/detail/cuda_state.hpp"

namespace run {

void Profile::read_back(Buffer& buffer, u64 address, u64 bytes) {
  buffer.is_read_back |=
      (state_ == State::recording || state_ == State::timing) && bytes >= least_image_bytes / 4;
  if (choice_.finds_frames()) choice_.see_read_back(address, bytes);
}

cudaError_t Profile::transfer(const Transfer& transfer, const Capture::Call& call) {
  if (is_done()) return call();
  std::unique_lock lock(mutex_);
  see_transfer(transfer);
  // The call may wait for a kernel that waits for another thread's launch, so that must go on.
  const std::shared_lock is_transferring(transfers_);
  lock.unlock();
  return call();
}

/// Call it before the program's own call, while the image is as the frame has left it.
void Profile::see_transfer(const Transfer& transfer) {
  guarded([&] {
    if (stream_captures_ != 0 && is_capturing(transfer.stream)) return;
    Buffers& buffers = memory_.buffers;
    u64 to = reinterpret_cast<u64>(transfer.to);
    u64 from = transfer.from_array != nullptr    ? buffers.address_of(transfer.from_array)
               : transfer.from_symbol != nullptr ? memory_.address_of_variable(transfer.from_symbol)
                                                 : reinterpret_cast<u64>(transfer.from);
    Buffer* const target = buffers.reached_by(to);
    Buffer* const source = buffers.reached_by(from);
    if (transfer.from == nullptr && transfer.from_array == nullptr &&
        transfer.from_symbol == nullptr) {
      if (target == nullptr || !choice_.finds_frames()) return;
      // Only the next launch shows that the first frame is over, and its image is gone by then.
      if (settings_.frame == 1 && target->is_written && stream_captures_ == 0)
        on_device(device_, [&] { memory_.read_before_release(target->begin); });
      choice_.see_clear(to, transfer.bytes);
    } else if (source != nullptr && !source->in_host && (target == nullptr || target->in_host)) {
      read_back(*source, from, source->array != nullptr ? source->bytes : transfer.bytes);
    }
    end_runs();
  });
}

void Profile::map_resource(const void* resource, const Transfer& showing) {
  const std::lock_guard lock(mutex_);
  mapped_[resource] = showing;
  guarded([&] { memory_.buffers.add({reinterpret_cast<u64>(showing.from), showing.bytes}); });
}

void Profile::unmap_resource(const void* resource) {
  const std::lock_guard lock(mutex_);
  const auto mapped = mapped_.extract(resource);
  if (!mapped) return;
  const Transfer& showing = mapped.mapped();
  see_transfer(showing);
  // It cannot be read once it is unmapped. An array keeps its surface objects, and so stays.
  if (showing.from != nullptr) return release(showing.from);
  guarded([&] {
    if (state_ == State::recording && stream_captures_ == 0)
      on_device(device_, [&] {
        memory_.read_before_release(memory_.buffers.address_of(showing.from_array));
      });
  });
}

void Profile::update(const std::function<void(Buffers&)>& change) {
  const std::lock_guard lock(mutex_);
  guarded([&] { change(memory_.buffers); });
}

void Profile::release(const void* pointer, cudaStream_t stream) {
  const std::lock_guard lock(mutex_);
  const auto begin = reinterpret_cast<u64>(pointer);
  guarded([&] {
    // A buffer that a graph frees is allocated again in each of the graph's runs, so it stays.
    if (stream != nullptr && is_capturing(stream)) return;
    if (state_ == State::recording && stream_captures_ == 0)
      on_device(device_, [&] { memory_.read_before_release(begin); });
    // An image that is freed, as when a window is resized, ends its frame as a cleared one does.
    if (const Buffer* const buffer = memory_.buffers.starting_at(begin);
        buffer != nullptr && choice_.finds_frames()) {
      choice_.see_clear(begin, buffer->bytes);
      end_runs();
    }
    memory_.buffers.remove(begin);
  });
}

void Profile::release_array(const void* array) {
  u64 begin = 0;
  update([&](Buffers& buffers) { begin = buffers.forget_array(array); });
  release(reinterpret_cast<const void*>(begin));  // NOLINT(*-no-int-to-ptr)
}

void Profile::unload(void** handle) {
  const std::lock_guard lock(mutex_);
  if (state_ == State::recording)
    guarded([&] { on_device(device_, [&] { memory_.read_before_unloading(handle); }); });
  images_.remove(handle);
}

}  // namespace run
