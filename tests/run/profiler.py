"""What the tests of `dvrprof run` share. Their arguments are those of workshop.py."""
import json
import os
import pathlib

from workshop import NVCC, PROGRAMS, Workshop

HERE = pathlib.Path(__file__).resolve().parent
CAPTURES = ("emulator", "instrumented")
OF_CACHES = {
    "gpu", "l1_hits", "l2_hits", "dram_sectors", "l1_misses", "l1_hits_by_ways", "evicted_by",
    "l2_bytes", "dram_bytes", "local_memory", "cost", "idle", "unmapped_counts", "trace_digest"
}
# Python, Mesa and NVIDIA's compilers do not free their own objects at exit, nor does the C library
# those of a main thread that has called pthread_exit.
MAY_LEAK = ["env", "ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0"]
os.environ["DVRPROF_NVCC"] = NVCC


def named(parts, name):
    [part] = [part for part in parts if part["name"] == name]
    return part


def counts(totals):
    return totals["requests"], totals["active_lanes"], totals["sectors"]


def differences(first, second, skipped=(), path=""):
    if isinstance(first, dict) and isinstance(second, dict) and first.keys() == second.keys():
        for key in first.keys() - skipped:
            yield from differences(first[key], second[key], skipped, f"{path}/{key}")
    elif isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        for index, pair in enumerate(zip(first, second)):
            yield from differences(*pair, skipped, f"{path}/{index}")
    elif first != second:
        yield f"{path}: {first!s:.80} and {second!s:.80}"


class Profiler(Workshop):
    maxDiff = None

    def build(self, names, *options, output="program", arch="-arch=sm_90"):
        sources = [HERE / f"{name}.cu" for name in names.split()]
        self.call(f"{PROGRAMS}/dvrprof-nvcc", *arch.split(), *sources, *options, "-o", output)

    def start(self, *program, options="", capture="emulator", status=0):
        return self.run_command(f"{PROGRAMS}/dvrprof",
                                "run",
                                "--capture",
                                capture,
                                "-o",
                                "frame.json",
                                *options.split(),
                                "--",
                                *program,
                                status=status)

    def profile(self, *program, **keywords):
        """Returns the report. self.done is the finished process."""
        (self.folder / "frame.json").unlink(missing_ok=True)
        self.done = self.start(*program, **keywords)
        return self.read("frame.json")

    def has_gpu(self):
        """Whether `dvrprof run` finds one. It asks the driver, and ignores any other launcher."""
        where = self.call("env", "DVRPROF_CUDA_LAUNCHER=", f"{PROGRAMS}/run-cuda", "--where")
        return where == "gpu"

    def read(self, name):
        return json.loads((self.folder / name).read_text())

    def profile_both(self, *program, options="", rejoins=True):
        """Neither capture changes what the program prints, and their reports are the same.

        Returns the GPU's report if there is one, and else the emulator's.
        `rejoins` is false for a program whose lanes ptxas leaves apart. Only the emulator's
        own capture then groups them as the machine code does.
        """
        printed = self.run_command(f"{PROGRAMS}/dvrprof", "emulate", "--", *program).stdout
        reports = []
        for capture in CAPTURES:
            reports.append(self.profile(*program, options=options, capture=capture))
            self.assertEqual(self.done.stdout, printed)
            self.assertEqual(reports[-1].pop("backend"), capture)
            self.assertTrue(reports[-1]["complete"], reports[-1]["warnings"])
            del reports[-1]["simulator"], reports[-1]["recording"]
        on_gpu = self.has_gpu()
        if not rejoins:
            self.assertEqual(*(report["totals"]["active_lanes"] for report in reports))
            return reports[1 if on_gpu else 0]
        # Hits depend on addresses. A GPU has others, and probes move what is on the stack.
        same_hits = not on_gpu and reports[0]["local_memory"] is None
        self.assertEqual(list(differences(*reports, () if same_hits else OF_CACHES))[:10], [])
        return reports[1 if on_gpu else 0]

    def assert_warns(self, report, text):
        self.assertIn(text, "\n".join(report["warnings"]))
