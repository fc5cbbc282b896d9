#include "tools/readers/stored_frame.hpp"

#include <dvrprof/model/gpu_json.hpp>
#include <dvrprof/report/assemble.hpp>
#include <dvrprof/session/settings.hpp>
#include <dvrprof/simulate/host/simulator.hpp>
#include <dvrprof/trace/file_reader.hpp>
#include <dvrprof/trace/file_writer.hpp>

namespace tools {

using namespace dvrprof::detail;

StoredFrame::StoredFrame(const dvrprof::Options& given)
    : options(given), trace(given), gpu(find_gpu(default_gpu_name)) {
  trace.sites.resize(1);
}

dvrprof::Report StoredFrame::replay(WatchedWarps* watched) const {
  check_options(options);
  check_frame_size(width, height);
  check_maps_fit(width, height, tags.all().size());
  const Replay replay{trace, tags.all(), gpu, options, width, height, nullptr, watched};
  dvrprof::Report report{assemble_report(replay, simulate_on_host(replay), backend.c_str(), "cpu")};
  report.image = image;
  report.sources = sources;
  return report;
}

void StoredFrame::load(io::InputFile& file) {
  TraceFileReader reader(file, trace, options);
  reader.read([&](const TraceFileHead& head) {
    check_frame_size(head.width, head.height);
    check_options(options);
    width = head.width;
    height = head.height;
    backend = head.backend;
    sources = head.sources;
    gpu = gpu_from_json(head.gpu, "gpu");
    for (const Tag& tag : head.tags) tags.add(tag);
  });
  if (reader.image.empty()) return;
  if (reader.image.size() != u64{3} * width * height)
    throw std::runtime_error(file.path() + ": the trace's image has another size than its frame");
  dvrprof::Report holder;
  holder.width = width;
  holder.height = height;
  holder.set_image(reader.image.data(), 3);
  image = std::move(holder.image);
}

void StoredFrame::save(const std::string& path) const {
  const SavedTrace saved = write_trace_file(
      path, trace, options, {width, height, backend, tags.all(), gpu_to_json(gpu), sources});
  if (!image.empty()) append_image(saved, image);
}

}  // namespace tools
