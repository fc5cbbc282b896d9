"""`dvrprof run` assembles only the kernels that it records, and the program does not notice."""
import os
import pathlib
import re
import shutil
import subprocess
import tempfile
import unittest.mock

from profiler import CAPTURES, HERE, Profiler
from workshop import INCLUDE, JSON, NVCC, PROGRAMS, main

KERNELS = "accumulate", "spacious", "optional", "hooked", "turn"


class Watched(Profiler):
    """ptxas notes the kernels that it is given, and waits while there is a file `hold`."""

    def setUp(self):
        super().setUp()
        path = f"{os.environ['PATH']}:{os.path.dirname(NVCC)}"
        self.tools, self.cache = self.folder / "tools", self.folder / "cache"
        self.tools.mkdir()
        (self.tools / "ptxas").write_text(f"""#!/bin/sh
            [ "$1" = --version ] || grep -ao '[.]entry [^(]*' "$2" >>assembled
            while [ -e hold ]; do sleep 0.1; done
            exec '{shutil.which("ptxas", path=path)}' "$@"\n""")
        (self.tools / "ptxas").chmod(0o755)
        patch = unittest.mock.patch.dict(os.environ, XDG_CACHE_HOME=str(self.cache))
        patch.start()
        self.addCleanup(patch.stop)
        self.watching = "env", f"PATH={self.tools}:{path}"

    def build_twins(self, *options, **keywords):
        self.build("twins", f"-I{INCLUDE}", *JSON, "-std=c++17", "-ldl", *options, **keywords)


class Lazy(Watched):
    """Each cache begins with dvrprof's own kernels, whose registers the emulator asks ptxas for."""

    @classmethod
    def setUpClass(cls):
        cls.first_cache = pathlib.Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.first_cache)

    def setUp(self):
        super().setUp()
        if not any(self.first_cache.iterdir()):
            self.build("architectures")
            self.start("./program", capture="instrumented")
            shutil.copytree(self.cache, self.first_cache, dirs_exist_ok=True)
        self.reset_cache()

    def reset_cache(self):
        shutil.rmtree(self.cache, ignore_errors=True)
        shutil.copytree(self.first_cache, self.cache)

    def assembled(self, *program, **keywords):
        """The kernels that a first run assembles, by their short names if known."""
        self.reset_cache()
        log = self.folder / "assembled"
        log.write_text("")
        self.report = self.profile(*self.watching, *program, **keywords)
        return {next((name for name in KERNELS if name in line), line)
                for line in log.read_text().splitlines()}

    def check_picks(self, *program):
        """Recorded and unrecorded launches take turns with the same variables."""
        for options, loads in ("", 14), ("--launches 2-4", 6), ("--kernel spacious", 2):
            report = self.profile_both(*program, options=options)
            self.assertEqual(report["totals"]["requests"], loads, options)

    def test_variables_and_attributes(self):
        self.build_twins()
        self.check_picks("./program")
        self.assertEqual(self.profile_both("./program", "capture")["totals"]["requests"], 3)
        names = {part["name"] for part in self.profile_both("./program")["allocations"]}
        self.assertLessEqual({"table", "total", "visits"}, names)
        # In the emulator, the instrumented capture also finds the registers of its own kernels.
        for capture in CAPTURES:
            for options, kernels in (("", {"accumulate", "spacious"}),
                                     ("--launches 2", {"accumulate"})):
                found = self.assembled("./program", capture=capture, options=options)
                self.assertEqual(found & {*KERNELS}, kernels, capture)
        self.assertIn("optional", self.assembled("env", "CUDA_MODULE_LOADING=EAGER",
                                                 "./program", capture="instrumented"))

        # The occupancy is that of the kernel without its hook, and such a grid can be launched.
        for capture in CAPTURES:
            self.profile("./program", "fill", capture=capture, options="--launches 1")
            self.assertEqual(self.done.stdout, "16 0\n16 0\n")

    def test_linked_units(self):
        self.build_twins("-rdc=true", HERE / "calls_other.cu")
        self.check_picks("./program")
        for capture in CAPTURES:
            found = self.assembled("./program", capture=capture, options="--kernel spacious")
            self.assertFalse([name for name in found if "crowded" in name])
            self.assertIn("spacious", found)

    def test_variables_that_the_host_cannot_find(self):
        for macro in "STATIC_LOCAL", "SELF_POINTING":
            self.build_twins(f"-D{macro}")
            self.profile_both("./program", options="--launches 2-4")

    def test_a_library_that_comes_and_goes(self):
        self.build_twins()
        for options in [], ["-DSTATIC_LOCAL"]:
            self.build_twins("-shared", "-Xcompiler=-fPIC", *options, output="librender.so")
            report = self.profile_both("./program", "./librender.so", options="--kernel spacious")
            self.assertEqual(report["totals"]["requests"], 4)

    def test_the_first_example_does_not_assemble_the_simulator(self):
        # From an empty cache, since a cached kernel of the simulator would not be seen.
        self.first_cache = self.folder / "empty"
        self.first_cache.mkdir()
        self.assertEqual(self.assembled(f"{PROGRAMS}/first"), {"turn"})
        self.assertEqual(self.report["totals"]["requests"], 2048)
        self.start(f"{PROGRAMS}/first", capture="instrumented")
        self.assertLess(sum(entry.stat().st_size for entry in self.cache.rglob("*")), 1 << 20)


class Progress(Watched):

    def test_a_long_wait_is_explained(self):
        """ptxas is held until the line comes, however long that takes."""
        self.build("architectures")
        (self.folder / "hold").touch()
        with subprocess.Popen([f"{PROGRAMS}/dvrprof", "run", "--capture", "emulator", "--",
                               *self.watching, "./program"], cwd=self.folder, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
            try:
                line = next(line for line in run.stderr if "emulating" not in line)
            finally:
                (self.folder / "hold").unlink()
            rest = run.stderr.read()
            self.assertEqual((run.stdout.read(), run.wait()), ("90\n", 0))
        self.assertRegex(line, r"^dvrprof: assembling \w+ \(\d+ s\)\n$")
        self.assertIsNone(re.search("[\r\033]", rest))
        self.assertRegex(rest, "(?s)Time: .*wrote frame.dvrprof\n$")

    def test_the_summary_does_not_wait_for_the_maps(self):
        """The report goes to a pipe, which nobody reads until the summary has come."""
        self.build("architectures")
        os.mkfifo(self.folder / "pipe.json")
        with subprocess.Popen([f"{PROGRAMS}/dvrprof", "run", "--capture", "emulator", "-o",
                               "pipe.json", "--", "./program"], cwd=self.folder, text=True,
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as run:
            said = ""
            while "dvrprof: writing pipe.json (" not in said and run.poll() is None:
                said += run.stderr.readline()
            self.assertIn("Time: ", said)
            self.assertEqual(self.read("pipe.json")["totals"]["requests"], 90)


main()
