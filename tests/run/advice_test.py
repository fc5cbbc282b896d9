"""Each planted fault ranks first, and its fix gains what was predicted."""
import json

from profiler import Profiler
from workshop import PROGRAMS, main

# Small, so that small frames fill it.
GPU = {"compute_capability": "9.0", "sms": 4, "l2_bytes": 1310720}
RULES = {"struct": "coalescing", "columns": "coalescing"}


class Planted(Profiler):

    def cost(self, *arguments):
        gpu = {**GPU, "compute_capability": "8.6"} if arguments[0] == "fp64" else GPU
        (self.folder / "gpu.json").write_text(json.dumps(gpu))
        return self.profile("./program", *arguments, options="--gpu gpu.json")["cost"]

    def test_faults(self):
        self.build("faults", "-std=c++17")
        for name in ("struct columns split element tile registers blocks local banks tail atomics "
                     "fp64 divergence").split():
            with self.subTest(name):
                before, after = self.cost(name), self.cost(name, "fixed")
                gain = 1 - after["seconds"] / before["seconds"]
                found = [(one["rule"], round(one["share"], 3)) for one in before["findings"]]
                print(f"{name}: the fix gains {gain:.3f}; predicted: {found}")
                self.assertEqual(found[0][0], RULES.get(name, name))
                self.assertAlmostEqual(found[0][1], gain, delta=0.1)
                if name not in ("registers", "atomics", "tail"):  # these fixes go part of the way
                    self.assertNotIn(found[0][0], [one["rule"] for one in after["findings"]])

        with self.subTest("empty"):
            seconds, changes = [], []
            for fix in ([], ["fixed"]):
                options = "--gpu gpu.json --image out:grey32f"
                report = self.profile("./program", "empty", *fix, options=options)
                seconds.append(report["cost"]["seconds"])
                summary = self.run_command(f"{PROGRAMS}/dvrprof", "summary", "frame.json").stdout
                changes.append(summary.splitlines()[2])
            self.assertIn("pixels that stay empty", changes[0])
            self.assertNotIn("pixels that stay empty", changes[1])
            predicted, gain = int(changes[0].split()[-1][:-1]) / 100, 1 - seconds[1] / seconds[0]
            print(f"empty: the fix gains {gain:.3f}; predicted: {predicted}")
            self.assertAlmostEqual(predicted, gain, delta=0.1)

        with self.subTest("clean"):
            self.assertEqual(self.cost("clean")["limit"], "dram")
            self.assertIn("Change: nothing worth changing\n", self.done.stderr)


main()
