// The programs, run as a user would run them.
#include "datasets/mesh.hpp"
#include "harness/shell.hpp"

using namespace testing;

TEST_SUITE("programs") {
  TEST_CASE("the marcher writes a report and an image, from which plot draws a sheet") {
    Shell shell;
    shell.expect_success("olbvh_raymarcher_cpu --alpha 1 --step 0.5 --out 'a b/c'" + small_frame);
    CHECK(contains(shell.output, "primitive indices (P)"));
    const dvrprof::Report report = shell.report("a b/c");
    CHECK(report.complete);
    CHECK(report.width == 40);
    CHECK(report.labels.at("step") == "0.5");
    CHECK(report.allocations.size() == 14);
    CHECK(report.launches.at(0).registers_per_thread == 64);
    CHECK_FALSE(contains(shell.output, "assumed"));

    shell.expect_success("olbvh_raymarcher_cpu --alpha 1 --step 0.5 --no-profile --out bare" +
                         small_frame);
    CHECK(shell.image("bare") == shell.image("a b/c"));
    CHECK_FALSE(std::filesystem::exists(shell.folder / "bare/report.json"));

    shell.expect_success(
        "dvrprof plot 'a b/c/report.json' --image bare/image.png --colormap afmhot --full -o "
        "sheet.png");
    CHECK(io::read_png(shell.folder / "sheet.png").width > 6 * 320);
  }

  TEST_CASE("the report is the same on every run and for any thread count") {
    Shell shell;
    shell.expect_success("olbvh_raymarcher_cpu --out one --threads 1" + small_frame);
    shell.expect_success("olbvh_raymarcher_cpu --out five --threads 5 --repeat 2" + small_frame);
    CHECK((read_file(shell.folder / "one/report.json") ==
           read_file(shell.folder / "five/report.json")));
  }

  TEST_CASE("--info prints JSON") {
    Shell shell;
    shell.expect_success("olbvh_raymarcher_cpu --detail 0.3 --info");
    const auto info = nlohmann::json::parse(shell.output);
    CHECK(info["tetrahedra"] == datasets::make_bracket(0.3).tetrahedra.size());
    CHECK(info["fields"]["stress"]["min"] < info["fields"]["stress"]["max"]);
  }

  TEST_CASE("bad input gets a message and exit status 2") {
    Shell shell;
    for (const char* size : {"0x0", "512", "9x9x9", "-4x4", "99999999999x1"}) {
      shell.expect_refusal(std::string("olbvh_raymarcher_cpu --size=") + size, "like 512x512");
    }
    shell.expect_refusal("olbvh_raymarcher_cpu --step nan", "--step");
    shell.expect_refusal("olbvh_raymarcher_cpu missing.vtu", "missing.vtu: No such file");
    shell.expect_refusal("olbvh_raymarcher_cpu --field strain" + small_frame, "it has \"stress\"");
    shell.expect_refusal("olbvh_raymarcher_cpu --out /dev/null/out" + small_frame, "another --out");
    shell.expect_refusal("olbvh_raymarcher_cpu" + small_frame, "neither", "DVRPROF_GPU=voodoo");

    shell.folder.write("report.json", read_file(TEST_FIXTURES "/report-v1.json"));
    shell.expect_refusal("dvrprof plot log -o sheet.png", "not valid JSON");
    shell.expect_refusal("dvrprof plot report.json -o no/sheet.png", "cannot write");
    shell.expect_refusal("dvrprof plot report.json -o ./report.json", "would replace");
    CHECK_FALSE(std::filesystem::exists(shell.folder / "sheet.png"));
  }
}

