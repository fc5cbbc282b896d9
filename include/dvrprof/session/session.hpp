// The process's tags and its open frame.
#pragma once

#include <cstdlib>
#include <functional>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <string>
#include <utility>

#include "dvrprof/session/frame.hpp"
#include "dvrprof/session/tagged_texture.hpp"

#if DVRPROF_DETAIL_CUDA
#include "dvrprof/detail/cuda_queries.hpp"
#include "dvrprof/session/timed_frame.hpp"
#endif

namespace dvrprof::detail {
inline namespace DVRPROF_DETAIL_MODE {

#if !DVRPROF_DETAIL_CUDA
// Stand-ins for the CUDA helpers. The CPU back end has one device, and no CUDA errors.
inline int current_device() { return 0; }
template <class Work>
auto on_device(int /*device*/, const Work& work) {
  return work();
}
inline bool has_failed_for_registers() { return false; }
inline bool is_in_host_memory(const void* /*pointer*/) { return false; }
#else
/// Whether this thread has a pending error for too many registers, as after an unchecked <<<>>>.
inline bool has_failed_for_registers() {
  return cudaPeekAtLastError() == cudaErrorLaunchOutOfResources;
}
#endif

class DVRPROF_DETAIL_SHARED Session {
 public:
  /// Never destroyed, so that static objects may untag their buffers.
  static Session& instance() {
    static auto* const session = new Session;
    return *session;
  }

  void tag(const Tag& tag) {
    const std::lock_guard<std::mutex> lock(mutex_);
    tags_.set(tag);
    if (frame_) locate_tags(tag.name);
    if (const RunLink* run = observing_run()) run->tag(tag.name.c_str(), tag.begin, tag.bytes);
  }

  void tag_texture(const std::string& name, cudaTextureObject_t handle) {
    const std::lock_guard<std::mutex> lock(mutex_);
    const auto pass_textures_on = [&] {
      if (frame_) on_device(device_, [&] { frame_->set_textures(tags_.texture_table()); });
    };
    TaggedTexture texture{};
    try {
      texture = on_device(current_device(), [&] { return describe_texture(name, handle); });
    } catch (const Error&) {
      // CUDA reuses handles, so this one may still stand for a texture that has been destroyed.
      tags_.forget_object(handle);
      pass_textures_on();
      throw;
    }
    tags_.set(name, texture);
    if (const RunLink* run = observing_run()) run->tag_texture(name.c_str(), handle);
    if (frame_) locate_tags(name);
    pass_textures_on();
  }

  void untag(const std::string& name) {
    const std::lock_guard<std::mutex> lock(mutex_);
    tags_.erase(name);
  }

  void begin_frame(long long width, long long height, const Options& options) try {
    const std::lock_guard<std::mutex> lock(mutex_);
    require_no_frame();
    check_frame_size(width, height);
    check_maps_fit(static_cast<u32>(width), static_cast<u32>(height), tags_.size());
    device_ = current_device();
    locate_tags("");
    frame_ = on_device(device_, [&] {
      auto frame = std::make_unique<OpenFrame>(static_cast<u32>(width), static_cast<u32>(height),
                                               tags_.size(), options);
      if (tags_.has_textures()) frame->set_textures(tags_.texture_table());
      return frame;
    });
    tags_.begin_frame();
    // Registered after CUDA has started, so at exit an open frame is closed before CUDA shuts down.
    [[maybe_unused]] static const int closes_at_exit =
        std::atexit([] { instance().frame_.reset(); });
  } catch (const std::bad_alloc&) {
    throw Error("dvrprof: the host ran out of memory before the frame could begin");
  }

  Report report() try {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!frame_) {
      throw Error(
          "dvrprof: report() was called with no open frame; call dvrprof::begin_frame(width, "
          "height) before the launches, once for each report");
    }
    // From here on the frame ends whatever happens, so that the next one can begin.
    std::unique_ptr<OpenFrame> open = std::move(frame_);
    const auto end = [](LiveTags* tags) { tags->end_frame(); };
    const std::unique_ptr<LiveTags, decltype(end)> ending(&tags_, end);
    const bool lacked_registers = has_failed_for_registers();
    return on_device(device_, [&] {
      const std::unique_ptr<OpenFrame> frame = std::move(open);
      LiveTags::OfFrame named = tags_.of_frame();
      if (lacked_registers) {
        frame->note_missing_work(std::string("a launch failed for too many registers. ") +
                                 register_advice);
      }
      return frame->finish(std::move(named.tags), named.warnings, warm_l2_);
    });
  } catch (const std::bad_alloc&) {
    throw Error(
        "dvrprof: the host ran out of memory for the report; lower the frame size, "
        "Options::memory_bytes or Options::window_requests");
  }

  /// render() may call tag(), so it runs without the lock.
  Report profile(long long width, long long height, const std::function<void()>& render,
                 const Options& options) {
#if DVRPROF_DETAIL_CUDA
    check_frame_size(width, height);
    current_device();
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      require_no_frame();
    }
    std::optional<TimedFrame> timed;
    if (observing_run() == nullptr) timed.emplace(static_cast<u64>(width * height), render);
#endif
    begin_frame(width, height, options);
    try {
      render();
    } catch (...) {
      const std::lock_guard<std::mutex> lock(mutex_);
      frame_.reset();
      tags_.end_frame();
      throw;
    }
    Report made = report();
#if DVRPROF_DETAIL_CUDA
    if (timed) timed->add_to(made);
#endif
    return made;
  }

 private:
  void require_no_frame() const {
    if (!frame_) return;
    throw Error(
        "dvrprof: begin_frame was called while a frame is open; call dvrprof::report() first. A "
        "process has one frame at a time, so profile several devices in turn");
  }

  /// Finds out which tags are in pinned host memory: see LiveTags::locate().
  void locate_tags(const std::string& name) {
    on_device(device_, [&] {
      tags_.locate(name, [](u64 address) {
        return is_in_host_memory(
            reinterpret_cast<const void*>(address));  // NOLINT(*-no-int-to-ptr)
      });
    });
  }

  std::mutex mutex_;
  LiveTags tags_;
  WarmL2 warm_l2_;
  int device_ = 0;
  std::unique_ptr<OpenFrame> frame_;
};

}  // namespace DVRPROF_DETAIL_MODE
}  // namespace dvrprof::detail
