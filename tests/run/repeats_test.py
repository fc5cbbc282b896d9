"""`dvrprof run` measures a frame's launches, and `dvrprof try` tries changes on them.

In the emulator the clocks follow the CPU's, so these tests check the plumbing and no GPU's time.
"""
import os
import pathlib
import re
import shutil
import tempfile
from unittest import mock

from profiler import HERE, Profiler, named
from workshop import CXX, NVCC, PROGRAMS, ROOT, main

WIDTH, HEIGHT = 200, 120
LINE_OF_LOAD = (HERE / "repeats.cu").read_text().split("sum += volume")[0].count("\n") + 1
PTXAS = pathlib.Path(NVCC).with_name("ptxas")
CLOCKS = {"DVRPROF_TEST_CLOCKS": "1"}


class Repeats(Profiler):

    def test_all(self):
        """They share one build."""
        self.build("repeats", "-std=c++17")
        for name in dir(self):
            if name.startswith("check_"):
                with self.subTest(name):
                    getattr(self, name)()

    def program(self, kernel):
        return "./program", kernel, self.steps

    def alone(self, kernel):
        return self.launch(*self.program(kernel))


class Measured(Repeats):
    steps = "1"  # The CUB simulator is slow in the emulator.

    def measure(self, kernel, options="--sample 1", **variables):
        """The emulator is so slow that any launch might be sampled."""
        with mock.patch.dict(os.environ, {**CLOCKS, **variables}):
            report = self.profile(*self.program(kernel), capture="instrumented", options=options)
        self.assertEqual(self.done.stdout.strip(), self.alone(kernel), kernel)
        return report

    def replace_ptxas(self, script):
        """Returns the variables with which the script runs before ptxas, whose input is "$2"."""
        tools = pathlib.Path(tempfile.mkdtemp(dir=self.folder))
        (tools / "ptxas").write_text(
            f'#!/bin/sh\n[ "$1" = --version ] || {{ {script}; }}\nexec {PTXAS} "$@"\n')
        (tools / "ptxas").chmod(0o755)
        return {"PATH": f"{tools}:{os.environ['PATH']}", "XDG_CACHE_HOME": str(tools)}

    def check_the_emulator_measures_nothing(self):
        for capture in ["emulator"] + ([] if self.has_gpu() else ["instrumented"]):
            self.assertIsNone(self.profile(*self.program("in_plane"), capture=capture)["measured"])
            self.assertNotIn("measured", self.done.stderr.lower())

    def check_the_map_and_the_lines_add_up_to_the_frame(self):
        for kernel in "in_line", "barrier":
            measured = self.measure(kernel)["measured"]
            seconds = measured["seconds"]
            self.assertRegex(self.done.stderr, r"(?m)^Time: +[\d.]+ .?s, measured.*, modelled")
            self.assertEqual(len(measured["pixels"]["time"]), WIDTH * HEIGHT, kernel)
            for whole in (sum(measured["pixels"]["time"]) / 1e12 + measured["unmapped_seconds"],
                          sum(part["seconds"] for part in measured["passes"]),
                          sum(line["seconds"] for line in measured["lines"])):
                self.assertAlmostEqual(whole / seconds, 1, 4, kernel)
            self.assertLess(measured["unmapped_seconds"], 1e-4 * seconds, kernel)
            self.assertIn(LINE_OF_LOAD, [line["line"] for line in measured["lines"]], kernel)

    def check_recording_is_as_without_timing(self):
        timed = self.measure("by_detours")
        plain = self.profile(*self.program("by_detours"))
        for key in "requests", "active_lanes", "sectors":
            self.assertEqual(timed["totals"][key], plain["totals"][key])
        self.assertTrue(timed["image"] == plain["image"])

    def check_a_slow_warp_is_sampled_and_found(self):
        report = self.measure("one_slow_warp", "")
        self.assertTrue(report["sample"]["in_runs"])
        self.assertEqual(report["sample"]["block_period"], 7 * HEIGHT)
        self.assertLess(report["sample"]["blocks_taken"], 7 * HEIGHT / 8)
        measured, own = report["measured"], range(4 * WIDTH + 32, 4 * WIDTH + 64)
        self.assertGreaterEqual(measured["seconds"], 0.2)
        time = measured["pixels"]["time"]
        self.assertEqual((len(time), time.count(0)), (WIDTH * HEIGHT, 0))
        self.assertIn(time.index(max(time)), own)
        self.assertEqual(measured["last_warps"][0]["region"],
                         {"x": 32, "y": 4, "width": 32, "height": 1})
        self.assertGreater(measured["empty_seconds"], 0)

        self.assertIn("The model does not explain this frame", self.done.stderr)
        self.assertEqual([f["share"] for f in report["cost"]["findings"] if f["share"]], [])
        for command in "plot frame.json -o frame.png", "view frame.json -o frame.html":
            self.call(f"{PROGRAMS}/dvrprof", *command.split())
        self.assertIn("Measured tail", self.call(f"{PROGRAMS}/dvrprof", "summary", "frame.json"))

    def check_a_sample_is_a_part_of_the_whole(self):
        for kernel in "in_plane", "in_line":
            whole = self.profile(*self.program(kernel))
            part = self.profile(*self.program(kernel),
                                options="--sample 4 --save-trace part.dvrtrace")
            self.assertIn("the counts are those of a sample", self.done.stderr)
            self.assertEqual(self.done.stdout.strip(), self.alone(kernel))
            self.assertTrue(part["image"] == whole["image"])
            pairs = [pair for pair in zip(part["pixels"]["requests"], whole["pixels"]["requests"])
                     if pair[0] != 0]
            self.assertAlmostEqual(len(pairs) / (WIDTH * HEIGHT), 0.25, delta=0.05)
            self.assertTrue(all(own == right for own, right in pairs))
            self.assertAlmostEqual(part["cost"]["seconds"] / whole["cost"]["seconds"], 1,
                                   delta=0.25)
            self.assertNotIn("grid", {finding["rule"] for finding in part["cost"]["findings"]} -
                             {finding["rule"] for finding in whole["cost"]["findings"]})

            self.call(f"{PROGRAMS}/dvrprof", "simulate", "part.dvrtrace", "-o", "again.json")
            probed = self.measure(kernel, "--sample 4 --no-timing")
            for other in self.read("again.json"), probed:
                self.assertEqual((other["sample"], other["measured"]), (part["sample"], None))
                self.assertTrue(other["pixels"]["requests"] == part["pixels"]["requests"])
            self.assertEqual(self.read("again.json")["cost"]["seconds"], part["cost"]["seconds"])

    def check_the_schema(self):
        try:
            from jsonschema import validate
        except ImportError:
            return  # schema.run says that it has skipped
        validate(self.measure("in_plane"), self.read(ROOT / "docs/report.schema.json"))

    def check_a_kernel_that_cannot_run_twice_runs_once(self):
        reasons = {"printing": "it calls printf", "in_host": "writes to host",
                   "by_detours_in_host": "writes to host", "by_constant_in_host": "writes to host"}
        for kernel, reason in reasons.items():
            report = self.measure(kernel)
            self.assertIsNone(report["measured"])
            self.assertRegex(str(report["assumptions"]), f"cannot run twice: .*{reason}")

    def check_a_sample_finds_in_l2_what_its_neighbours_have_left(self):
        """Of 15 rows of blocks, each has 2 * 32 sectors a block, and brings in half of them."""
        whole = named(self.profile(*self.program("overlapping"))["allocations"], "volume")["totals"]
        self.assertEqual((whole["sectors"], whole["dram_sectors"]), (7 * 15 * 64, 7 * 16 * 32))
        for part in (self.profile(*self.program("overlapping"), options="--sample 4"),
                     self.measure("overlapping", "--sample 4 --no-timing")):
            totals = named(part["allocations"], "volume")["totals"]
            self.assertEqual(totals["sectors"], 64 * part["sample"]["blocks_taken"])
            self.assertAlmostEqual(totals["dram_sectors"] / totals["sectors"], 0.5, delta=0.1)
            self.assertFalse(part["replay"]["warm_l2"])

    def check_a_sampled_launch_may_wait_for_the_host(self):
        self.assertEqual(self.measure("waiting_for_host", "--sample 4")["sample"]["blocks_taken"],
                         12)

    def check_no_write_of_another_thread_is_undone(self):
        report = self.measure("beside_writer", "--sample 1 --launches all")
        self.assertRegex(self.done.stdout, "^0 0 undone")
        self.assertGreater(report["measured"]["seconds"], 0)

    def check_managed_memory_is_restored_only_if_no_other_thread_can_write_to_it(self):
        self.assertGreater(self.measure("managed")["measured"]["seconds"], 0)
        report = self.measure("beside_managed_writer")
        self.assertRegex(self.done.stdout, "^0 undone")
        self.assertRegex(str(report["assumptions"]), "cannot run twice: .*managed memory")

    def check_a_kernel_that_is_not_recorded_has_its_time(self):
        """The emulator runs no kernel without PTX, so here one's PTX does not assemble."""
        variables = self.replace_ptxas('! grep -q "entry .*in_line" "$2" || exit 1')
        measured = self.measure("both", "--sample 1 --launches all", **variables)["measured"]
        self.assertEqual([(part["name"], part["recorded"], part["seconds"] > 0)
                          for part in measured["passes"]],
                         [("in_plane", True, True), ("in_line", False, True)])
        self.assertAlmostEqual(measured["unmapped_seconds"] / measured["passes"][1]["seconds"],
                               1, 3)
        self.assertRegex(self.done.stderr, r"in_line \(not recorded\) +[\d.]+ .?s")

    def check_the_machine_code_of_the_clocks(self):
        """They must not change where lanes rejoin, or add a load or a spill."""
        if not shutil.which("nvdisasm"):
            return  # sass.run says that it has skipped
        self.measure("in_plane", **self.replace_ptxas(
            '! grep -q dvrprof_value "$2" || cp "$2" "$(mktemp clocked.XXXXXX.ptx)"'))
        of_warps, of_blocks = (
            next(path.read_text() for path in self.folder.glob("clocked.*")
                 if ("dvrprof_sums" in path.read_text()) == has_sums) for has_sums in (False, True))
        for target in 75, 80, 90, 120:
            for ptx, reads in (of_warps, 0), (of_blocks, 2):
                (self.folder / "own.ptx").write_text(ptx.replace("sm_90", "sm_75"))
                self.call(PTXAS, f"-arch=sm_{target}", "own.ptx", "-o", "own.cubin")
                code = self.call("nvdisasm", "-c", "own.cubin")
                self.assertEqual(re.findall(r".*\b(?:YIELD|STL|LDL|ATOM\w*|BAR)\b.*", code), [])
                [loop] = [body for _, body in re.findall(r"(?s)(\.L_x_\d+):(?=(.*?BRA `\(\1\)))",
                                                         code) if "LDG" in body]
                self.assertEqual((loop.count("LDG"), loop.count("SR_CLOCK"), loop.count("STG")),
                                 (1, reads, 0), loop)

    def check_counters(self):
        headers = pathlib.Path(shutil.which(NVCC)).resolve().parents[1] / "include"
        if self.has_gpu() or not (headers / "cupti_range_profiler.h").exists():
            return  # gpu-check tests the real library
        release = re.search(r"release (\d+)", self.call(NVCC, "--version"))[1]
        self.call(CXX, "-shared", "-fPIC", f"-I{headers}", HERE / "cupti_double.cpp", "-o",
                  f"libcupti.so.{release}")
        double = {"DVRPROF_TEST_CUPTI": "1", "LD_LIBRARY_PATH": str(self.folder)}
        report = self.measure("in_plane", **double)
        counters = report["measured"]["counters"]
        self.assertEqual(counters["l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum"], 1000)
        self.assertEqual(counters["dram__bytes_read.sum"], 8000)
        self.assertRegex(self.done.stderr,
                         f"requests of global loads +1,000 +{report['totals']['requests']:,}\n")
        report = self.measure("in_plane", "--no-counters", **double)
        self.assertIsNone(report["measured"]["counters"])
        for function in "ProfilerInitialize", "RangeProfilerDecodeData":
            measured = self.measure("in_plane", REFUSED=function, **double)["measured"]
            self.assertIsNone(measured["counters"])
            self.assertGreater(measured["seconds"], 0)
            self.assertEqual("CUPTI is off again" in self.done.stderr, "Range" in function)


