// The process's one frame, or with --live each in turn: which launches are in it, and when it ends.
#pragma once

#include <atomic>
#include <mutex>
#include <shared_mutex>

#include "capture/endings.hpp"
#include "capture/outcome.hpp"
#include "capture/process/graphs.hpp"
#include "capture/process/program_memory.hpp"
#include "capture/process/repeats/repeats.hpp"
#include "capture/process/timed_frames.hpp"
#include "dvrprof/report/text.hpp"

namespace run {

/// The state of `dvrprof run` within the profiled process. No function throws, or changes what the
/// program's own calls do. If anything fails, recording stops, and `dvrprof run` says why.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there is one, and its members go by job
class Profile {
 public:
  /// Null if the process is not under `dvrprof run`. It is never destroyed.
  static Profile* instance();

  Images& images() { return images_; }
  /// For a fat binary that the program is about to register.
  Image& add_image(const void* wrapper, const std::string& file);
  /// That of the real or emulated GPU, such as 90. It may be called before CUDA has started.
  u32 architecture() const;

  /// Each makes the program's launch, records it if it is in the frame, and returns its status.
  cudaError_t launch(LaunchCall given);
  cudaError_t launch_graph(cudaGraphExec_t graph, cudaStream_t stream, const Capture::Call& call);
  void instantiate(cudaGraphExec_t runnable, cudaGraph_t graph);
  /// Calls change() on the program's graphs, under the lock.
  void change_graphs(const std::function<void(Graphs&)>& change);

  /// For work that goes past the driver's launch functions. The sentence says what is left out.
  void note_unseen_launch(const std::string& sentence);

  /// Whether nothing more will be recorded.
  bool is_done() const { return state_ == State::done; }

  /// Makes the program's copy or clearing with call(), and returns its status.
  cudaError_t transfer(const Transfer& transfer, const Capture::Call& call);
  /// A graphics resource is mapped at the source of `showing`, and is shown when it is unmapped.
  void map_resource(const void* resource, const Transfer& showing);
  void unmap_resource(const void* resource);

  /// Waiting for the device is an error while any stream captures a graph, and ends that capture.
  /// So what needs a wait is done before one begins, or after it has ended.
  cudaError_t begin_stream_capture(const Capture::Call& call);
  cudaError_t end_stream_capture(cudaStream_t stream, const Capture::Call& call);
  /// Only for the calls that those two make.
  bool has_stream_capture() const { return stream_captures_ != 0; }

  /// The function whose occupancy to report when the program asks about `function`. For a kernel
  /// with hooks it is the twin, so that the program sizes its grid as if there were no hooks.
  const void* function_for_occupancy(const void* function);

  /// Calls change() on the program's buffers, under the lock.
  void update(const std::function<void(Buffers&)>& change);
  /// Call these four before the runtime frees anything. `stream` is that of cudaFreeAsync.
  void release(const void* pointer, cudaStream_t stream = nullptr);
  void release_array(const void* array);
  void unload(void** handle);
  void reset_device();

  void set_frame_size(FrameSize size);
  void set_cache_config(const void* function, cudaFuncCache config);

  static inline thread_local std::string next_pass;

 private:
  /// The ring's table of named launches has room for this many, with their markers.
  static constexpr u64 most_recorded_launches = 16384;
  static constexpr const char* analysing = "analysing the frame";

  explicit Profile(RunChannel channel);

  template <class Work>
  void guarded(const Work& work);
  void note_omission(const std::string& sentence);

  FrameUse next_use();
  FrameUse frame_use();
  bool records_next() { return choice_.records_next() && frame_use() == FrameUse::profile; }
  void make_capture();
  bool is_picked(const std::optional<Kernel>& kernel);
  bool prepare(const Kernel& kernel);
  Launch* describe(const Kernel& kernel, const LaunchCall& given, const std::string& pass);
  SeenLaunch targets_of(const Kernel& kernel, const LaunchCall& given);
  void unpack_arguments(const Kernel& kernel, LaunchCall& given, std::vector<void*>& pointers);
  cudaError_t start(const Kernel& kernel, const LaunchCall& given, Launch* recorded);
  cudaError_t launch_as_pass(LaunchCall given, const std::string& pass);
  void count_steps(const std::vector<GraphStep>& steps);
  cudaError_t run_steps(const std::vector<GraphStep>& steps, cudaStream_t stream);
  bool count_run(bool is_picked, const SeenLaunch& seen);
  bool begin_run(Launch& launch, const SeenLaunch& seen);
  void note_writes(const SeenLaunch& seen);
  Capture::Call timed_live(const Kernel& kernel, const LaunchCall& given,
                           const Capture::Call& plain);
  void name_python_arrays();
  void note_later_kernel(const Kernel& kernel);
  void see_transfer(const Transfer& transfer);
  void read_back(Buffer& buffer, u64 address, u64 bytes);
  void end_runs();
  void end_live_frame();
  void grow_stack();
  std::optional<FrameSize> frame_size() const;
  void repeat(Launch& launch, const LaunchCall& given);
  void open_capture();
  void update_textures();
  bool open_frame();
  void make_report(Ending how, const std::string& why_incomplete);
  void finish(Ending how, const std::string& why_incomplete);
  void end(Ending how, int status);

  enum class State : u8 { waiting, timing, recording, done };

  const RunChannel channel_;
  const RunSettings settings_;
  dvrprof::Options options_;
  dvrprof::Gpu gpu_;
  Images images_;
  std::unique_ptr<Capture> capture_;

  std::recursive_timed_mutex mutex_;  ///< Guards all state, also during CUDA calls.
  /// Shared by the threads that are in a copy or a clearing. A launch's repeats take it alone,
  /// since restoring their memory would undo such a call.
  std::shared_mutex transfers_;
  /// Held while the report is made, so that no other thread ends the process meanwhile.
  std::mutex report_mutex_;
  std::atomic<State> state_{State::waiting};
  int device_ = 0;
  FrameChoice choice_{settings_};
  u64 recorded_ = 0;  ///< Runs of kernels.
  bool is_capture_open_ = false, has_too_many_launches_ = false;
  u32 stream_captures_ = 0;  ///< Those that have begun and not ended.
  std::set<std::string> kernels_seen_, omissions_;
  std::set<const void*> stubs_seen_;
  std::map<const void*, Transfer> mapped_;  ///< By graphics resource.
  bool has_framework_launches_ = false;     ///< See is_framework().
  bool was_reset_ = false;                  ///< cudaDeviceReset ended the frame early.
  std::atomic<bool> has_program_failed_{false};
  std::deque<Launch> launches_;
  Graphs graphs_;
  Twins twins_;
  std::set<const instrument::KernelFacts*> awaiting_stack_;  ///< See grow_stack().
  ProgramMemory memory_;
  Repeats repeats_{settings_, options_, gpu_, images_, memory_.buffers, twins_};
  std::optional<FrameSize> declared_size_;
  Remarks remarks_;
  bool has_claimed_ = false;  ///< This is the one process that records.

  // For --live.
  FrameUses uses_;
  std::optional<FrameUse> use_;  ///< Of the wanted frame. It is chosen when that is about to begin.
  FrameUses::Clock::time_point use_began_;
  u64 requests_ = 0;  ///< See LiveFrame.
  TimedFrames timed_frames_{channel_, repeats_, twins_};
  bool has_sent_profile_ = false;
};

template <class Work>
void Profile::guarded(const Work& work) try {
  if (state_ != State::done) work();
} catch (const std::exception& error) {
  state_ = State::done;
  channel_.note(RunChannel::failure, "nothing was recorded: " + printable(error.what()));
}

}  // namespace run
