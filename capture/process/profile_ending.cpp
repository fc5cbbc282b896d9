// The Profile's part that ends a frame, and hands it to the command.
#include <cstring>

#include "capture/process/adapter.hpp"
#include "capture/process/profile.hpp"
#include "capture/progress.hpp"
#include "dvrprof/detail/cuda_state.hpp"
#include "emulator/exit_status.hpp"

namespace run {
namespace {

std::string describe_ending(int status, bool emulated) {
  if (status > 128)
    return std::string("the program was ended by a signal (") + strsignal(status - 128) + ')';
  if (emulated && status == emulator::exit_fault) return "a kernel faulted or deadlocked";
  if (emulated && status == emulator::exit_unsupported)
    return "the program needed something that the emulator lacks";
  return "the program ended with status " + std::to_string(status);
}

}  // namespace

/// Makes the report if its frame is over, or the limit on launches is reached.
void Profile::end_runs() {
  if (state_ == State::done || stream_captures_ != 0) return;
  if (settings_.is_live && choice_.is_over()) return end_live_frame();
  if (state_ == State::recording && (choice_.is_over() || has_too_many_launches_))
    finish(Ending::exit, "");
}

/// Sends what there is of the frame, and starts again with the next.
void Profile::end_live_frame() {
  const auto now = FrameUses::Clock::now;
  if (state_ == State::recording) {
    finish(Ending::exit, "");
    if (state_ == State::done) return;
    uses_.end_profile(use_began_, now(), requests_);
  }
  if (state_ == State::timing || is_capture_open_) {
    adapter::in_kept_context([&] {
      on_device(device_, [&] {
        if (is_capture_open_) return make_capture();
        const auto [held, fits_layout] = timed_frames_.send(choice_.range(), memory_.buffers);
        uses_.end_timing(use_began_, now(), held, fits_layout);
      });
    });
    memory_.forget_frame();
  }
  state_ = State::waiting;
  choice_.want_next();
  use_.reset();
  timed_frames_.drop();
  launches_.clear();
  recorded_ = 0;
  remarks_ = {};
  has_framework_launches_ = has_too_many_launches_ = false;
}

void Profile::reset_device() {
  const std::lock_guard lock(mutex_);
  if (state_ == State::recording || has_sent_profile_) {
    was_reset_ = true;
    finish(Ending::exit, choice_.shortfall());
  }
  twins_.forget_device();
  graphs_.forget_all();
  for (const Buffer* buffer : memory_.buffers.live()) memory_.buffers.remove(buffer->begin);
}

void Profile::end(Ending how, int status) {
  // After a fault, do not wait long for the lock: its holder may be waiting for the faulted kernel.
  std::unique_lock lock(mutex_, std::defer_lock);
  if (how == Ending::exit || (how == Ending::interrupt && settings_.instrumented)) {
    lock.lock();
  } else {
    static_cast<void>(lock.try_lock_for(std::chrono::milliseconds(500)));
  }
  // The emulator has stopped with its own lock held, so nothing can be read from its device.
  const bool is_device_gone = settings_.emulated && (status == emulator::exit_fault ||
                                                     status == emulator::exit_unsupported);
  if (how == Ending::sudden && settings_.instrumented && is_device_gone) return;
  // Status 0 counts as a normal exit, even if it came through _exit().
  has_program_failed_ = status != 0;
  finish(status == 0 ? Ending::exit : how,
         status == 0 ? choice_.shortfall() : describe_ending(status, settings_.emulated));
}

void Profile::finish(Ending how, const std::string& why_incomplete) {
  timed_frames_.wait();
  // The end of a program under --live may cut a frame short, or follow launches that draw nothing.
  const bool is_whole_frame = state_ == State::recording && why_incomplete.empty() &&
                              (choice_.is_over() || choice_.is_as_long_as_before());
  if (has_sent_profile_ && !is_whole_frame && !has_too_many_launches_) {
    state_ = State::done;
    return;
  }
  adapter::in_kept_context([&] { make_report(how, why_incomplete); });
}

void Profile::make_report(Ending how, const std::string& why_incomplete) {
  const bool can_call_cuda = how == Ending::exit || settings_.instrumented;
  const auto with_device = [&](const auto& work) {
    can_call_cuda ? on_device(device_, work) : work();
  };
  if (!can_call_cuda && state_ == State::recording) halt_emulator();
  guarded([&] {
    if (can_call_cuda) on_device(device_, [&] { memory_.read_all(); });
  });
  const std::lock_guard lock(report_mutex_);
  guarded([&] {
    state_ = State::done;
    set_activity(analysing);
    if (!why_incomplete.empty()) remarks_.note_missing_work(why_incomplete);
    if (has_too_many_launches_) {
      remarks_.note_missing_work("only the first " + grouped(most_recorded_launches) +
                                 " launches were recorded; pick a frame with --launches");
    }
    if (has_framework_launches_)
      remarks_.assumptions.insert(
          "the kernels of NVIDIA's libraries and of PyTorch or JAX are left out");
    const auto contents = [&](const Buffer& buffer) -> const Picture* {
      Buffer* const live = memory_.buffers.starting_at(buffer.begin);
      if (live == &buffer && !buffer.contents && can_call_cuda) ProgramMemory::copy_contents(*live);
      return buffer.contents ? &*buffer.contents : nullptr;
    };
    FrameLayout layout{};
    with_device([&] {
      send_outcome({settings_,
                    gpu_,
                    *capture_,
                    images_.probed_code(),
                    launches_,
                    can_call_cuda ? repeats_.take_unrecorded() : std::vector<UnrecordedLaunch>(),
                    choice_.range(),
                    memory_.buffers,
                    contents,
                    declared_size_,
                    remarks_,
                    {has_program_failed_, was_reset_, "", {}, {.requests = requests_}}},
                   channel_, settings_.is_live && settings_.has_clocks ? &layout : nullptr);
    });
    if (settings_.is_live && choice_.is_over()) {
      timed_frames_.set_layout(std::move(layout));
      has_sent_profile_ = true;
      state_ = State::waiting;
    }
    set_activity("");
  });
}

}  // namespace run