TEST_SUITE("cuda programs") {
  TEST_CASE("the programs of gpu-check replay the frames that they are meant to") {
    Shell shell;
    // One block of 8 warps, each with 128 requests of 4 sectors.
    shell.expect_success("stages streaming --size 1x1", "DVRPROF_RING_BYTES=1M " + launcher());
    CHECK(contains(shell.output, "1,024 requests, 4,096 sectors, 0 records past the ring"));
    shell.expect_success("probe gather 2", launcher());  // the kernel without hooks
    shell.expect_success("probe alternate 2 .", "DVRPROF_RING_BYTES=16M " + launcher());
    // 512 threads load 16 sectors each, and never the one beside it.
    CHECK(dvrprof::read_report(shell.folder / "fetch32.json").totals.dram_sectors == 8192);
    CHECK(dvrprof::read_report(shell.folder / "fetch64.json").totals.dram_sectors == 16384);
  }

  TEST_CASE("the CUDA marcher counts as the CPU's does, and its hooks leave the image alone") {
    const std::string launch = launcher();
    Shell shell;
    shell.expect_success("olbvh_raymarcher --no-profile --out bare" + small_frame, launch);
    shell.expect_success("olbvh_raymarcher --out roomy" + small_frame,
                         "DVRPROF_RING_BYTES=128M " + launch);
    shell.expect_success("olbvh_raymarcher --out tiny" + small_frame,
                         "DVRPROF_RING_BYTES=64K " + launch);
    shell.expect_success("olbvh_raymarcher_cpu --out cpu" + small_frame);
    CHECK(shell.image("roomy") == shell.image("bare"));
    CHECK(shell.image("tiny") == shell.image("bare"));

    const dvrprof::Report roomy = shell.report("roomy");
    const dvrprof::Report tiny = shell.report("tiny");
    CHECK(roomy.backend == "cuda");
    CHECK(roomy.simulator == "cuda");
    CHECK(roomy.recording.overflow_records == 0);
    CHECK(tiny.recording.overflow_records > 10 * 4096);
    CHECK(tiny.complete);
    CHECK(tiny.pixels.requests == roomy.pixels.requests);
    // What each lane loads is fixed by the source. How lanes group is the hardware's choice.
    CHECK(shell.report("cpu").totals.active_lanes == roomy.totals.active_lanes);
    const double tolerance = cuda_tolerance();
    CHECK(is_within(tolerance, shell.report("cpu").totals.requests, roomy.totals.requests));
    CHECK(is_within(tolerance, shell.report("cpu").totals.sectors, roomy.totals.sectors));
    CHECK(is_within(tolerance, tiny.totals.sectors, roomy.totals.sectors));
    // While one branch of a warp waits for room another may go first, which can move a few hits.
    CHECK(is_within(tolerance + 1e-4, tiny.totals.l1_hits, roomy.totals.l1_hits));
  }
}

TEST_SUITE("cuda real data") {
  TEST_CASE("bracket 514 goes through the ring and the GPU simulator, and counts as on the CPU") {
    if (!has_outside_data("data")) return;
    const std::string frame = " --field ver_stress --size 128x128 --gpu h100 " +
                              quote(outside_data("data/meshes/simjeb_514_derived.vtu"));
    Shell shell;
    shell.expect_success("olbvh_raymarcher --out cuda" + frame, launcher());
    shell.expect_success("olbvh_raymarcher_cpu --out cpu" + frame);
    const dvrprof::Report cuda = shell.report("cuda"), cpu = shell.report("cpu");
    CHECK(cuda.simulator == "cuda");
    CHECK(cuda.recording.overflow_records == 0);
    CHECK(is_within(0.01, cuda.totals.requests, cpu.totals.requests));
    CHECK(is_within(0.01, cuda.totals.active_lanes, cpu.totals.active_lanes));
    CHECK(is_within(0.01, cuda.totals.sectors, cpu.totals.sectors));
  }
}

TEST_SUITE("no gpu") {
  TEST_CASE("CUDA programs say what to use instead") {
    Shell shell;
    shell.expect_refusal("olbvh_raymarcher" + small_frame, "olbvh_raymarcher_cpu",
                         "CUDA_VISIBLE_DEVICES=");
    CHECK(shell.run("first", "CUDA_VISIBLE_DEVICES=") == 1);
    CHECK(contains(shell.output, "dvrprof::cpu"));
  }
}

TEST_SUITE("real data") {
  TEST_CASE("bracket 514 looks the same with and without skipping") {
    if (!has_outside_data("data")) return;
    Shell shell;
    const std::string command = "olbvh_raymarcher_cpu --field ver_stress --size 128x128 " +
                                quote(outside_data("data/meshes/simjeb_514_derived.vtu"));
    shell.expect_success(command + " --out skip");
    shell.expect_success(command + " --no-skip --no-profile --out plain");
    CHECK(shell.image("skip") == shell.image("plain"));
    CHECK(shell.report("skip").complete);
  }
}

TEST_SUITE("validation") {
  TEST_CASE("the model meets its targets on the smaller kernels and the L1 curves") {
    if (!has_outside_data("hardware")) return;
    Shell shell;
    const std::string validate = "validate " + quote(outside_data("hardware"));
    shell.expect_success(validate + " --no-capacities --most-requests 5e6");
    CHECK(contains(shell.output, "| exact |"));
    shell.expect_success(validate + " --no-counters --only l1");
    CHECK(contains(shell.output, "| L1 |"));
    // A model with half the L1 must not pass.
    CHECK(shell.run(validate +
                    R"( --no-counters --only l1 --variant '{"l1_reserved_bytes": 20000}')") == 1);
  }
}
