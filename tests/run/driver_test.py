"""Programs that use the driver's API, NVRTC or Numba, in the emulator."""
import contextlib
import importlib.util
import os
import pathlib
import re
import shutil
import sys
import unittest.mock

from profiler import CAPTURES, HERE, MAY_LEAK, Profiler, counts, named
from workshop import CXX, NVCC, PROGRAMS, main

KERNELS = HERE / "driver_kernels.cu"
WARPS = 64 * 32 // 32


def marked_line(path):
    return 1 + ["@load" in line for line in path.read_text().splitlines()].index(True)


def is_sanitized():
    return "SANITIZE:STRING=OFF" not in (pathlib.Path(PROGRAMS) / "../CMakeCache.txt").read_text()


@contextlib.contextmanager
def hooks_of_the_driver():
    """The instrumented capture then stands in front of the driver, as it does on a GPU."""
    with unittest.mock.patch.dict(os.environ, DVRPROF_TEST_DRIVER_HOOKS="1"):
        yield


class Driver(Profiler):

    def check_hooks_of_the_driver(self):
        with hooks_of_the_driver():
            for how, path in (("file", "code.ptx"), ("file", "code.cubin"), ("link", "code.ptx"),
                              ("library", "code.fatbin"), ("nvrtc_cubin", KERNELS)):
                with self.subTest("hooks", how=how, path=path):
                    self.profile_both("./host", how, path)
            with self.subTest("an image that is replaced whole"):
                report = self.profile("env", "CUDA_MODULE_LOADING=EAGER", "./host", "library",
                                      "code.fatbin", capture="instrumented")
                self.assertEqual((report["totals"]["requests"], self.done.stdout),
                                 (4 * WARPS, "13312 6144\n"))
            kernels = {"graph": "march", "other_kernel": "march_job", "nodes": "march"}
            for how, kernel in kernels.items():
                with self.subTest("a graph that is edited", how=how):
                    report = self.profile_both("./host", how, "code.ptx")
                    self.assertEqual((report["totals"]["requests"], self.done.stdout),
                                     (4 * WARPS, "13312 6144\n"))
                    self.assertEqual([part["name"] for part in report["passes"]], [kernel])
            with self.subTest("the memory of graphs is freed"):
                self.profile("./host", "many_graphs", "code.ptx", capture="instrumented",
                             options="--frame 3")
            with self.subTest("a plug-in that alone has loaded the driver"):
                self.build_host("-shared", "-fPIC", "-Dmain=render", "-o", "plugin.so")
                script = ("import ctypes; words = (ctypes.c_char_p * 3)(b'', b'file', b'code.ptx');"
                          "ctypes.CDLL('./plugin.so')._Z6renderiPPc(3, words)")
                report = self.profile(*MAY_LEAK, sys.executable, "-c", script,
                                      capture="instrumented")
                self.assertEqual(report["totals"]["requests"], 4 * WARPS)

    def test_the_library_for_a_gpu_needs_no_runtime_of_the_program(self):
        library = f"{PROGRAMS}/../lib/dvrprof/run/libdvrprof-run-gpu.so"
        needed = self.call("readelf", "--dynamic", library)
        self.assertNotIn("libcudart", needed)
        if "libasan" not in needed:  # the sanitizers bring libstdc++ with them
            self.assertNotIn("libstdc++", needed)
            self.assertEqual(self.call("env", f"LD_PRELOAD={library}", sys.executable, "-c",
                                       "import ctypes; print(ctypes.CDLL(None).abs(-3))"), "3")
        exported = self.call("nm", "--dynamic", "--defined-only", library)
        self.assertEqual(re.findall(r" (?:_*cuda|_Z)\w+", exported), [])

    def test_the_recorded_calls_of_other_hosts(self):
        toolkit = self.toolkit()
        if not (toolkit / "lib64/libnvJitLink.so").exists():
            self.skipTest("the toolkit has no nvJitLink")
        self.call(NVCC, "-shared", "-Xcompiler=-fPIC", "-cudart=none", "-g", "-lineinfo",
                  "-arch=sm_90", "-Xlinker=-Bsymbolic", KERNELS, HERE / "no_runtime.cpp", "-o",
                  "own.so")
        for name in "libtorch_cuda.so", "libtorch_cuda_linalg.so":
            shutil.copy(self.folder / "own.so", self.folder / name)
        self.call(NVCC, "-cubin", "-arch=sm_90", "-lineinfo", KERNELS, "-o", "code.cubin")
        self.call(CXX, "-std=c++17", HERE / "replayed_host.cpp", f"-I{toolkit}/include",
                  f"-Wl,-rpath,{toolkit}/lib64,--disable-new-dtags", "-o", "host")
        codes = {"static": ["./own.so"], "static_graph": ["./own.so"], "cupy": [KERNELS, KERNELS],
                 "numba": [KERNELS], "triton": ["code.cubin"],
                 "torch": ["./libtorch_cuda.so", "./own.so", "./libtorch_cuda_linalg.so"]}
        for line in (HERE / "../fixtures/h100/calls.txt").read_text().splitlines():
            host, *calls = line.split()
            with self.subTest(host), hooks_of_the_driver():
                report = self.profile(*MAY_LEAK, "./host", *codes.pop(host), "--", *calls,
                                      capture="instrumented")
                self.assertEqual(self.done.stdout, "8192\n")  # each pixel is half of 4 x 2
                self.assertEqual((report["complete"], report["warnings"]), (True, []))
                self.assertEqual((report["width"], report["height"], len(report["image"])),
                                 (64, 32, 2048))
                [site] = [site for site in report["sites"] if site["totals"]["requests"] != 0]
                self.assertEqual((site["file"], site["line"], site["totals"]["requests"]),
                                 (str(KERNELS), marked_line(KERNELS), 4 * WARPS))
                if host in ("static", "static_graph", "torch"):
                    named(report["allocations"], "job.volume")
                self.assertEqual("PyTorch" in str(report["assumptions"]), host == "torch")
        self.assertEqual(codes, {})

    def test_the_launches_of_optix_are_not_left_out_silently(self):
        self.call(CXX, "-DLIBRARY", "-shared", "-fPIC", HERE / "optix_host.cpp", "-o",
                  "libnvoptix.so.1")
        self.call(CXX, HERE / "optix_host.cpp", "-o", "host")
        cases = (87, 39, True), (118, 49, True), (118, -1, False), (1, -1, True)
        for abi, index, is_noted in cases:
            with self.subTest(abi=abi, index=index), hooks_of_the_driver():
                done = self.start(*MAY_LEAK, "./host", str(abi), str(index), capture="instrumented",
                                  status=2)
                self.assertEqual(done.stdout, "" if index < 0 else "30\n")
                self.assertEqual("OptiX are not recorded" in done.stderr, is_noted, done.stderr)

    def toolkit(self):
        said = self.run_command(NVCC, "--dryrun", "-E", "-x", "cu", "/dev/null").stderr
        return pathlib.Path(re.search(r"TOP=(.*)", said)[1]).resolve()

    def build_host(self, *options):
        toolkit = self.toolkit()
        if not (toolkit / "lib64/libnvrtc.so").exists():
            self.skipTest("the toolkit has no NVRTC")
        self.call(CXX, HERE / "driver_host.cpp", f"-I{toolkit}/include", f"-L{toolkit}/lib64",
                  f"-L{toolkit}/lib64/stubs", f"-Wl,-rpath,{toolkit}/lib64", "-lcuda", "-lnvrtc",
                  *options)

    def test_ways_to_load(self):
        self.build_host("-o", "host")
        for kind in "ptx", "cubin", "fatbin":
            self.call(NVCC, f"-{kind}", "-arch=sm_90", "-lineinfo", KERNELS, "-o", f"code.{kind}")
        for how, path in (("file", "code.ptx"), ("file", "code.cubin"), ("library", "code.fatbin"),
                          ("link", "code.ptx"), ("nvrtc_ptx", KERNELS), ("nvrtc_cubin", KERNELS)):
            with self.subTest(how, path=path):
                # Each pixel is half of 1 + 6 x 2.
                self.assertEqual(self.emulate("./host", how, path), "13312 6144\n")
                report = self.profile("./host", how, path)
                self.assertEqual(self.done.stdout, "13312 6144\n")
                self.assertTrue(report["complete"], report["warnings"])
                self.assertEqual((report["width"], report["height"]), (64, 32))
                self.assertEqual(report["totals"]["requests"], 4 * WARPS)
                self.assertEqual(report["textures"]["totals"]["requests"], WARPS)
                self.assertEqual(set(report["image"]), {0xffffff})
                [site] = [site for site in report["sites"] if site["totals"]["requests"] != 0]
                self.assertEqual((site["file"], site["line"]), (str(KERNELS), marked_line(KERNELS)))
                self.assertEqual(named(report["allocations"], "volume")["bytes"], 2048)

        self.check_hooks_of_the_driver()

        self.call(NVCC, "-cubin", "-arch=sm_90", KERNELS, "-o", "bare.cubin")
        (self.folder / "text").write_text("Hello\n")
        for path, said in {"bare.cubin": "(?s)no PTX; compile it with -lineinfo.*NO_BINARY_FOR_GPU",
                           "text": "(?s)is not loaded.*INVALID_PTX",
                           "absent": "FILE_NOT_FOUND"}.items():
            with self.subTest(path):
                done = self.run_command(f"{PROGRAMS}/dvrprof", "emulate", "--", "./host", "file",
                                        path, status=1)
                self.assertRegex(done.stderr + done.stdout, said)


