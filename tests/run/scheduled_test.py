"""The model sees blocks that wait for each other, and advises splitting only where it gains."""
import os
import pathlib
import shutil
import subprocess
import sys

from profiler import Profiler
from workshop import INCLUDE, PROGRAMS, ROOT, main


class Scheduled(Profiler):

    def cost(self, *arguments, options=""):
        report = self.profile("./program", *arguments, options=f"--launches all {options}")
        return report["cost"]

    def test_waits_and_long_threads(self):
        self.build("scheduled", "-std=c++17", f"-I{INCLUDE}", "-DDVRPROF_DISABLE")

        with self.subTest("a chain of blocks takes as long as its links together"):
            alone = self.cost("relay", "8")
            overhead = alone["units"]["launch"]
            for distance, links in ((4, 2), (2, 4), (1, 8)):
                cost = self.cost("relay", str(distance), options="--save-trace frame.dvrtrace")
                self.assertAlmostEqual((cost["seconds"] - overhead) / (alone["seconds"] - overhead),
                                       links, delta=0.05 * links)
                self.assertFalse({"blocks", "grid", "tail", "tile", "long_threads"}
                                 & {finding["rule"] for finding in cost["findings"]})

        with self.subTest("a trace keeps the waits"):
            self.call(f"{PROGRAMS}/dvrprof", "simulate", "frame.dvrtrace", "-o", "replayed.json")
            self.assertEqual(self.read("replayed.json")["cost"]["seconds"], cost["seconds"])

        with self.subTest("1,024 blocks queue at a line, and longer if they also poll it"):
            together, apart = ((self.cost("crowd", word)["seconds"] - overhead) * 1.98e9 / 32768
                               for word in ("1", "32"))
            # Cycles for each ticket. Waits are scaled with the latencies that the replay finds.
            self.assertAlmostEqual(together / (2 * 4.5), 1, delta=0.25)
            self.assertAlmostEqual(apart / 1.32, 1, delta=0.25)

        with self.subTest("splitting gains what was predicted"):
            before, after = self.cost("plain", "2000"), self.cost("split", "2000")
            first = before["findings"][0]
            self.assertEqual(first["rule"], "long_threads")
            self.assertAlmostEqual(first["share"], 1 - after["seconds"] / before["seconds"],
                                   delta=0.1)
            self.assertNotIn("long_threads", [finding["rule"] for finding in after["findings"]])

        with self.subTest("threads that are only somewhat longer get no such advice"):
            rules = [finding["rule"] for finding in self.cost("plain", "20")["findings"]]
            self.assertNotIn("long_threads", rules)

        with self.subTest("with a fence, a loop waits for atomics whose results it does not use"):
            if shutil.which("nvdisasm"):  # sass.run says if it is absent
                plain, fenced = (self.cost(name, "1000")["seconds"] * 1.98e9 / 1000
                                 for name in ("scatter", "fenced"))
                self.assertLess(plain, 120)  # cycles an iteration
                self.assertGreater(fenced - plain, 250)


class Measured(Profiler):

    def test_within_a_quarter_of_an_h100(self):
        self.need("nvdisasm")
        data = pathlib.Path(os.environ.get("DVRPROF_TEST_DATA", "")) / "data"
        if not (data / "volumes/bonsai.nrrd").exists():
            self.skipTest("DVRPROF_TEST_DATA has no Bonsai and blunt fin")
        self.call("cmake", "--build", f"{PROGRAMS}/..", "--target", "raycast_bare", "pbvr_bare",
                  "ipsvi_bare")
        done = subprocess.run([sys.executable, ROOT / "benchmarks/schedule_times.py", PROGRAMS,
                               data, "--check", "--only=raycast", "--only=pbvr",
                               "--only=ipsvi/128"])
        self.assertEqual(done.returncode, 0)


main()
