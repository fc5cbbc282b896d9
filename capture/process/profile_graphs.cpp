// The Profile's part that follows stream captures, and runs graphs.
#include "capture/process/profile.hpp"
#include "dvrprof/detail/cuda_state.hpp"

namespace run {

cudaError_t Profile::begin_stream_capture(const Capture::Call& call) {
  const std::lock_guard lock(mutex_);
  guarded([&] {
    if (stream_captures_ != 0) return;
    if (is_capture_open_)
      on_device(device_, [&] { capture_->set_sample(instrument::BlockSample::all()); });
    if (!records_next()) return;
    open_capture();
    on_device(device_, [&] { update_textures(); });
  });
  const cudaError_t status = call();
  if (status == cudaSuccess) ++stream_captures_;
  return status;
}

cudaError_t Profile::end_stream_capture(cudaStream_t stream, const Capture::Call& call) {
  const std::lock_guard lock(mutex_);
  const bool was_capturing = is_capturing(stream);
  const cudaError_t status = call();
  if (was_capturing && !is_capturing(stream) && stream_captures_ != 0) --stream_captures_;
  guarded([&] { end_runs(); });
  return status;
}

void Profile::instantiate(cudaGraphExec_t runnable, cudaGraph_t graph) {
  const std::lock_guard lock(mutex_);
  guarded([&] { graphs_.instantiate(runnable, graph); });
  if (!settings_.instrumented) return;
  // The kernels of an image that was replaced whole have their probes in any graph.
  try {
    for (const GraphStep& step : steps_of(graph)) {
      const auto kernel =
          step.is_kernel() ? images_.find(step.launch(nullptr).function) : std::nullopt;
      if (kernel && kernel->image->replacement != nullptr)
        awaiting_stack_.insert(&images_.facts(*kernel));
    }
  } catch (const dvrprof::Error&) {  // NOLINT(*-empty-catch): the graph's launch reports it
  }
}

void Profile::change_graphs(const std::function<void(Graphs&)>& change) {
  const std::lock_guard lock(mutex_);
  change(graphs_);
}

/// Follows a run of a graph that is not recorded.
void Profile::count_steps(const std::vector<GraphStep>& steps) {
  for (const GraphStep& step : steps) {
    if (const std::optional<Transfer> transfer = step.transfer()) see_transfer(*transfer);
    if (!step.is_kernel()) continue;
    LaunchCall given = step.launch(nullptr);
    const std::optional<Kernel> kernel = images_.find(given.function);
    const bool is_counted = is_picked(kernel);
    if (!kernel) continue;
    std::vector<void*> unpacked;
    unpack_arguments(*kernel, given, unpacked);
    count_run(is_counted, targets_of(*kernel, given));
    if (is_counted && settings_.is_live && settings_.has_clocks)
      use_ = FrameUse::skip;  // it has missed a launch
    end_runs();
  }
}

/// Runs a graph node by node, as if the program had put each into the stream.
cudaError_t Profile::run_steps(const std::vector<GraphStep>& steps, cudaStream_t stream) {
  for (const GraphStep& step : steps) {
    if (const std::optional<Transfer> transfer = step.transfer()) see_transfer(*transfer);
    const cudaError_t status =
        step.is_kernel() ? launch_as_pass(step.launch(stream), step.pass) : step.run(stream);
    if (status != cudaSuccess) return status;
  }
  return cudaSuccess;
}

cudaError_t Profile::launch_graph(cudaGraphExec_t graph, cudaStream_t stream,
                                  const Capture::Call& call) {
  name_python_arrays();
  const std::lock_guard lock(mutex_);
  if (stream_captures_ != 0 && is_capturing(stream)) return call();
  grow_stack();
  if (is_done()) return call();
  std::vector<GraphStep> steps;
  u64 picked = 0;
  try {
    steps = graphs_.steps(graph);
    for (const GraphStep& step : steps)
      picked += step.is_kernel() && is_picked(images_.find(step.launch(stream).function)) ? 1 : 0;
  } catch (const dvrprof::Error& error) {
    note_omission(std::string("a graph is not recorded: ") + error.what());
    return call();
  }
  // Under --live, the graph's first launch may end a frame that is skipped, and begin the next.
  const bool may_record = picked != 0 && choice_.may_record_after(picked) &&
                          (frame_use() != FrameUse::skip || next_use() != FrameUse::skip);
  const cudaError_t status = graphs_.run_in_turn(graph, stream, [&] {
    if (may_record) return run_steps(steps, stream);
    guarded([&] { count_steps(steps); });
    return call();
  });
  if (status != cudaSuccess && picked != 0)
    remarks_.warnings.insert(std::string("a launch of a graph failed: ") +
                             cudaGetErrorString(status));
  return status;
}

}  // namespace run
