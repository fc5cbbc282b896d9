// raycast, ipsvi and pbvr as programs, and what the command makes of their loops.
#include "harness/shell.hpp"

using namespace testing;

namespace {

const std::string tiny_cast = " --size 24x16 --step 4 --gpu t4";
const std::string tiny_particles = " --size 24x16 --detail 0.2 --repetitions 1 --gpu t4";

struct WithLoops : Shell {
  WithLoops() {
    expect_success("raycast_cpu --size 24x16 --out . --trace trace --gpu t4");
    expect_success("raycast_cpu --size 24x16 --out other --schedule a-rcvg --gpu t4");
  }
};

/// The number after `name` in a renderer's line on how it ran.
double figure_after(const std::string& output, const std::string& name) {
  return std::stod(output.substr(output.find(name + ": ") + name.size() + 2));
}

void check_predictions(const std::string& command) {
  Shell shell;
  shell.expect_success(command + " --out plain");
  const dvrprof::LoopReport plain = shell.report("plain").loops.at(0);
  int checked = 0;
  for (const dvrprof::PredictionReport& rule : plain.predictions) {
    if (rule.threshold != (rule.interval == 20 ? 0.7 : rule.interval == 1 ? 0.95 : 0)) continue;
    shell.expect_success(command + " --out . --schedule " +
                         (rule.interval == 1 ? "a-rcvg" : "rcvg"));
    CHECK(std::abs(shell.report().loops.at(0).utilisation().value_or(0) -
                   plain.utilisation(rule).value_or(1)) < 0.05);
    CHECK(figure_after(shell.output, "regroupings") ==
          doctest::Approx(double(rule.regroupings)).epsilon(0.15));
    CHECK(shell.image(".") == shell.image("plain"));
    ++checked;
  }
  CHECK(checked == 2);
}

}  // namespace

TEST_SUITE("scheduled") {
  TEST_CASE_FIXTURE(WithLoops, "loops are saved, replayed, merged and compared") {
    CHECK(contains(output, "launches: 1; scheduler blocks: 320; spawned items: 0; regroupings: "));
    const dvrprof::LoopReport loop = report().loop("sample");
    expect_success("dvrprof simulate trace -o again.json");
    check_same_events(dvrprof::read_report(folder / "again.json").loop("sample"), loop);

    expect_success("dvrprof merge report.json report.json -o twice.json");
    const dvrprof::LoopReport twice = dvrprof::read_report(folder / "twice.json").loop("sample");
    CHECK(twice.by_idle_lanes.at(0) == 2 * loop.by_idle_lanes.at(0));
    CHECK(twice.course.active_lanes.at(1) == 2 * loop.course.active_lanes.at(1));
    CHECK(twice.predictions.at(5).moved_items == 2 * loop.predictions.at(5).moved_items);
    expect_success("dvrprof merge report.json other/report.json -o mixed.json");
    CHECK(dvrprof::read_report(folder / "mixed.json").loop("sample").predictions.empty());

    expect_success("dvrprof summary report.json");
    CHECK(contains(output, R"(If "sample" were regrouped)"));
    expect_success("dvrprof compare report.json other/report.json");
    CHECK(contains(output, "  queue"));
    CHECK(contains(output.substr(output.find("Loop")), "+"));
  }

  TEST_CASE_FIXTURE(WithLoops, "plot draws a curve for each report") {
    const auto pixels_of = [&](const std::string& arguments, io::Rgb colour) {
      expect_success("dvrprof plot -o loops.png " + arguments);
      const std::vector<io::Rgb> pixels = io::read_png(folder / "loops.png").pixels;
      return std::count(pixels.begin(), pixels.end(), colour);
    };
    constexpr io::Rgb first = {0, 114, 178}, second = {213, 94, 0};
    CHECK(pixels_of("report.json --full --panel-size 64", first) > 200);
    CHECK(pixels_of("--loops report.json", second) == 0);
    CHECK(pixels_of("--loops report.json other/report.json", second) > 400);
    expect_refusal("dvrprof plot report.json -o x.png --map utilisation:x", R"(no loop "x")");
    expect_refusal("dvrprof plot --loops -o x.png " + quote(TEST_FIXTURES "/report-v1.json"),
                   "DVRPROF_LOOP");
    std::string text = read_file(folder / "report.json");
    folder.write("bad.json", text.insert(text.find("\"by_idle_lanes\":[") + 17, "1,"));
    expect_refusal("dvrprof summary bad.json", "loops[0].by_idle_lanes must have 32 counts");
  }

  TEST_CASE("any L and P, in either spelling") {
    Shell shell;
    for (const char* schedule : {" --schedule 7,0.5", " -L 7 -P 0.5"}) {
      shell.expect_success("pbvr_cpu --out ." + tiny_particles + schedule);
      CHECK(shell.report().labels.at("schedule") == "7,0.5");
    }
    for (const std::string bad : {"front", "0,0.5", "1.5,0.5", "3,2", "3,", "3"})
      shell.expect_refusal("raycast_cpu --schedule " + bad, "or L,P such as 10,0.8");
    shell.expect_refusal("ipsvi_cpu --schedule rcvg", "plain,split,front");
    shell.expect_refusal("ipsvi_cpu --fov 30", "parallel rays");
  }

  TEST_CASE("the front's profile has each ray's samples, and needs no guess") {
    Shell shell;
    shell.expect_success("ipsvi_cpu --out plain" + tiny_cast);
    CHECK(figure_after(shell.output, "launches") == 16);
    shell.expect_success("ipsvi_cpu --out front --schedule front" + tiny_cast);
    const dvrprof::Report plain = shell.report("plain"), front = shell.report("front");
    CHECK(front.launches.size() == 1);
    CHECK(front.loop("sample").pixels.active_lanes == plain.loop("sample").pixels.iterations);
    CHECK(front.allocation("volume").totals.active_lanes ==
          plain.allocation("volume").totals.active_lanes);
    CHECK(front.allocation("light").totals.l1_hits == 0);
    CHECK(plain.warnings.empty());
    CHECK(front.warnings.empty());
  }
}

