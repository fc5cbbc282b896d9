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
  if (state_ != State::recording || stream_captures_ != 0) return;
  if (choice_.is_over() || has_too_many_launches_) finish(Ending::exit, "");
}

void Profile::reset_device() {
  const std::lock_guard lock(mutex_);
  if (state_ == State::recording) {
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
                    {has_program_failed_, was_reset_, ""}},
                   channel_);
    });
    set_activity("");
  });
}

}  // namespace run
