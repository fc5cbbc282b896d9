"""What hooks cost in the code that ptxas makes. The arguments are those of workshop.py."""
import pathlib
import re

from workshop import INCLUDE, JSON, LIBRARIES, NVCC, PROGRAMS, ROOT, Workshop, main

LIGHT = ROOT / "tests/compiler/light_kernels.cu"
COMPILE = [NVCC, "-std=c++17", f"-I{INCLUDE}", f"-I{ROOT}/libs", f"-I{ROOT}/examples", *JSON]
PTXAS = pathlib.Path(NVCC).with_name("ptxas")


def limit(bare):
    return max(bare + 30, 48)


class CodeWorkshop(Workshop):
    def registers(self, *command):
        """By kernel."""
        usage = self.run_command(*command).stderr
        found = re.findall(r"entry function '(\w+)'.*?Used (\d+) registers", usage, re.DOTALL)
        self.assertTrue(found, usage)
        return {kernel: int(count) for kernel, count in found}


class Hooks(CodeWorkshop):
    def test_registers(self):
        command = [*COMPILE, "-arch=sm_90", "-cubin", "--resource-usage", LIGHT]
        hooked = self.registers(*command)
        bare = self.registers(*command, "-DDVRPROF_DISABLE")
        self.assertEqual(len(bare), 4)
        for kernel, count in bare.items():
            print(kernel, count, hooked[kernel])
            self.assertLessEqual(hooked[kernel], limit(count), kernel)

    def test_launch_bounds_link_with_rdc(self):
        self.call(*COMPILE, "-arch=sm_90", "-dc", "-DTEST_BOUNDS", LIGHT, "-o", "light.o")
        usage = self.run_command(NVCC, "-arch=sm_90", "-dlink", "--resource-usage", "light.o")
        counts = [int(count) for count in re.findall(r"used (\d+) registers", usage.stderr)]
        self.assertGreaterEqual(len(counts), 4)
        self.assertLessEqual(max(counts), 64)

    def test_instructions_of_a_fetch(self):
        def instructions(*arguments):
            stats = self.emulate("./fetches", *arguments, options=["--stats"])
            return int(re.search(r": +1 +(\d+) .*fetch_along_rays", stats)[1])

        self.call(*COMPILE, "-DDVRPROF_EXTERN", "-cudart", "shared", LIGHT.with_name("fetches.cu"),
                  f"{LIBRARIES}/libdvrprof_compiled.a", "-o", "fetches")
        each = (instructions("frame") - instructions()) / 1000
        print("instructions a fetch:", each)
        self.assertTrue(10 < each < 300, each)


class Examples(CodeWorkshop):
    # The program, its file of kernels, and a pattern for each name in bare_registers.hpp.
    KERNELS = [
        ("olbvh_raymarcher", "olbvh_raymarcher/bare_kernels.cu", {"march": "5marchILb0"}),
        ("texture_raycaster", "texture_raycaster/texture_raycaster.cu",
         {"cast_rays": "9cast_rays"}),
        ("wavefront", "wavefront/wavefront.cu",
         {"cast_shadows": "12cast_shadows", "generate": "8generate", "advance": "7advance"}),
        ("raycast", "raycast/caster.cu",
         {"plain_cast": "run_plainly", "scheduled_cast": "11serve_queue"}),
        ("ipsvi", "ipsvi/sweeper.cu",
         {"sweep_line": "10sweep_line", "sweep_front": "11serve_queue"}),
        ("pbvr", "pbvr/projector.cu", {"plain_scatter": "run_plainly",
                                       "scheduled_scatter": "11serve_queue",
                                       "resolve_subpixels": "17resolve_subpixels"}),
    ]
    # It keeps a ray and the corners of a cell live across its hooks.
    OVER_THE_LIMIT = {"advance": 66}

    def assemble(self, ptx, pattern):
        """The registers of each kernel in the PTX whose name has the pattern."""
        names = re.findall(rf"\.entry (\w*{pattern}\w*)", ptx)
        (self.folder / "unit.ptx").write_text(ptx)
        ptxas = [PTXAS, "-arch=sm_90", "--fmad=false", "-v", "unit.ptx"]
        return [self.registers(*ptxas, "-e", name)[name] for name in names]

    def test_registers(self):
        if "release 13.0" not in self.call(NVCC, "--version"):
            self.skipTest("the examples' counts of registers are those of CUDA 13.0")
        header = (ROOT / "examples/common/bare_registers.hpp").read_text()
        stated = {name: int(count) for name, count in re.findall(r"(\w+) = (\d+)", header)}
        for program, source, kernels in self.KERNELS:
            self.call(*COMPILE, "-arch=compute_75", "-ptx", "-fmad=false", "-DDVRPROF_DISABLE",
                      ROOT / "examples" / source, "-o", "bare.ptx")
            bare_ptx = (self.folder / "bare.ptx").read_text()
            binary = pathlib.Path(PROGRAMS, program).read_bytes()
            hooked_units = [unit.decode() for unit in re.findall(rb"\.version \d[^\0]*", binary)
                            if b"unit_ring" in unit]
            for name, pattern in kernels.items():
                with self.subTest(name):
                    bare = stated.pop(name)
                    self.assertEqual(max(self.assemble(bare_ptx, pattern)), bare)
                    hooked = max(n for unit in hooked_units for n in self.assemble(unit, pattern))
                    print(name, bare, hooked)
                    self.assertLessEqual(hooked, self.OVER_THE_LIMIT.get(name, limit(bare)))
        self.assertEqual(stated, {})


class Yields(CodeWorkshop):
    def test_hooks_never_yield(self):
        nvdisasm = self.need("nvdisasm")
        probes = ["-rdc=true", f"-I{ROOT}", ROOT / "capture/instrument/probes.cu"]
        builds = [(architecture, [LIGHT]) for architecture in (75, 86, 90, 120)]
        for architecture, source in builds + [(90, ["-G", LIGHT]), (90, probes)]:
            with self.subTest(f"sm_{architecture} {source}"):
                self.call(*COMPILE, f"-arch=sm_{architecture}", "-cubin", *source, "-o", "a.cubin")
                parts = re.split(r"\.type\s+(\S+),@function", self.call(nvdisasm, "a.cubin"))
                functions = dict(zip(parts[1::2], parts[2::2]))
                recorders = [name for name in functions if re.search("6record|_probe_", name)]
                self.assertGreater(len(recorders), 10)
                yielding = [name for name, code in functions.items() if "YIELD" in code]
                # With -G, what the kernels themselves call is in functions too.
                own = re.compile("AtomicAdd|ldcg")
                self.assertEqual([name for name in yielding if not own.search(name)], [])


main()