TEST_SUITE("real data") {
  TEST_CASE("predictions for the stent and the blunt fin come within 5 points") {
    if (!has_outside_data("data/volumes/stent.nrrd")) return;
    check_predictions("raycast_cpu --size 64x64 --step 2 " +
                      quote(outside_data("data/volumes/stent.nrrd")));
    check_predictions("pbvr_cpu --size 192x192 --repetitions 1 " +
                      quote(outside_data("data/meshes/bluntfin_tets.vtu")));
  }
}

TEST_SUITE("cuda renderers") {
  TEST_CASE("the scheduled renderers draw and count with CUDA as the plain ones do on the CPU") {
    for (const auto& [name, options] : {std::pair{"raycast", tiny_cast + " --schedule 5,0.7"},
                                        {"ipsvi", " --size 8x6 --step 4 --gpu t4 --schedule front"},
                                        {"pbvr", tiny_particles + " --schedule 2,0.7"}}) {
      const std::string program = name;
      CAPTURE(program);
      Shell shell;
      shell.expect_success(std::string(program).append(" --out cuda").append(options),
                           "DVRPROF_RING_BYTES=32M " + launcher());
      shell.expect_success(std::string(program)
                               .append("_cpu --out cpu")
                               .append(options, 0, options.find(" --sched")));
      const dvrprof::Report cuda = shell.report("cuda"), cpu = shell.report("cpu");
      CHECK(cuda.simulator == "cuda");
      // Powers and logarithms differ in their last bits.
      CHECK(double(cuda.loops.at(0).active_lanes) ==
            doctest::Approx(double(cpu.loops.at(0).active_lanes)).epsilon(0.002));
      const std::vector<io::Rgb> actual = shell.image("cuda"), expected = shell.image("cpu");
      int off = 0;
      for (std::size_t i = 0; i < expected.size(); ++i)
        off += std::abs(actual.at(i)[1] - expected[i][1]) > 1 ? 1 : 0;
      CHECK(off <= 2);
    }
  }
}
