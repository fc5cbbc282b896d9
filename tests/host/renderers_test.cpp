// The small renderers, and what the command makes of their textures, passes and counters.
#include <numeric>

#include "harness/shell.hpp"

using namespace testing;

namespace {

const std::string tiny_volume = " --size 32x24 --voxels 24";
const std::string small_gpu = "DVRPROF_GPU=t4 DVRPROF_RING_BYTES=32M ";

std::uint64_t sum_of_map(const dvrprof::PixelMap& map) {
  return std::accumulate(map.begin(), map.end(), std::uint64_t{0});
}

double mean_difference(const std::vector<io::Rgb>& a, const std::vector<io::Rgb>& b) {
  double sum = 0;
  for (std::size_t i = 0; i < 3 * b.size(); ++i)
    sum += std::abs(a.at(i / 3)[i % 3] - b[i / 3][i % 3]);
  return sum / double(3 * b.size());
}

struct WithTextures : Shell {
  WithTextures() {
    expect_success("texture_raycaster_cpu --out ." + tiny_volume,
                   small_gpu + "DVRPROF_TRACE=trace");
  }
};

}  // namespace

TEST_SUITE("renderers") {
  TEST_CASE_FIXTURE(WithTextures,
                    "the ray caster fetches once in each step, and twice more to shade") {
    CHECK(contains(output, "the hit rates of textures are estimates"));
    CHECK(contains(output, "volume (texture)"));
    const dvrprof::Report frame = report();
    const std::uint64_t steps = frame.counter("steps").total;
    const dvrprof::BranchReport& branch = frame.branches.at(0);
    CHECK(steps > 5000);
    CHECK(sum_of_map(frame.counter("steps").pixels.counts) == steps);
    CHECK(branch.active_lanes == steps);
    CHECK(frame.texture("transfer").totals.active_lanes == branch.taken_lanes);
    CHECK(frame.texture("volume").totals.active_lanes == 2 * (steps + branch.taken_lanes));
    CHECK(sum_of_map(frame.texture("volume").pixels.dram_bytes) ==
          32 * frame.texture("volume").totals.dram_sectors);
    CHECK(frame.totals.requests == 0);
    CHECK(frame.warnings.empty());
    CHECK_FAILS_WITH(R"(no texture "fog"; it has "volume", "transfer")", frame.texture("fog"));
  }

  TEST_CASE_FIXTURE(WithTextures, "a saved trace keeps textures and counters") {
    expect_success("dvrprof simulate trace -o again.json");
    check_same_counts(dvrprof::read_report(folder / "again.json"), report());
  }

  TEST_CASE_FIXTURE(WithTextures, "merge, compare and check take textures and counters") {
    expect_success("dvrprof merge report.json report.json -o twice.json");
    const dvrprof::Report once = report();
    const dvrprof::Report twice = dvrprof::read_report(folder / "twice.json");
    CHECK(twice.texture("volume").totals.l1_hits == 2 * once.texture("volume").totals.l1_hits);
    CHECK(sum_of_map(twice.counter("steps").pixels.counts) == 2 * once.counter("steps").total);
    CHECK(twice.branches.at(0).divergent == 2 * once.branches.at(0).divergent);
    expect_success("dvrprof compare report.json twice.json");
    CHECK(contains(output.substr(output.find("  steps")), "+100.0%"));
    CHECK(run("dvrprof check twice.json --baseline report.json") == 1);
    CHECK(contains(output, "volume (texture): sectors rose"));
  }

  TEST_CASE_FIXTURE(WithTextures, "plot draws counters by name") {
    const auto picture = [&](const std::string& map) {
      expect_success("dvrprof plot report.json -o map.png --map " + quote(map));
      return io::read_png(folder / "map.png").pixels;
    };
    CHECK(picture("count:steps") != picture("l1:volume (texture)"));
    CHECK(picture("divergence") != picture("branch-lanes"));
    expect_refusal("dvrprof plot report.json -o map.png --map count:hops",
                   R"(no counter "hops"; there are "steps")");
    expect_refusal("dvrprof plot report.json -o map.png --map count", "count:steps");
    expect_refusal("dvrprof plot report.json -o map.png --map divergence:x.cu:1",
                   "texture_raycaster.cu:");
  }

  TEST_CASE("the wavefront's profile follows each ray through its queues") {
    Shell shell;
    shell.expect_success("wavefront_cpu --out ." + tiny_volume, small_gpu + "DVRPROF_TRACE=trace");
    const dvrprof::Report frame = shell.report();
    const std::uint64_t waves = frame.counter("waves").total;
    CHECK(sum_of_map(frame.counter("waves").pixels.counts) == waves);
    CHECK(frame.counter("waves").pixels.counts[32 * 12 + 2] == 1);
    CHECK(frame.atomics.active_lanes == waves);
    CHECK(frame.allocation("image").stores.active_lanes == 32 * 24);
    CHECK(frame.pass("shadows").totals.active_lanes == 24 * 24 * 24);
    CHECK(frame.pass("generate").totals.requests == 0);
    const dvrprof::BranchReport& branch = frame.branches.at(0);
    CHECK(frame.pass("advance").totals.active_lanes ==
          waves + 8 * (branch.active_lanes + branch.taken_lanes));
    CHECK(contains(frame.sites.at(0).file, "grid.hpp"));
    CHECK(frame.warnings.empty());
    shell.expect_success("dvrprof simulate trace -o again.json");
    check_same_counts(dvrprof::read_report(shell.folder / "again.json"), frame);
  }
}

TEST_SUITE("cuda renderers") {
  TEST_CASE("each counts with CUDA as it does on the CPU") {
    for (const std::string name : {"texture_raycaster", "wavefront"}) {
      CAPTURE(name);
      Shell shell;
      shell.expect_success(std::string(name).append(" --out cuda" + tiny_volume),
                           small_gpu + launcher());
      shell.expect_success(std::string(name).append("_cpu --out cpu" + tiny_volume), small_gpu);
      const dvrprof::Report cuda = shell.report("cuda"), cpu = shell.report("cpu");
      CHECK(cuda.simulator == "cuda");
      // The order of the wavefront's queues is never the same, but what each ray does is.
      const bool filters = name == "texture_raycaster";
      const double tolerance = filters ? cuda_tolerance() : 0;
      const auto lanes = [](const dvrprof::Report& report) {
        return (report.textures ? report.textures->totals : report.totals).active_lanes;
      };
      CHECK(is_within(tolerance, lanes(cuda), lanes(cpu)));
      CHECK(is_within(tolerance, cuda.counters.at(0).total, cpu.counters.at(0).total));
      CHECK(mean_difference(shell.image("cuda"), shell.image("cpu")) <= 255 * tolerance / 4);
      if (filters)
        CHECK(is_within(tolerance, cuda.texture("volume").totals.sectors,
                        cpu.texture("volume").totals.sectors));
      // With no tolerance, every map must agree too.
      if (tolerance != 0) continue;
      check_same_events(cuda.counters.at(0), cpu.counters.at(0));
      if (filters) check_same_counts(cuda, cpu);
    }
  }
}