class Numba(Profiler):

    def test_frames_and_names(self):
        python = pathlib.Path(PROGRAMS).parent / "numba/bin/python"
        if not python.exists():
            self.skipTest("scripts/test has not installed Numba, for which it needs micromamba")
        script = HERE / "hosts/numba_host.py"
        # The sanitizers load libstdc++ before Python can, and Numba needs conda's, which is later.
        environment = [*MAY_LEAK, "sh", "-c",
                       f'LD_PRELOAD="$LD_PRELOAD:{pathlib.Path(python).parents[1]}/lib/'
                       'libstdc++.so.6" exec "$@"', "sh"] * is_sanitized()
        for capture in CAPTURES:
            with hooks_of_the_driver():
                report = self.profile(*environment, python, script, capture=capture)
            self.assertEqual(self.done.stdout, "1536.0\n")
            self.assertTrue(report["complete"], report["warnings"])
            self.assertEqual([part["name"] for part in report["passes"]], ["march"])
            self.assertEqual((report["width"], report["height"]), (64, 32))
            self.assertEqual(set(report["image"]), {0x808080})
            # The table is a temporary, and takes the name of the kernel's parameter.
            self.assertEqual(
                {part["name"]: part["totals"]["requests"] for part in report["allocations"]},
                {"density": 4 * WARPS, "table": 4 * WARPS, "picture": 0})
            self.assertIn(f"numba_host.py:{marked_line(script)}", self.done.stderr)


