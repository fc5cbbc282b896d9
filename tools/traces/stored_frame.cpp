#include "tools/traces/stored_frame.hpp"

#include <dvrprof/report/assemble.hpp>
#include <dvrprof/session/save_trace.hpp>
#include <dvrprof/session/settings.hpp>
#include <dvrprof/simulate/cpu_simulator.hpp>

namespace tools {

using namespace dvrprof::detail;

StoredFrame::StoredFrame(const dvrprof::Options& given)
    : options(given), trace(given), gpu(find_gpu(default_gpu_name)) {
  trace.sites.resize(1);
}

dvrprof::Report StoredFrame::replay() const {
  check_options(options);
  check_frame_size(width, height);
  check_maps_fit(width, height, tags.all().size());
  const Replay replay{trace, tags.all(), gpu, options, width, height};
  return assemble_report(replay, simulate_on_cpu(replay), backend.c_str(), "cpu");
}

void StoredFrame::save(const std::string& path) const {
  save_trace({trace, tags.all(), gpu, options, width, height}, backend, path);
}

}  // namespace tools
