"""What hooks cost in the code that ptxas makes. The arguments are those of workshop.py."""
import json
import os
import pathlib
import re
import shutil

from workshop import INCLUDE, JSON, LIBRARIES, NVCC, PROGRAMS, ROOT, Workshop, main

LIGHT = ROOT / "tests/compiler/light_kernels.cu"
COMPILE = [NVCC, "-std=c++17", f"-I{INCLUDE}", f"-I{ROOT}/libs", f"-I{ROOT}/examples", *JSON]
PTXAS = pathlib.Path(NVCC).with_name("ptxas")
YIELDING = LIGHT.with_name("yielding_kernels.cu")
OWN_YIELDS = ["^atomics$", "^calls$", "take_ticket"]
# For Turing with -rdc, ptxas makes every vote and shuffle yield. None of these moves a cursor.
VOTES = ["^__cuda_sm70_", "lanes_matching", "count_votes",
         "(spread_room|survey_lanes|record|open_cursor)_slowly"]
# The architectures for which the PTX of each virtual one is assembled.
TARGETS = {75: (75, 90), 80: (80, 90, 120)}
# The instructions at which a warp may go on with another of its branches, and a label.
SWITCHES = r"\b(YIELD|CALL|RET|BRA|BRX|JMP|EXIT|BSYNC|BREAK|WARPSYNC|BAR|NANOSLEEP)\b|\n\.L"


def limit(bare):
    """The most registers that a kernel may have with hooks."""
    return max(bare + 20, 44)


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
        self.assertTrue(10 < each <= 60, each)

    def test_instructions_of_a_request(self):
        def instructions(*options):
            stats = self.emulate(f"{PROGRAMS}/olbvh_raymarcher", "--detail", "0.3",
                                 "--size", "24x24", "--out", ".", *options, options=["--stats"])
            return int(re.search(r": +1 +(\d+) .*march<", stats)[1])

        added = instructions() - instructions("--no-profile")
        report = json.loads((self.folder / "report.json").read_text())
        each = added / report["totals"]["requests"]
        print("instructions a request:", each)
        self.assertTrue(10 < each <= 50, each)


class Examples(CodeWorkshop):
    # The program, its file of kernels, and a pattern for each name in bare_registers.hpp.
    KERNELS = [
        ("olbvh_raymarcher", "olbvh_raymarcher/bare_kernels.cu", {"march": "5marchILb0"}),
        ("texture_raycaster", "texture_raycaster/texture_raycaster.cu",
         {"cast_rays": "9cast_rays"}),
        ("wavefront", "wavefront/wavefront.cu",
         {"cast_shadows": "12cast_shadows", "generate": "8generate", "advance": "7advance"}),
        ("raycast", "raycast/caster.cu",
         {"plain_cast": "run_plainly", "scheduled_cast": "11serve_queue",
          "split_cast": "11split_seeds"}),
        ("ipsvi", "ipsvi/sweeper.cu",
         {"sweep_line": "10sweep_line", "sweep_front": "11serve_queue",
          "split_line": "11split_seeds"}),
        ("pbvr", "pbvr/projector.cu", {"plain_scatter": "run_plainly",
                                       "scheduled_scatter": "11serve_queue",
                                       "split_scatter": "_long_items",
                                       "resolve_subpixels": "17resolve_subpixels"}),
    ]
    # In place of limit(): the marcher's target, and the kernels whose loops are dense with hooks.
    LIMITS = {"march": 64 + 12, "cast_rays": 56, "advance": 56, "sweep_line": 78, "sweep_front": 64,
              "split_line": 78, "split_scatter": 90}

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
                    self.assertLessEqual(hooked, self.LIMITS.get(name, limit(bare)))
        self.assertEqual(stated, {})


