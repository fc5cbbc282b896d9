"""What `dvrprof run` makes of a program's buffers, launches and end."""
import gzip
import json
import os
import pathlib
import signal
import subprocess
import zipfile

from profiler import CAPTURES, MAY_LEAK, Profiler, named
from workshop import INCLUDE, NVCC, PROGRAMS, main


def loads(report):
    return report["totals"]["requests"]


class Graphs(Profiler):

    def test_every_kind_of_node_and_edit(self):
        self.build("graph_edits", "-std=c++17", f"-I{INCLUDE}", "-ldl")
        total, printed = 0, ""
        for value, counts in (0x101, (1, 2, 4)), (3, (8, 2, 4)), (3, (8, 2)), (3, (16, 2)):
            for count in counts:
                total = 2 * total + count * value
            printed += f"{total}\n"
        for launches, expected in {"all": 61, "2-4": 17, "8": 3, "10-11": 5}.items():
            report = self.profile_both("./program", options=f"--launches {launches}")
            self.assertEqual((loads(report), self.done.stdout), (expected, printed), launches)
        self.assertEqual([part["name"] for part in report["passes"]], ["add", "named"])


class Lives(Profiler):

    def start(self, *program, options="", **keywords):
        """These programs repeat launches that are no frames. frames_test.py tests the default."""
        if "--launches" not in options:
            options += " --launches all"
        return super().start(*program, options=options, **keywords)

    def test_all(self):
        """They share one build."""
        self.build("lives")
        for name in dir(self):
            if name.startswith("check_"):
                with self.subTest(name):
                    getattr(self, name)()

    def check_names(self):
        report = self.profile_both("./program", "allocate")
        names = [
            "scene.nodes", "scene.grid.cells", "managed", "pitched", "pooled", "indirect->cells",
            "coarse.cells", "weights"
        ]
        self.assertEqual(
            {part["name"]: part["totals"]["requests"]
             for part in report["allocations"]}, {
                 "indirect": 1,
                 "sum": 0,
                 **{name: n + 1
                    for n, name in enumerate(names)}
             })

    def check_names_with_no_debug_information(self):
        self.call(self.need("strip"), "program", "-o", "stripped")
        report = self.profile("./stripped", "allocate")
        self.assertEqual(named(report["allocations"], "scene+16")["totals"]["requests"], 2)

    def check_choice_of_launches(self):
        for options, expected in {
                "": 19,
                "--kernel repeat": 15,
                "--launches 3": 2,
                "--kernel repeat --launches 2-3": 6
        }.items():
            self.assertEqual(loads(self.profile_both("./program", "launch", options=options)),
                             expected)
        report = self.profile("./program", "launch", options="--launches 8-9")
        self.assertEqual((loads(report), report["complete"]), (1, False))
        self.assert_warns(report, "there were only 8 launches")
        self.assertIn("the kernels were other, repeat",
                      self.start("./program", "launch", options="--kernel march", status=2).stderr)
        for text in ("0", "3-2", "1-", "x", "-1"):
            self.assertIn("--launches must be",
                          self.start("./program", options=f"--launches={text}", status=2).stderr)

    def check_graphs(self):
        self.assertEqual(loads(self.profile_both("./program", "graph")), 33)
        self.assertEqual(loads(self.profile_both("./program", "graph", options="--launches 2-4")),
                         21)

    def check_graphs_built_node_by_node(self):
        """The second run has 5 loads in place of the 1."""
        self.assertEqual(loads(self.profile_both("./program", "nodes")), 1 + 10 + 5 + 10)

    def check_a_failed_graph_launch_is_not_counted(self):
        report = self.profile("./program", "failing_graph", options="--launches 2-5")
        self.assertEqual(loads(report), 10 + 1 + 10 + 1)
        self.assert_warns(report, "a launch of a graph failed")

    def check_probes_get_a_larger_stack_in_a_graph(self):
        for capture, size in ("emulator", 1024), ("instrumented", 4096):
            self.profile("./program", "recursive_graph", capture=capture)
            self.assertEqual(self.done.stdout, f"{size}\ndone\n", capture)

    def check_pixels(self):
        report = self.profile_both("./program", "linear", options="--size 128x16")
        self.assertEqual(report["pixels"]["requests"], [n % 5 + 1 for n in range(2048)])
        report = self.profile("./program", "linear", options="--size 128x16 --pixels linear")
        self.assertEqual(report["pixels"]["requests"], [n % 5 + 1 for n in range(2048)])
        self.assertEqual(
            self.profile("./program", "linear", options="--pixels none")["pixels"]["requests"], [0])

    def check_a_launch_with_no_pixels_gets_no_maps(self):
        for steps, expected in {"linear": True, "linear draw": False}.items():
            options = "--pixels linear" if expected else ""
            branches = self.profile("./program", *steps.split(), options=options)["branches"]
            self.assertEqual(any(branch["mapped"] for branch in branches), expected)

    def check_threads_change_nothing(self):
        self.assertEqual(*(self.profile("./program", "linear", "draw", options=f"--threads {n}")
                           for n in (1, 3)))

    def check_image(self):
        expected = [x * 8 << 16 | y * 16 << 8 | 255 for y in range(16) for x in range(24)]
        for image in ("packed", "planes", "rows", "packed:rgba8"):
            self.assertEqual(
                self.profile("./program", "draw", options=f"--image {image}")["image"], expected)
        self.assertEqual(
            self.profile("./program", "draw", options="--image packed",
                         capture="instrumented")["image"], expected)
        self.assert_warns(self.profile("./program", "draw", options="--image frame"),
                          'there are "packed", "planes", "rows"')
        self.assert_warns(self.profile("./program", "draw", options="--image packed:rgba32f"),
                          "are no frame of 24x16")

    def check_early_ends(self):
        for capture in CAPTURES:
            for step, status in {
                    "exit": 3,
                    "abort": 128 + signal.SIGABRT,
                    "outrun": 128 + signal.SIGTERM,
                    "interrupt": 128 + signal.SIGINT
            }.items():
                report = self.profile("./program", "launch", step, capture=capture, status=status)
                self.assertEqual((loads(report), report["complete"]), (19, False), step)
        report = self.profile("./program", "launch", "fault", status=70)
        self.assertEqual((loads(report), report["complete"]), (20, False))
        self.assert_warns(report, "a kernel faulted")
        for steps, status in {"launch kill": 128 + signal.SIGKILL, "exit": 3}.items():
            self.assertFalse(self.profile("./program", *steps.split(), status=status)["complete"])

    def check_ends_that_skip_exit_handlers(self):
        for capture in CAPTURES:
            for step, printed in (("quick_exit", ""), ("exec", "replaced\n"),
                                  ("pthread_exit", "last\n")):
                prefix = MAY_LEAK if step == "pthread_exit" else []
                report = self.profile(*prefix, "./program", "launch", step, capture=capture)
                self.assertEqual((loads(report), report["complete"], self.done.stdout),
                                 (19, True, printed))

    def signalled(self, send, number, *program):
        """Sends the signal once the program is ready. Returns the status and what it printed."""
        (self.folder / "frame.json").unlink(missing_ok=True)
        with subprocess.Popen([f"{PROGRAMS}/dvrprof", "run", "--capture", "emulator", "--launches",
                               "all", "-o", "frame.json", "--", *program], cwd=self.folder,
                              text=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                              start_new_session=True) as run:
            self.assertEqual(run.stdout.readline(), "ready\n")
            send(run.pid, number)
            return run.stdout.read(), run.wait()

    def check_a_signal_arrives_once(self):
        for send in os.killpg, os.kill:
            self.assertEqual(
                self.signalled(send, signal.SIGINT, "./program", "launch", "count_interrupts"),
                ("1\ndone\n", 0))

    def check_a_signal_ends_a_program_behind_a_wrapper(self):
        for send in os.killpg, os.kill:
            self.assertEqual(
                self.signalled(send, signal.SIGTERM, "sh", "-c", "./program launch idle; true"),
                ("", 128 + signal.SIGTERM))
            self.assertEqual(loads(self.read("frame.json")), 19)

    def check_a_wrapper_that_sets_the_library_path(self):
        script = f"LD_LIBRARY_PATH={pathlib.Path(NVCC).resolve().parents[1]}/lib64 ./program launch"
        self.assertEqual(loads(self.profile("sh", "-c", script)), 19)

    def check_a_launch_beside_a_capture(self):
        for capture in CAPTURES:
            self.assertEqual(loads(self.profile("./program", "beside_capture", capture=capture)),
                             1 + 10)
            self.assertEqual(loads(self.profile("./program", "beside_capture", capture=capture,
                                                options="--launches 1")), 1)

    def check_nothing_is_left_out_silently(self):
        for script, warning in {
                "./program launch reset launch": "after cudaDeviceReset",
                "./program launch; ./program launch": "only the first process",
        }.items():
            report = self.profile("sh", "-c", script, options="--save-trace omitted.dvrtrace")
            self.assertEqual((loads(report), report["complete"]), (19, False))
            self.assert_warns(report, warning)
            self.call(f"{PROGRAMS}/dvrprof", "simulate", "omitted.dvrtrace", "-o", "a.json")
            self.assertFalse(self.read("a.json")["complete"])
            self.assert_warns(self.read("a.json"), warning)
        self.assertTrue(self.profile("./program", "launch", "reset")["complete"])
        self.assert_warns(self.profile("./program", "unseen"), "tex.2d.v4.s32.s32")
        self.assert_warns(self.profile("./program", "too_large", "launch"),
                          "a launch of other failed")

    def outputs(self):
        return {path.name: path.read_bytes() for path in self.folder.glob("frame.*")}

    def begin_with(self, *steps, options=""):
        """Returns the outputs of a good run, which are then the only ones."""
        for name in self.outputs():
            (self.folder / name).unlink()
        self.start("./program", *steps, options=options)
        return self.outputs()

    def check_a_run_that_records_nothing_replaces_nothing(self):
        options = "--save-trace frame.dvrtrace"
        good = self.begin_with("launch", options=options)
        for steps, status in {
                "exit": 3,
                "mistyped": 128 + signal.SIGABRT,
                "launch kill": 128 + signal.SIGKILL,
                "too_large": 2
        }.items():
            said = self.start("./program", *steps.split(), options=options, status=status).stderr
            self.assertEqual(self.outputs(), good, steps)
            self.assertIn("INCOMPLETE: this report has no counts", said)
            self.assertIn("frame.json keeps the report of an earlier one", said)
            self.assertNotIn("nothing worth changing", said)

    def check_partial_counts_go_beside_a_better_report(self):
        options = "--save-trace frame.dvrtrace"
        for script, status in {
                "./program launch exit": 3,
                "./program launch reset exit": 3,
                "./program launch abort; true": 2,
                "exec ./program launch interrupt": 128 + signal.SIGINT
        }.items():
            good = self.begin_with("graph", options=options)
            said = self.start("sh", "-c", script, options=options, status=status).stderr
            self.assertEqual({name: self.outputs()[name] for name in good}, good, script)
            self.assertIn("wrote frame.partial.json", said)
            partial = self.read("frame.partial.json")
            self.assertEqual((loads(partial), partial["complete"]), (19, False))
            self.call(f"{PROGRAMS}/dvrprof", "simulate", "frame.partial.dvrtrace", "-o", "a.json")
            self.assertEqual(loads(self.read("a.json")), 19)

        # A run that resets the device and ends well replaces both, and keeps their permissions.
        self.begin_with("graph", options=options)
        (self.folder / "frame.dvrtrace").chmod(0o600)
        self.start("./program", "launch", "reset", options=options)
        self.assertEqual(sorted(self.outputs()), ["frame.dvrtrace", "frame.json"])
        self.assertEqual((self.folder / "frame.dvrtrace").stat().st_mode & 0o777, 0o600)
        self.call(f"{PROGRAMS}/dvrprof", "simulate", "frame.dvrtrace", "-o", "a.json")
        self.assertEqual((loads(self.read("a.json")), loads(self.read("frame.json"))), (19, 19))

    def check_partial_counts_replace_only_fewer(self):
        self.profile("./program", "exit", status=3)
        for launches, expected in ((1, 19), (2, 38), (1, 38)):
            self.start("./program", *["launch"] * launches, "exit", status=3)
            self.assertEqual(loads(self.read("frame.json")), expected)

    def check_the_report_does_not_wait_for_the_end_of_the_program(self):
        self.assertEqual(loads(self.profile("./program", "launch", "wait", options="--launches 3")),
                         2)

    def check_no_form_of_report_needs_a_temporary_file(self):
        expected = self.profile("./program", "launch")
        (self.folder / "temporary").mkdir()
        for name in ("a.dvrprof", "a.json.gz", "a.npz"):
            listed = self.call("env", "TMPDIR=temporary", f"{PROGRAMS}/dvrprof", "run", "--capture",
                               "emulator", "--launches", "all", "-o", name, "--", "sh", "-c",
                               "./program launch; ls -A temporary")
            self.assertEqual((listed, os.listdir(self.folder / "temporary")), ("done", []))
        self.call(f"{PROGRAMS}/dvrprof", "convert", "a.dvrprof", "-o", "a.json")
        self.assertEqual(self.read("a.json"), expected)
        self.assertEqual(json.loads(gzip.decompress((self.folder / "a.json.gz").read_bytes())),
                         expected)
        with zipfile.ZipFile(self.folder / "a.npz") as arrays:
            self.assertEqual(json.loads(arrays.read("report.json"))["totals"], expected["totals"])

    def check_a_full_disk_while_spilling_keeps_the_counts_so_far(self):
        script = "DVRPROF_MEMORY_BYTES=1 DVRPROF_RING_BYTES=64K ./program limit_files long"
        for capture in CAPTURES:
            self.start("./program", "launch", capture=capture)  # fills the cache, with no limit
            report = self.profile("sh", "-c", script, options="--pixels linear", capture=capture)
            self.assertFalse(report["complete"])
            self.assertTrue(0 < loads(report) < 64 * 2000)
            self.assertEqual(sum(report["pixels"]["requests"]), 32 * loads(report))
            self.assertRegex(
                self.done.stderr,
                "(?m)^INCOMPLETE.*\n.*records were lost\n.*cannot write the spill.*TMPDIR")
        good = self.begin_with("launch")
        self.start("sh", "-c", script, status=2)
        self.assertEqual(self.outputs()["frame.json"], good["frame.json"])
        self.assertGreater(loads(self.read("frame.partial.json")), 0)

    def check_a_tool_that_fails_replaces_no_report(self):
        good = self.begin_with("launch")
        (self.folder / "broken").mkdir()
        (self.folder / "broken/nvdisasm").write_text("#!/bin/sh\nexit 1\n")
        (self.folder / "broken/nvdisasm").chmod(0o755)
        self.start("sh", "-c", "PATH=$PWD/broken:$PATH ./program launch", status=2)
        self.assertEqual(self.outputs()["frame.json"], good["frame.json"])
        self.assert_warns(self.read("frame.partial.json"), "nvdisasm")

    def check_an_output_that_was_not_saved_is_an_error(self):
        for capture in CAPTURES:
            report = self.profile("./program", "launch", options="--save-trace /dev/full",
                                  capture=capture, status=2)
            self.assertEqual((loads(report), report["complete"]), (19, True))
            self.assertIn("dvrprof: the trace was not saved: cannot write", self.done.stderr)
        said = self.run_command(f"{PROGRAMS}/dvrprof", "run", "-o", "/dev/full", "--", "./program",
                                "launch", status=2).stderr
        self.assertRegex(said, "(?s)Time: .*dvrprof: cannot write \"/dev/full\"")

    def check_a_program_with_hooks_keeps_its_own_outputs(self):
        under_run = [f"{PROGRAMS}/dvrprof", "run", "--capture", "emulator", "-o", "run.json", "--"]
        program = ["env", "DVRPROF_TRACE=frame.dvrtrace", f"{PROGRAMS}/first"]
        (self.folder / "frame.json").unlink(missing_ok=True)
        self.assertRegex(self.call(*under_run, *program), "^INCOMPLETE.*\n.*the hooks were off")
        self.assertFalse(self.read("frame.json")["complete"])
        self.launch(*program)
        good = self.outputs()
        self.call(*under_run, *program)
        self.assertEqual(self.outputs(), good)
        self.assertEqual({loads(self.read(name)) for name in ("frame.json", "run.json")}, {2048})

    def check_programs_that_launch_nothing(self):
        self.assertIn("launched no kernel", self.start("true", status=2).stderr)
        self.assertIn("cannot run ./absent", self.start("./absent", status=2).stderr)


main()
