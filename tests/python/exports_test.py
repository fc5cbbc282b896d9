"""exports_test.py PROGRAMS: other people's readers take what dvrprof writes."""
import json
import pathlib
import runpy
import subprocess
import sys
import tempfile
import unittest
from unittest import mock

try:
    import jsonschema
    import matplotlib
    import numpy as np
except ImportError as error:
    print(f"SKIPPED: Python has no {error.name}")
    sys.exit(77)

ROOT = pathlib.Path(__file__).parents[2]
PROGRAMS = pathlib.Path(sys.argv.pop())
FIXTURE = ROOT / "tests/fixtures/report-v1.json"
ALL_HOOKS = ROOT / "tests/fixtures/all-hooks-v1.json"
RUN = ROOT / "tests/fixtures/run-v1.json"
LOOPS = ROOT / "tests/fixtures/loops-v1.json"


def run(program, *arguments):
    return subprocess.run([PROGRAMS / program, *arguments], check=True, capture_output=True).stdout


def load(path):
    return json.loads(path.read_bytes())


def objects_in(value):
    if isinstance(value, dict):
        yield value
        value = [part for key, part in value.items() if key not in ("labels", "evicted_by")]
    for part in value if isinstance(value, list) else []:
        yield from objects_in(part)


class Exports(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.out = pathlib.Path(folder.name)
        run("olbvh_raymarcher_cpu", "--detail", "0.3", "--size", "24x16", "--out", self.out)
        self.path = self.out / "report.json"

    def test_the_schema_fits_reports_and_names_every_key(self):
        schema = load(ROOT / "docs/report.schema.json")
        self.assertEqual(json.loads(run("dvrprof", "schema")), schema,
                         "renew it: dvrprof schema > docs/report.schema.json")
        jsonschema.Draft202012Validator.check_schema(schema)
        validator = jsonschema.Draft202012Validator(schema)
        validator.validate(load(self.path))
        run("dvrprof", "convert", ALL_HOOKS, "-o", self.path)
        validator.validate(load(FIXTURE))
        validator.validate(load(RUN))
        report = load(self.path)
        report["loops"] = load(LOOPS)["loops"]
        validator.validate(report)
        for part in {tuple(part): part for part in objects_in(report)}.values():
            for key, value in list(part.items()):
                part[key] = -1
                self.assertFalse(validator.is_valid(report), key)
                part[key] = value

    def test_numpy_reads_textures_and_counters(self):
        run("dvrprof", "convert", ALL_HOOKS, "-o", self.out / "report.npz")
        with np.load(self.out / "report.npz") as arrays:
            self.assertEqual(arrays["textures"].tolist(), ["texture"])
            self.assertEqual(arrays["counters"].tolist(), ["calls"])
            for key in ("counts", "texture_sectors", "branch_divergent"):
                self.assertEqual(arrays[key].tolist(), [[[3] * 32]])
            self.assertEqual(arrays["texture_requests"].tolist(), [[3] * 32])

    def test_numpy_reads_loops(self):
        run("dvrprof", "convert", LOOPS, "-o", self.out / "report.npz")
        loop = load(LOOPS)["loops"][0]
        with np.load(self.out / "report.npz") as arrays:
            self.assertEqual(arrays["loops"].tolist(), ["sample"])
            self.assertEqual(arrays["loop_iterations"].sum(), loop["active_lanes"])

    def test_numpy_reads_instructions_and_local_memory(self):
        run("dvrprof", "convert", RUN, "-o", self.out / "report.npz")
        report = load(RUN)
        with np.load(self.out / "report.npz") as arrays:
            self.assertEqual(arrays["code_instructions"].sum(), report["code"]["active_lanes"])
            self.assertEqual(arrays["local_requests"].tolist(), [[2] * 24 + [3] * 8] * 4)

    def test_numpy_reads_the_same_counts(self):
        run("dvrprof", "convert", self.path, "-o", self.out / "report.npz")
        report = load(self.path)
        with np.load(self.out / "report.npz") as arrays:
            self.assertIsNone(arrays.zip.testzip())
            self.assertEqual(arrays["sectors"].shape, (14, 16, 24))
            for key, counts in report["pixels"].items():
                self.assertEqual(arrays[key].ravel().tolist(), counts)
            for i, allocation in enumerate(report["allocations"]):
                self.assertEqual(arrays["allocations"][i], allocation["name"])
                for key, counts in allocation["pixels"].items():
                    self.assertEqual(arrays[key][i].ravel().tolist(), counts)
            self.assertEqual((arrays["image"] @ [65536, 256, 1]).ravel().tolist(), report["image"])
            self.assertEqual(json.loads(arrays["report.json"])["totals"], report["totals"])

    def test_the_manual_opens_the_compact_form(self):
        run("dvrprof", "convert", self.path, "-o", self.out / "frame.dvrprof")
        code = (ROOT / "docs/report.md").read_text().split("```python")[1].split("```")[0]
        names = {"np": np, "json": json, "path": self.out / "frame.dvrprof"}
        exec(code, names)
        report = load(self.path)
        self.assertEqual(names["cost"].ravel().tolist(), report["pixels"]["cost"])
        for packed, plain in zip(names["report"]["allocations"], report["allocations"]):
            for key, counts in plain["pixels"].items():
                self.assertEqual(names["unpack"](packed["pixels"][key]).tolist(), counts)

    def test_the_matplotlib_example_draws_the_rates(self):
        matplotlib.use("agg")
        with mock.patch("sys.argv", ["", FIXTURE, "vertices", self.out / "l1.png"]):
            names = runpy.run_path(ROOT / "examples/python/hit_rate.py")
        drawn = names["picture"].get_array().tolist()
        self.assertEqual(drawn, [[0.75, 0.5, 0.25], [0, None, None]])
        self.assertEqual((self.out / "l1.png").read_bytes()[1:4], b"PNG")


unittest.main()