class Tries(Repeats):
    steps = "32"

    def try_changes(self, kernel, *options):
        """Returns the tries by their `change`, of which "combined" is the last such."""
        self.done = self.run_command(f"{PROGRAMS}/dvrprof", "try", "-o", "tries.json", *options,
                                     "--", *self.program(kernel))
        self.assertEqual(self.done.stdout.strip(), self.alone(kernel), kernel)
        self.results = self.read("tries.json")
        return {tried["change"]: tried for tried in self.results["tries"]}

    def check_every_change_keeps_the_output(self):
        for kernel in "in_plane", "in_line", "by_detours":
            tries = self.try_changes(kernel, "--capture", "emulator")
            self.assertLessEqual({"tile", "quads", "blocks", "order", "bypass"}, set(tries), kernel)
            self.assertTrue(all(tried["same_output"] for tried in self.results["tries"]), kernel)
            self.assertEqual(self.results["timed"], "modelled")
            self.assertNotRegex(self.done.stderr, "measured")
            # A tile reads 8 sectors where a strip reads 32.
            self.assertLess(tries["tile"]["seconds"], 0.9 * self.results["seconds"], kernel)
            self.assertRegex(self.done.stderr, r"\n1\. .*\(modelled gain: .*\n +\S")

    def check_the_printed_source_does_the_same(self):
        """It is pasted into the kernel, which must then give the same sum and the tried time."""
        tries = self.try_changes("in_plane", "--capture", "emulator")
        text = (HERE / "repeats.cu").read_text()
        for change in "tile", "quads":
            source = tries[change]["source"]
            changed = re.sub(r"(void in_plane.*\n).*\n", lambda found: found[1] + source, text)
            launch = re.search("<<<.*>>>", source)[0]
            changed = changed.replace("in_plane<<<grid, block>>>", "in_plane" + launch.replace(
                "width", "columns").replace("height", "rows"))
            (self.folder / "changed.cu").write_text(changed)
            self.call(f"{PROGRAMS}/dvrprof-nvcc", "-arch=sm_90", "-std=c++17", "changed.cu", "-o",
                      "changed")
            report = self.profile("./changed", "in_plane", self.steps)
            self.assertEqual(self.done.stdout.strip(), self.alone("in_plane"))
            self.assertAlmostEqual(report["cost"]["seconds"] / tries[change]["seconds"], 1,
                                   delta=0.05)

    def check_threads_that_work_together_stay_together(self):
        for kernel, reason in {"barrier": "a barrier", "shuffle": "a shuffle"}.items():
            tries = self.try_changes(kernel, "--capture", "emulator")
            self.assertEqual({"tile", "quads", "blocks"} & set(tries), set())
            self.assertEqual("carveout" in tries, kernel == "barrier")
            self.assertTrue(tries["order"]["same_output"])
            self.assertIn(reason, str(self.results["notes"]))

    def check_another_output_is_no_gain(self):
        tries = self.try_changes("appending", "--capture", "emulator")
        self.assertFalse(tries["tile"]["same_output"])
        self.assertRegex(self.done.stderr, r"warps of 8x4 pixels +- +- +DIFFERS")
        self.assertNotRegex(self.done.stderr, r"\d\. appending: warps")

    def check_a_kernel_that_cannot_run_twice_is_left_out(self):
        self.done = self.run_command(f"{PROGRAMS}/dvrprof", "try", "--", *self.program("printing"),
                                     status=2)
        self.assertEqual(self.done.stdout.strip(), self.alone("printing"))
        self.assertIn("cannot run twice: it calls printf", self.done.stderr)

    def check_with_clocks(self):
        with mock.patch.dict(os.environ, CLOCKS):
            tries = self.try_changes("by_detours", "--capture", "instrumented")
        self.assertEqual(self.results["timed"], "measured")
        self.assertLessEqual({"tile", "quads", "blocks", "order", "bypass"}, set(tries))
        self.assertTrue(all(tried["same_output"] for tried in self.results["tries"]))


main()
