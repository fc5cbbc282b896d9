#include <dvrprof/model/gpu_presets.hpp>

#include "io/text.hpp"
#include "tools/commands/commands.hpp"

namespace tools {
namespace {

std::string list_gpus() {
  using namespace dvrprof::detail;
  constexpr const char* evidence[] = {"not validated", "validated: capacities",
                                      "validated: counters", "validated: counters, capacities"};
  io::TextTable table(2);
  table.add_row({"Preset", "Against hardware", "CC", "SMs", "L1 KiB", "L2 MiB", "L2 partitions",
                 "MHz", "DRAM GB/s"});
  for (const auto& [gpu, found] : gpu_presets()) {
    table.add_row({gpu.name, evidence[static_cast<int>(found)], gpu.compute_capability,
                   std::to_string(gpu.sms), std::to_string(occupancy(gpu, 8, 32, 0).l1_bytes / kib),
                   one_decimal(static_cast<double>(gpu.l2_bytes), 1.0 / mib, ""),
                   std::to_string(gpu.l2_partitions), std::to_string(std::lround(gpu.clock_mhz)),
                   std::to_string(std::lround(gpu.dram_gb_per_s))});
  }
  return table.text() +
         "\nL1 is what a kernel with blocks of 256 threads and no shared memory gets. Any other "
         "GPU is a\n"
         R"(JSON file such as {"compute_capability": "8.6", "sms": 84, "l2_bytes": 6291456}.)"
         "\n";
}

}  // namespace

void add_gpus(CLI::App& app) {
  app.add_subcommand("gpus", "List the GPU presets")->callback([] {
    std::fputs(list_gpus().c_str(), stdout);
  });
}

}  // namespace tools
