// stages marcher|streaming|random|hot_set [MARCHER OPTIONS]: times the GPU simulator stage by
// stage, beside a device copy of the trace's bytes. A synthetic frame has the height of --size.
#include <chrono>
#include <cstdio>
#include <dvrprof/dvrprof.hpp>
#include <dvrprof/report/text.hpp>
#include <dvrprof/simulate/counters.hpp>

#include "benchmarks/speed/workloads.hpp"

namespace speed {
namespace {

/// Waits for the device, and gives the milliseconds since it last did.
class DeviceClock {
 public:
  DeviceClock() { lap(); }

  double lap() {
    examples::check(cudaDeviceSynchronize());
    const auto now = std::chrono::steady_clock::now();
    return std::chrono::duration<double, std::milli>(now - std::exchange(last_, now)).count();
  }

 private:
  std::chrono::steady_clock::time_point last_;
};

double time_copy(std::size_t bytes) {
  // Larger than any L2, so that repeating it is as slow as one long copy.
  const std::size_t piece = std::min<std::size_t>(bytes, std::size_t{1} << 30);
  const examples::Buffer<char> from(piece), to(piece);
  from.clear();
  to.clear();
  DeviceClock clock;
  for (std::size_t done = 0; done < bytes; done += piece) {
    examples::check(cudaMemcpy(to.data(), from.data(), std::min(piece, bytes - done),
                               cudaMemcpyDeviceToDevice));
  }
  return clock.lap();
}

Workload choose_workload(const std::string& name, const examples::Command& command) {
  if (name == "marcher") return make_workload(command);
  for (const auto& [known, pattern] : patterns) {
    if (name == known) return make_workload(Synthetic(pattern, command.view.height, 1));
  }
  throw std::runtime_error("the first argument must be marcher, streaming, random or hot_set");
}

void time_stages(const Workload& workload, const examples::Command& command) {
  using dvrprof::detail::stage_observer;
  // The waits between stages cost time, so the whole is timed apart, as the fastest of its runs.
  double whole = 1e300;
  for (int run = 1; run < command.repeat; ++run) {
    record(workload, command.options);
    DeviceClock clock;
    dvrprof::report();
    whole = std::min(whole, clock.lap());
  }
  record(workload, command.options);
  std::vector<std::pair<std::string, double>> stages;
  DeviceClock clock;
  stage_observer = [&](const char* stage) {
    auto known = std::find_if(stages.begin(), stages.end(),
                              [&](const auto& other) { return other.first == stage; });
    if (known == stages.end()) known = stages.insert(known, {stage, 0});
    known->second += clock.lap();
  };
  const dvrprof::Report report = dvrprof::report();
  stage_observer("assemble");
  stage_observer = nullptr;

  const std::uint64_t sectors = report.totals.sectors + report.stores.sectors;
  if (command.repeat > 1) stages.emplace_back("report, no waits", whole);
  stages.emplace_back("copy 16 B/sector", time_copy(sectors * sizeof(dvrprof::detail::Record)));
  std::printf("%s requests, %s sectors, %s records past the ring\n",
              dvrprof::detail::grouped(report.totals.requests + report.stores.requests).c_str(),
              dvrprof::detail::grouped(sectors).c_str(),
              dvrprof::detail::grouped(report.recording.overflow_records).c_str());
  for (const auto& [stage, milliseconds] : stages) {
    std::printf("  %-18s %10.2f ms %8.2f G sectors/s\n", stage.c_str(), milliseconds,
                static_cast<double>(sectors) / milliseconds / 1e6);
  }
}

}  // namespace
}  // namespace speed

int main(int argc, char** argv) try {
  examples::Command command;
  const int skipped = argc > 1 ? 1 : 0;
  if (const auto status = examples::parse_command_line(argc - skipped, argv + skipped, command))
    return *status;
  speed::time_stages(speed::choose_workload(argv[skipped], command), command);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "stages: %s\n", error.what());
  return 2;
}
