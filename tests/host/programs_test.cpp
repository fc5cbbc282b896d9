// The programs, run as a user would run them.
#include <sys/wait.h>

#include <dvrprof/read_report.hpp>

#include "common/mesh.hpp"
#include "harness/checks.hpp"
#include "harness/files.hpp"
#include "support/png.hpp"

using namespace testing;

namespace {

std::string quote(const std::string& word) {
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + '\'';
}

/// Runs programs of this build in a folder of its own.
struct Shell {
  ScratchFolder folder;
  std::string output;

  /// `before` may set variables and name a launcher. Returns the exit status.
  int run(const std::string& command, const std::string& before = "") {
    const std::string line = "cd " + quote(folder.path()) + " && " + before + ' ' +
                             quote(TEST_PROGRAMS) + '/' + command + " >log 2>&1";
    const int status = std::system(line.c_str());
    output = read_file(folder / "log");
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  void expect_success(const std::string& command, const std::string& before = "") {
    const int status = run(command, before);
    REQUIRE_MESSAGE(status == 0, output);
  }

  void expect_refusal(const std::string& command, const std::string& text,
                      const std::string& before = "") {
    CHECK(run(command, before) == 2);
    CHECK_MESSAGE(contains(output, text), output);
  }

  dvrprof::Report report(const std::string& out) const {
    return dvrprof::read_report(folder / (out + "/report.json"));
  }
  std::vector<support::Rgb> image(const std::string& out) const {
    return support::read_png(folder / (out + "/image.png")).pixels;
  }
};

const std::string small_frame = " --detail 0.3 --size 40x24 --gpu t4";

/// Says so if the data is absent.
bool has_data() {
  if (std::filesystem::exists(environment("DVRPROF_TEST_DATA") + "/meshes/expected.json"))
    return true;
  std::puts("SKIPPED: DVRPROF_TEST_DATA names no folder of real meshes");
  return false;
}

void check_against(const examples::Mesh& mesh, const nlohmann::json& expected) {
  CHECK(mesh.points.size() == expected["points"]);
  CHECK(mesh.tetrahedra.size() == expected["cells_3d"]);
  CHECK(examples::volume_of(mesh) / expected["volume_corners"].get<double>() ==
        doctest::Approx(1).epsilon(1e-5));
  const auto info = nlohmann::json::parse(examples::describe_as_json(mesh));
  const auto check_close = [](double actual, double wanted) {
    CHECK(actual == doctest::Approx(wanted).epsilon(1e-6).scale(1e-9));
  };
  for (int i = 0; i < 6; ++i) check_close(info["bounds"][i], expected["bounds"][i]);
  for (const auto& [name, field] : expected["point_fields"].items()) {
    if (field["components"] != 1) continue;
    for (const char* end : {"min", "max"}) check_close(info["fields"].at(name)[end], field[end]);
  }
}

}  // namespace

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

    shell.expect_success("olbvh_raymarcher_cpu --alpha 1 --step 0.5 --no-profile --out bare" +
                         small_frame);
    CHECK(shell.image("bare") == shell.image("a b/c"));
    CHECK_FALSE(std::filesystem::exists(shell.folder / "bare/report.json"));

    shell.expect_success(
        "dvrprof plot 'a b/c/report.json' --image bare/image.png --colormap afmhot -o sheet.png");
    CHECK(support::read_png(shell.folder / "sheet.png").width > 6 * 320);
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
    CHECK(info["tetrahedra"] == examples::make_bracket(0.3).tetrahedra.size());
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
  TEST_CASE("the CUDA marcher counts as the CPU's does, and its hooks leave the image alone") {
    const std::string launcher = environment("DVRPROF_CUDA_LAUNCHER");
    const std::string launch = launcher.empty() ? "" : quote(launcher);
    Shell shell;
    if (shell.run("olbvh_raymarcher --no-profile --out bare" + small_frame, launch) != 0 &&
        launcher.empty() && contains(shell.output, "no usable CUDA GPU")) {
      std::puts("SKIPPED: no GPU and no launcher");
      return;
    }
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
    if (!launcher.empty()) {
      check_same_counts(tiny, roomy);
      CHECK(shell.report("cpu").totals.requests == roomy.totals.requests);
      CHECK(shell.report("cpu").totals.sectors == roomy.totals.sectors);
    }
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
  TEST_CASE(
      "each tetrahedral VTK file has the values that VTK found, and the others get a message") {
    if (!has_data()) return;
    int read = 0;
    for (const char* part : {"/meshes/", "/formats/"}) {
      const std::string folder = environment("DVRPROF_TEST_DATA") + part;
      const auto files = nlohmann::json::parse(read_file(folder + "expected.json"));
      for (const auto& item : files.items()) {
        const std::string path = folder + item.key();
        const std::string extension = std::filesystem::path(path).extension();
        if (extension != ".vtu" && extension != ".vtk") continue;
        CAPTURE(path);
        const nlohmann::json cells = item.value().value("cells", nlohmann::json::object());
        const int tetrahedra = cells.value("tetra", 0) + cells.value("tetra10", 0);
        if (tetrahedra == 0 || tetrahedra != item.value()["cells_3d"]) {
          CHECK_FAILS_WITH(path + ": ", examples::read_mesh(path));
          continue;
        }
        check_against(examples::read_mesh(path), item.value());
        ++read;
      }
    }
    CHECK(read >= 15);
  }

  TEST_CASE("bracket 514 looks the same with and without skipping") {
    if (!has_data()) return;
    Shell shell;
    const std::string command =
        "olbvh_raymarcher_cpu --field ver_stress --size 128x128 " +
        quote(environment("DVRPROF_TEST_DATA") + "/meshes/simjeb_514_derived.vtu");
    shell.expect_success(command + " --out skip");
    shell.expect_success(command + " --no-skip --no-profile --out plain");
    CHECK(shell.image("skip") == shell.image("plain"));
    CHECK(shell.report("skip").complete);
  }
}