class Yields(CodeWorkshop):
    """A warp that switches branches between its cursor's load and store loses entries."""

    def check_cursors(self, cubin, least, may_yield):
        """The code must move a cursor in at least so many places. Only the functions that match a
        pattern of `may_yield` may have a YIELD, and never between a load and its store."""
        parts = re.split(r"\.type\s+(\S+),@function", self.call(self.need("nvdisasm"), cubin))
        places = 0
        for name, code in zip(parts[1::2], parts[2::2]):
            own_name = re.sub(r"^\$[^$]+\$", "", name)
            if not any(re.search(pattern, own_name) for pattern in may_yield):
                self.assertNotIn("YIELD", code, name)
            # Only the cursor is loaded and stored with evict_last.
            pairs = re.findall(r"LDG\.E\.EL\.64(.*?)STG\.E\.EL\b", code, re.DOTALL)
            self.assertEqual(len(pairs), code.count("LDG.E.EL."), name)
            self.assertEqual(len(pairs), code.count("STG.E.EL"), name)
            for between in pairs:
                self.assertNotRegex(between, SWITCHES, name)
            places += len(pairs)
        self.assertGreaterEqual(places, least)

    def check_ptx(self, ptx, architectures, options, least, may_yield=()):
        for architecture in architectures:
            with self.subTest(f"sm_{architecture} {options}"):
                self.call(PTXAS, f"-arch=sm_{architecture}", *options, ptx, "-o", "a.cubin")
                votes = VOTES if architecture == 75 and "-c" in options else []
                self.check_cursors("a.cubin", least, [*may_yield, *votes])

    def check_hooks(self, source, *options, targets=TARGETS, **expected):
        flags = {"-rdc=true": ["-c"], "-G": ["-g", "--dont-merge-basicblocks"]}
        for virtual, real in targets.items():
            self.call(*COMPILE, f"-arch=compute_{virtual}", "-ptx", *options, source, "-o", "a.ptx")
            assembly = [flag for name in options for flag in flags[name]]
            self.check_ptx("a.ptx", real, assembly, **expected)

    def test_hooks_never_yield(self):
        self.check_hooks(LIGHT, least=15)
        self.check_hooks(ROOT / "examples/olbvh_raymarcher/hooked_kernels.cu", least=60,
                         targets={75: [75], 90: [90]})
        # With -G, what the kernels themselves call is in functions too.
        self.check_hooks(LIGHT, "-G", least=15, may_yield=["AtomicAdd", "ldcg"], targets={90: [90]})

    def test_hooks_in_kernels_that_yield(self):
        for options in [], ["-rdc=true"]:
            self.check_hooks(YIELDING, *options, least=13, may_yield=OWN_YIELDS)

    def probed_units(self, gpu, *options):
        """The PTX that `dvrprof run` gives ptxas for a GPU."""
        tools = self.folder / "tools"
        shutil.rmtree(tools, ignore_errors=True)
        tools.mkdir()
        (tools / "ptxas").write_text(f"""#!/bin/sh
            for word; do grep -qs 'call.*dvrprof_probe_\\|func dvrprof_probe_' -- "$word" &&
              cat "$word" >"{tools}/$$.ptx"; done
            exec '{PTXAS}' "$@"\n""")
        (tools / "ptxas").chmod(0o755)
        self.call(f"{PROGRAMS}/dvrprof-nvcc", *COMPILE[1:], "-arch=sm_75", "-DDVRPROF_DISABLE",
                  *options, YIELDING, "-o", "program")
        self.call("env", f"XDG_CACHE_HOME={tools}", f"PATH={tools}:{os.environ['PATH']}",
                  f"{PROGRAMS}/dvrprof", "run", "--capture", "instrumented", "--gpu", gpu,
                  "--", "./program")
        return {unit.read_text(): unit for unit in tools.glob("*.ptx")}.values()

    def test_probes_in_kernels_that_yield(self):
        os.environ["DVRPROF_NVCC"] = NVCC
        for gpu, real in ("t4", [75]), ("a100", [80, 90, 120]):
            units = self.probed_units(gpu)
            self.assertGreaterEqual(len(units), 3)
            for unit in units:
                self.check_ptx(unit, real, [], least=3, may_yield=OWN_YIELDS)
            recorders = [unit for unit in self.probed_units(gpu, "-rdc=true")
                         if ".visible .func dvrprof_probe_entry0" in unit.read_text()]
            self.check_ptx(recorders[0], real, ["-c"], least=3)


main()
