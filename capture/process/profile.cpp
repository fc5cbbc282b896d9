// The Profile's part that decides what is done with each launch, and makes it.
#include "capture/process/profile.hpp"

#include <thread>

#include "capture/frames/launch_targets.hpp"
#include "capture/process/adapter.hpp"
#include "capture/progress.hpp"
#include "capture/python_names.hpp"
#include "capture/sampling.hpp"
#include "dvrprof/detail/cuda_queries.hpp"
#include "dvrprof/detail/cuda_state.hpp"
#include "dvrprof/session/current_gpu.hpp"
#include "dvrprof/session/settings.hpp"

namespace run {
namespace {

u32 device_architecture() {
  return 10 * device_attribute(cudaDevAttrComputeCapabilityMajor) +
         device_attribute(cudaDevAttrComputeCapabilityMinor);
}

}  // namespace

Profile* Profile::instance() {
  static Profile* const profile = []() -> Profile* {
    const std::string address = RunChannel::inherited_address();
    if (address.empty()) return nullptr;
    try {
      return new Profile(RunChannel(address));
    } catch (const std::exception& error) {
      std::fprintf(stderr, "dvrprof run: %s\n", error.what());
      return nullptr;
    }
  }();
  return profile;
}

Profile::Profile(RunChannel channel)
    : channel_(std::move(channel)),
      settings_(channel_.receive<RunSettings>(RunChannel::settings)),
      options_(settle_options({})),
      images_(settings_),
      memory_(settings_.image) {
  options_.labels = settings_.labels;
  options_.threads = settings_.threads;
  options_.trace_path = settings_.saved_trace;
  options_.progress = [shown = -1](const char* stage, double done) mutable {
    const auto percent = static_cast<int>(done * 100);
    if (std::exchange(shown, percent) == percent) return;
    set_activity(percent >= 100 ? analysing : stage + (", " + std::to_string(percent)) + '%');
  };
  make_capture();
}

void Profile::make_capture() {
  capture_.reset();  // two cannot exist at once
  is_capture_open_ = false;
  capture_ = settings_.instrumented ? make_ring_capture(images_, options_)
                                    : make_emulator_capture(images_, options_);
}

void Profile::note_unseen_launch(const std::string& sentence) {
  const std::lock_guard lock(mutex_);
  if (state_ != State::done && settings_.kernel.empty()) note_omission(sentence);
}

void Profile::note_omission(const std::string& sentence) {
  if (omissions_.insert(sentence).second) channel_.note(RunChannel::omissions, printable(sentence));
}

// Images are registered before main, where the program may still set CUDA_VISIBLE_DEVICES or fork.
// So CUDA must not be started yet, and the command is asked for the architecture.
u32 Profile::architecture() const {
  if (!channel_.has(RunChannel::answer)) channel_.append(RunChannel::question, "?");
  while (!channel_.has(RunChannel::answer))
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  return channel_.receive<u32>(RunChannel::answer);
}

Image& Profile::add_image(const void* wrapper, const std::string& file) {
  return images_.add(wrapper, file, [&] { return architecture(); });
}

/// What would be done with a frame that began now.
FrameUse Profile::next_use() {
  if (!settings_.is_live || !settings_.has_clocks) return FrameUse::profile;
  FrameUse use = FrameUse::skip;
  guarded([&] {
    if (!timed_frames_.is_busy())
      use = uses_.choose(FrameUses::Clock::now(), channel_.size(RunChannel::requests));
  });
  return use;
}

FrameUse Profile::frame_use() {
  if (!use_) {
    use_began_ = FrameUses::Clock::now();
    use_ = next_use();
    if (use_ == FrameUse::profile)
      guarded([&] { requests_ = channel_.size(RunChannel::requests); });
  }
  return *use_;
}

/// Whether --kernel picks a kernel that is being launched.
bool Profile::is_picked(const std::optional<Kernel>& kernel) {
  if (!kernel) {
    note_omission("a kernel that was loaded in a way that dvrprof does not see is not recorded");
    return false;
  }
  if (kernel->image->is_of_framework) {
    has_framework_launches_ |= state_ == State::recording;
    return false;
  }
  const std::string title = kernel->title();
  if (kernels_seen_.insert(title).second) channel_.note(RunChannel::kernels, title);
  stubs_seen_.insert(kernel->stub);
  return images_.is_wanted(kernel->mangled);
}

/// Gives the kernel its probes, and loads its twin if it needs one. Returns whether that worked.
bool Profile::prepare(const Kernel& kernel) try {
  adapter::find_variables(images_, *kernel.image, device_architecture());
  KernelCode& code = images_.prepare(kernel, device_architecture());
  if (!code.substitute || code.is_whole_image) return true;
  on_device(current_device(), [&] {
    twins_.load(kernel, *code.substitute);
    // Set a twin's ring and settings before it first runs, even if that launch is not recorded.
    if (is_capture_open_ && !code.substitute->is_armed) capture_->prepare();
  });
  return true;
} catch (const std::runtime_error& error) {
  note_omission(kernel.title() + (kernel.image->file.empty() ? "" : " in ") + kernel.image->file +
                " is not recorded: " + error.what());
  return false;
}

const void* Profile::function_for_occupancy(const void* function) {
  const std::lock_guard lock(mutex_);
  const std::optional<Kernel> kernel = images_.find(function);
  if (!kernel || !settings_.instrumented || !images_.is_wanted(kernel->mangled)) return function;
  bool wants_twin = false;
  guarded(
      [&] { wants_twin = images_.has_hooks(*kernel, device_architecture()) && prepare(*kernel); });
  Twin* const twin = twins_.of(*kernel);
  const void* const handle = twin != nullptr && (wants_twin || twin->gave_occupancy)
                                 ? adapter::handle_of_twin(twin)
                                 : nullptr;
  if (handle == nullptr) return function;
  twin->gave_occupancy = true;
  images_.add_alias(handle, kernel->stub);  // a stream may capture its launch
  return handle;
}

/// Prepares the kernel and adds a Launch for the call. Returns null if it cannot be recorded.
Launch* Profile::describe(const Kernel& kernel, const LaunchCall& given, const std::string& pass) {
  cudaFuncAttributes attributes{};
  if (!prepare(kernel) || adapter::get_attributes(kernel, attributes) != cudaSuccess)
    return nullptr;
  if (given.preferred_carveout >= 0) attributes.preferredShmemCarveout = given.preferred_carveout;
  Launch& launch = launches_.emplace_back();
  launch.number = static_cast<u32>(launches_.size() - 1);
  launch.position = choice_.picked();
  launch.kernel = kernel;
  launch.facts = &images_.facts(kernel);
  launch.grid = {given.grid.x, given.grid.y, given.grid.z};
  launch.block = {given.block.x, given.block.y, given.block.z};
  std::string named = pass;
  for (const std::string& name : launch.facts->passes)
    named += !pass.empty() ? "" : named.empty() ? name : " or " + name;
  const u32 registers =
      launch.facts->registers != 0 ? launch.facts->registers : static_cast<u32>(attributes.numRegs);
  launch.info = {named.empty() ? kernel.title() : named,
                 {registers, static_cast<u32>(attributes.sharedSizeBytes + given.shared_bytes),
                  false, preferred_carveout_of(attributes, twins_.cache_config(kernel))},
                 false,
                 launch.facts->declaration,
                 static_cast<u32>(attributes.localSizeBytes)};
  for (size_t i = 0; given.arguments != nullptr && i < launch.facts->parameters.size(); ++i) {
    const auto* const bytes = static_cast<const u8*>(given.arguments[i]);
    launch.arguments.emplace_back(bytes, bytes + launch.facts->parameters[i].size);
  }
  return &launch;
}

/// What --size or the program's begin_frame has given.
std::optional<FrameSize> Profile::frame_size() const {
  return settings_.size.width != 0 ? FrameSize{settings_.size.width, settings_.size.height}
                                   : declared_size_;
}

void Profile::repeat(Launch& launch, const LaunchCall& given) {
  if (stream_captures_ == 0) {
    on_device(device_, [&] { repeats_.repeat(launch, given, frame_size(), transfers_); });
    choose_sample(settings_, launch);
  } else if (settings_.has_clocks || settings_.tries) {
    launch.why_not_repeated = "another stream is being captured";
  }
  if (settings_.instrumented) set_activity("recording " + launch.info.name);
}

void Profile::open_capture() {
  if (std::exchange(is_capture_open_, true)) return;
  device_ = current_device();
  adapter::keep_context();
  on_device(device_, [&] {
    check_cuda(cudaDeviceSynchronize(), "wait for the GPU before the frame");
    gpu_ = settings_.gpu.empty() ? default_gpu() : gpu_from_json(Json::parse(settings_.gpu), "gpu");
    capture_->open();
    if (const std::optional<FrameSize> size = frame_size()) capture_->set_frame_size(*size);
  });
}

void Profile::update_textures() {
  if (const auto textures = memory_.buffers.changed_textures()) capture_->set_textures(*textures);
}

/// Starts to record, if not yet started. Returns false if the frame is over or another process's.
bool Profile::open_frame() {
  if (state_ != State::waiting) return state_ == State::recording;
  if (!has_claimed_ && channel_.append(RunChannel::claims, std::to_string(getpid()) + '\n') != 0) {
    note_omission(std::string("only the first process that launches is recorded, and not ") +
                  program_invocation_short_name);
    state_ = State::done;
    return false;
  }
  open_capture();
  state_ = State::recording;
  if (!std::exchange(has_claimed_, true))
    watch_endings([](Ending how, int status) { instance()->end(how, status); });
  return true;
}

SeenLaunch Profile::targets_of(const Kernel& kernel, const LaunchCall& given) {
  return describe_targets(kernel, images_.pointer_uses(kernel, device_architecture()),
                          given.arguments, {given.grid.x, given.grid.y, given.grid.z},
                          {given.block.x, given.block.y, given.block.z}, memory_.buffers);
}

/// Notes a run of a kernel, and returns whether it is to be recorded.
bool Profile::count_run(bool is_picked, const SeenLaunch& seen) {
  if (choice_.finds_frames()) choice_.see_launch(seen);
  if (settings_.is_live) end_runs();  // so that this launch can begin the next frame
  if (!is_picked) return false;
  const bool is_wanted = records_next();
  choice_.count_launch();
  has_too_many_launches_ |= is_wanted && recorded_ == most_recorded_launches;
  return is_wanted && !has_too_many_launches_;
}

/// Readies the capture for the run that was counted last. Returns whether this process records it.
bool Profile::begin_run(Launch& launch, const SeenLaunch& seen) {
  if (stream_captures_ != 0 && (!is_capture_open_ || memory_.buffers.have_textures_changed())) {
    note_omission(launch.info.name +
                  " is not recorded where it runs while another stream is captured");
    return false;
  }
  if (!open_frame()) return false;
  ++recorded_;
  on_device(device_, [&] {
    memory_.add_variables(images_.take_variables(*launch.kernel.image),
                          launch.kernel.image->handle);
    update_textures();
    capture_->prepare();
  });
  memory_.add_launch(launch, choice_.picked());
  note_writes(seen);
  return true;
}

void Profile::note_writes(const SeenLaunch& seen) {
  for (Target target : seen.targets) {
    if (!target.is_written || !target.indirect.empty()) continue;
    Buffer* const buffer = memory_.buffers.reached_by(target.begin);
    if (buffer == nullptr) continue;
    buffer->is_written = true;
    buffer->contents.reset();
  }
}

/// The call that makes a launch of a frame that --live only times.
Capture::Call Profile::timed_live(const Kernel& kernel, const LaunchCall& given,
                                  const Capture::Call& plain) {
  if (stream_captures_ != 0 || timed_frames_.launches() == most_recorded_launches) {
    use_ = FrameUse::skip;
    state_ = State::waiting;
    return plain;
  }
  Capture::Call call = plain;
  guarded([&] {
    state_ = State::timing;
    call = on_device(device_, [&] {
      return timed_frames_.prepare(kernel, given, choice_.picked(), choice_.range().first, plain);
    });
  });
  return call;
}

/// The default frame may turn out to be a step of the set-up, so the user is told what came later.
void Profile::note_later_kernel(const Kernel& kernel) {
  if (!settings_.is_live && choice_.finds_frames() && choice_.is_over() &&
      !kernel.image->is_of_framework && stubs_seen_.insert(kernel.stub).second &&
      images_.is_wanted(kernel.mangled))
    channel_.note(RunChannel::later_kernels, printable(kernel.title()));
}

/// Setting the stack's size waits for the device, which is an error while a stream is capturing. So
/// it may be put off until a later launch.
void Profile::grow_stack() {
  if (stream_captures_ != 0) return;
  for (const instrument::KernelFacts* kernel : std::exchange(awaiting_stack_, {}))
    capture_->make_room_for(*kernel);
}

/// It takes Python's lock, so it must be called without ours.
void Profile::name_python_arrays() {
  if (const std::lock_guard lock(mutex_); state_ == State::done || !records_next()) return;
  const std::vector<Tag> arrays = python_arrays();
  update([&](Buffers& buffers) {
    for (const Tag& array : arrays) buffers.tag(array);
  });
}

/// Gives a launch whose arguments are packed an array of them, which is kept in `pointers`.
void Profile::unpack_arguments(const Kernel& kernel, LaunchCall& given,
                               std::vector<void*>& pointers) {
  if (given.packed_arguments == nullptr) return;
  const PointerUses* const uses = images_.pointer_uses(kernel, device_architecture());
  if (uses == nullptr) return;
  for (const u32 offset : uses->parameter_offsets)
    pointers.push_back(static_cast<u8*>(given.packed_arguments) + offset);
  given.arguments = pointers.data();
}

/// Launches the kernel, or its twin if that is needed.
cudaError_t Profile::start(const Kernel& kernel, const LaunchCall& given, Launch* recorded) {
  Twin* twin = twins_.of(kernel);
  if (twin != nullptr && recorded == nullptr && !(twin->gave_occupancy && prepare(kernel)))
    twin = nullptr;
  if (twin != nullptr || kernel.image->replacement != nullptr)
    awaiting_stack_.insert(&images_.facts(kernel));
  grow_stack();
  const void* function = given.function;
  if (twin != nullptr) {
    const void* const handle =
        twin->copy_constants(given.stream) == cudaSuccess ? adapter::handle_of_twin(twin) : nullptr;
    if (handle != nullptr) {
      function = handle;
    } else if (recorded != nullptr) {
      note_omission(recorded->info.name + " is not recorded: its constants could not be copied");
    }
  }
  const auto call = [&] { return given.start(function); };
  return recorded == nullptr ? call() : capture_->launch(*recorded, given.stream, call);
}

cudaError_t Profile::launch(LaunchCall given) {
  const std::optional<Kernel> kernel = images_.find(given.function);
  if (kernel && !kernel->image->is_of_framework) name_python_arrays();
  const std::lock_guard lock(mutex_);
  return launch_as_pass(std::move(given), std::exchange(next_pass, {}));
}

cudaError_t Profile::launch_as_pass(LaunchCall given, const std::string& pass) {
  const std::optional<Kernel> kernel = images_.find(given.function);
  // A captured launch is counted each time that its graph runs.
  if (stream_captures_ != 0 && is_capturing(given.stream)) {
    const cudaError_t status =
        kernel ? start(*kernel, given, nullptr) : given.start(given.function);
    if (status == cudaSuccess) guarded([&] { graphs_.name_last_node(given.stream, pass); });
    return status;
  }
  if (was_reset_)
    note_omission(
        "launches after cudaDeviceReset are not recorded; --launches can pick those instead");
  Launch* launch = nullptr;
  std::vector<void*> unpacked;
  bool is_counted = false, is_only_timed = false, is_timed_live = false;
  guarded([&] {
    is_counted = is_picked(kernel);
    if (!kernel) return;
    unpack_arguments(*kernel, given, unpacked);
    const SeenLaunch seen = targets_of(*kernel, given);
    const bool is_wanted = count_run(is_counted, seen);
    const bool is_of_frame =
        is_counted || (kernel->image->is_of_framework && settings_.kernel.empty());
    is_timed_live = is_of_frame && frame_use() == FrameUse::time;
    if (is_timed_live) return note_writes(seen);
    Launch* const described = is_wanted ? describe(*kernel, given, pass) : nullptr;
    if (described == nullptr) {
      // This launch may draw over the image of a frame that is now known to be over.
      if (choice_.finds_frames()) end_runs();
      is_only_timed =
          repeats_.measures() && stream_captures_ == 0 &&
          (is_wanted ? open_frame() : is_of_frame && !is_counted && state_ == State::recording);
    } else if (begin_run(*described, seen)) {
      repeat(*(launch = described), given);
    } else {
      launches_.pop_back();
    }
  });
  if (kernel) note_later_kernel(*kernel);
  const auto call = [&] {
    return kernel ? start(*kernel, given, launch) : given.start(given.function);
  };
  const cudaError_t status =
      kernel && is_timed_live ? timed_live(*kernel, given, call)()
      : kernel && is_only_timed
          ? repeats_.time_once({kernel->title(), choice_.picked(), 0}, given.stream, call)
          : call();
  if (status != cudaSuccess && is_counted) choice_.withdraw();
  if (status != cudaSuccess && launch != nullptr) {
    --recorded_;
    remarks_.warnings.insert("a launch of " + launch->info.name +
                             " failed: " + cudaGetErrorString(status));
  }
  guarded([&] { end_runs(); });
  return status;
}

void Profile::set_frame_size(FrameSize size) {
  const std::lock_guard lock(mutex_);
  declared_size_ = size;
  choice_.see_begin_frame();
  if (is_capture_open_ && stream_captures_ == 0 && settings_.size.width == 0)
    guarded([&] { on_device(device_, [&] { capture_->set_frame_size(size); }); });
}

void Profile::set_cache_config(const void* function, cudaFuncCache config) {
  const std::lock_guard lock(mutex_);
  if (const std::optional<Kernel> kernel = images_.find(function))
    twins_.set_cache_config(*kernel, config);
}

}  // namespace run
