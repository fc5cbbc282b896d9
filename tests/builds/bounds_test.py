"""The assertions of scripts/gpu-check can fail."""
import pathlib
import subprocess
import tempfile
import unittest

BOUNDS = pathlib.Path(__file__).resolve().parents[2] / "scripts/bounds.sh"
# A gather on an H100, beside a model whose L2 fetches too little.
TABLE = """\
                     hardware     dvrprof    difference
load requests         524,288     524,288          0.0%
load sectors       16,777,088  16,777,088          0.0%
L1 hit rate              0.1%        0.1%    0.0 points
L2 read sectors    16,744,217  16,763,403         +0.1%
L2 hit rate             24.2%       14.1%  -10.1 points
DRAM read sectors  22,566,400  13,499,578        -40.2%
"""


def failures(*call):
    script = 'source "$0"; note() { :; }; failures=0; "$@"; echo $failures'
    return int(subprocess.check_output(["bash", "-c", script, BOUNDS, *call]))


class Bounds(unittest.TestCase):

    def test_values(self):
        for value, failed in {"1": 0, "+2.0": 0, "2.1": 1, "-3": 1, "10": 1, "": 1, "-": 1}.items():
            self.assertEqual(failures("expect_within", "x", value, "-2", "2"), failed, value)

    def test_ratios(self):
        cases = {("289829", "289829"): 0, ("289830", "289829"): 1, ("", "5"): 1, ("5", "-"): 1,
                 ("0", "0"): 1}
        for pair, failed in cases.items():
            self.assertEqual(failures("expect_ratio", "x", *pair, "1", "1"), failed, pair)

    def test_counters(self):
        right = TABLE.replace("-10.1", "+0.2").replace("-40.2", "-3.0")
        for table, failed in {right: 0, TABLE: 2, "": 5}.items():
            with tempfile.NamedTemporaryFile("w") as file:
                print(table, file=file, flush=True)
                self.assertEqual(failures("expect_counters", "x", file.name), failed)

    def test_live(self):
        rows = ("timed frames a second,{}\nframe rate over that alone,{}\n"
                "seconds for a full profile,{}")
        for figures, failed in ((10, 0.96, 0.5), 0), ((8, 0.9, 1.2), 3):
            with tempfile.NamedTemporaryFile("w") as file:
                print(rows.format(*figures), file=file, flush=True)
                self.assertEqual(failures("expect_live", file.name), failed)

    def test_measured(self):
        line = '"measured":{"seconds":0.002,"spread_seconds":1e-05,"unmapped_seconds":0.0001,"x":0}'
        for text, own, failed in (line, "1.9", 0), (line, "2", 1), ('"measured":null', "2", 1):
            with tempfile.NamedTemporaryFile("w") as file:
                print(text, file=file, flush=True)
                self.assertEqual(failures("expect_measured", file.name, own), failed)

    def test_speed(self):
        good = {"bare frame": 2, "recorded frame": 8, "probed bare frame": 5, "report": 80,
                "1080p report": 300, "cold run": 1500, "warm run": 1000}

        def failed(times, gpu="NVIDIA H100 80GB HBM3"):
            with tempfile.NamedTemporaryFile("w") as file:
                for stage, ms in times.items():
                    print(f"{stage},1,{3 * ms}\n{stage},2,{ms}", file=file, flush=True)
                return failures("expect_speed", file.name, gpu)

        self.assertEqual(failed(good), 0)
        for stage in good.keys() - {"bare frame"}:
            self.assertEqual(failed({**good, stage: 1.01 * good[stage]}), 1, stage)
        self.assertEqual(failed({}), 6)
        self.assertEqual(failed({**good, "report": 900, "recorded frame": 9}, "Tesla T4"), 1)


unittest.main()