class Viewer(Profiler):

    def test_frames_that_opengl_shows(self):
        if not os.path.exists("/usr/include/GL/glut.h") or self.has_gpu():
            self.skipTest("it needs freeglut, and the emulator, which alone works with Xvfb")
        window = *MAY_LEAK, self.need("xvfb-run"), "--auto-servernum", "./program"
        self.build("viewer", "-lglut", "-lGL")
        for kind in "buffer", "texture":
            with self.subTest(kind):
                report = self.profile(*window, kind)
                self.assertEqual(self.done.stdout, "20 24 50 0\n")
                self.assertIn("frame 2 is launch 2 ", self.done.stderr)
                self.assertEqual(report["pixels"]["requests"], [2] * 2048)
                self.assertEqual(report["image"], [4 * x << 16 | 8 * y << 8 | 20
                                                   for y in range(32) for x in range(64)])


class Hosts(Profiler):
    """The Python packages that run only on NVIDIA's own driver."""

    def check(self, module):
        if not self.has_gpu() or importlib.util.find_spec(module) is None:
            self.skipTest(f"it needs a GPU, and {module}")
        report = self.profile(sys.executable, HERE / f"hosts/{module}_host.py",
                              capture="instrumented", options="--kernel march")
        self.assertEqual(self.done.stdout.split()[-1], "64.0")
        self.assertEqual((report["complete"], report["warnings"]), (True, []))
        self.assertEqual((report["width"], report["height"]), (128, 128))
        self.assertEqual(named(report["allocations"], "table")["totals"]["requests"], 512 * 64)

    def test_cupy(self):
        self.check("cupy")

    def test_triton(self):
        self.check("triton")

    def test_torch(self):
        self.check("torch")


class Hardware(Profiler):

    def test_what_nvcc_builds_by_default(self):
        """The static runtime on a GPU gives the counts that the shared one does in the emulator."""
        if not self.has_gpu():
            self.skipTest("there is no GPU")
        for name, cases in (("images", ["flipped", "strided", "surface"]),
                            ("frames", ["constant 4", "wavefront 4", "graph 4"])):
            self.build(name, "-std=c++17", arch="-arch=native")
            self.call(NVCC, "-std=c++17", "-arch=native", HERE / f"{name}.cu", "-o", "static")
            for case in cases:
                with self.subTest(case):
                    real = self.profile("./static", *case.split(), capture="instrumented")
                    emulated = self.profile("./program", *case.split())
                    self.assertTrue(real["complete"], real["warnings"])
                    self.assertEqual(counts(real["totals"]), counts(emulated["totals"]))
                    self.assertTrue(real["image"] == emulated["image"])


main()
