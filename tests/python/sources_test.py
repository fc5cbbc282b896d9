"""Figures stand only beside the text that was profiled. The arguments are those of workshop.py."""
import json
import os
import shutil
import time

import workshop
from workshop import CXX, INCLUDE, JSON, LIBRARIES, NVCC, PROGRAMS

KERNEL = """__global__ void march(const float* volume, float* out) {
  PIXEL;
  float sum = 0;

  // A comment.
  for (int i = 0; i < 8; ++i)
    sum += LOAD(volume[i * 32 +  // the row
                       threadIdx.x]);
  out[threadIdx.x] = sum;  // the end
}
"""
MAIN = """int main() {
  float* volume;
  cudaMalloc(&volume, 4096);
  cudaMemset(volume, 0, 4096);
  %s
  cudaFree(volume);
}
"""


class Sources:
    """What holds for both ways in. The kernel is in src/march.cu."""

    def setUp(self):
        super().setUp()
        (self.folder / "src").mkdir()
        self.source = self.folder / "src/march.cu"
        self.source.write_text(self.TEXT)
        self.build()

    def dvrprof(self, *arguments):
        return self.call(f"{PROGRAMS}/dvrprof", *arguments)

    def report(self):
        return json.loads((self.folder / "frame.json").read_text())

    def edit(self, text):
        time.sleep(0.02)  # file times have ticks of some milliseconds
        self.source.write_text(text)

    def assert_shown(self, *options, report="frame.json"):
        text = self.dvrprof("annotate", report, *options)
        self.assertRegex(text, r"\d%.*(sum \+=|threadIdx.x]\))")
        self.dvrprof("view", report, "--sources", *options, "-o", "page.html")
        self.assertIn("// A comment.", (self.folder / "page.html").read_text())

    def assert_withheld(self, *options, report="frame.json", reason="source has changed"):
        text = self.dvrprof("annotate", report, "--whole", *options)
        self.dvrprof("view", report, "--sources", *options, "-o", "page.html")
        for output in text, (self.folder / "page.html").read_text():
            self.assertIn(reason, output)
            self.assertNotIn("// A comment.", output)
        self.assertRegex(text, r"\d%")

    def check_after_the_run(self):
        self.profile()
        first = self.report()
        self.assertRegex(first["sources"][self.path()], "^[0-9a-f]{8}$")
        self.assertNotIn("A comment", json.dumps(first))
        self.profile()
        for key in "sources", "trace_digest":
            self.assertEqual(self.report()[key], first[key])
        self.assert_shown()
        self.edit(self.TEXT)
        self.assert_shown()
        self.source.write_bytes(b"\xef\xbb\xbf" + self.TEXT.replace("\n", "\r\n").encode())
        self.assert_shown()

        self.dvrprof("simulate", "frame.trace", "-o", "again.json")
        self.dvrprof("merge", "frame.json", "again.json", "-o", "sum.json")
        for text in "// 1\n// 2\n// 3\n" + self.TEXT, self.TEXT.replace("i < 8", "i < 9"):
            self.edit(text)
            for report in "frame.json", "again.json", "sum.json":
                self.assert_withheld(report=report)

        for folder, text in ("old", self.TEXT), ("other", self.TEXT.replace("= 0;", "= 1;")):
            (self.folder / folder).mkdir()
            (self.folder / folder / "march.cu").write_text(text)
        self.assert_withheld("-I", "other")
        self.assert_shown("-I", "other", "-I", "old")
        self.edit(self.TEXT)
        self.assertIn("sum = 0", self.dvrprof("annotate", "frame.json", "--whole", "-I", "other"))

    def check_with_no_digest(self):
        report = self.report()
        del report["sources"]
        (self.folder / "old.json").write_text(json.dumps(report))
        self.assert_shown(report="old.json")
        self.assertIn("only its lines were checked", self.dvrprof("annotate", "old.json"))
        for text in "// 1\n// 2\n// 3\n" + self.TEXT, "int another_file;\n// A comment.\n":
            self.edit(text)
            self.assert_withheld(report="old.json")

    def check_before_the_run(self):
        edited = self.TEXT.replace("i < 8", "i < 9")
        self.edit(edited)
        self.profile()
        self.assert_withheld(reason="changed after the program was built")
        # As when an older version is moved into its place.
        os.utime(self.source, (0, 0))
        self.profile()
        self.assert_withheld(reason="changed after the program was built")
        # A copy of the program is newer than the edit, but its lines do not fit.
        self.edit("// 1\n// 2\n// 3\n" + self.TEXT)
        time.sleep(0.02)
        shutil.copy(self.folder / "program", self.folder / "copy")
        os.replace(self.folder / "copy", self.folder / "program")
        self.profile()
        self.assert_withheld()

    def test_edits(self):
        """One test, since each would need a build."""
        kept = self.folder / "kept"
        self.check_after_the_run()
        self.check_with_no_digest()
        # Linking again would give the program this time.
        self.edit(self.TEXT)
        time.sleep(0.02)
        os.utime(self.folder / "program")
        self.profile()
        self.assert_shown()
        shutil.copy(self.folder / "frame.json", kept)
        self.check_before_the_run()
        self.edit(self.TEXT)
        self.assert_shown(report=kept)


class Hooks(Sources, workshop.Workshop):
    TEXT = ("#include <dvrprof/dvrprof.hpp>\n" +
            KERNEL.replace("PIXEL", "DVRPROF_PIXEL(threadIdx.x)").replace("LOAD", "DVRPROF_LOAD") +
            MAIN % """dvrprof::Options options;
  options.trace_path = "frame.trace";
  dvrprof::begin_frame(32, 1, options);
  dvrprof::launch(march, 1, 32, volume, volume + 512);
  dvrprof::report().write_json("frame.json");""")

    def path(self):
        return "src/march.cu"

    def build(self):
        self.call(CXX, "-std=c++17", f"-I{INCLUDE}", f"-I{INCLUDE}/dvrprof/cpu/compat", *JSON,
                  "-DDVRPROF_EXTERN", "-xc++", "src/march.cu", "-xnone",
                  f"{LIBRARIES}/libdvrprof_compiled_cpu.a", "-pthread", "-ldl",
                  *os.environ.get("DVRPROF_LINK_OPTIONS", "").split(), "-o", "program")

    def profile(self):
        self.call("./program")

    def check_with_no_digest(self):
        super().check_with_no_digest()
        self.edit(self.TEXT.replace("volume[i * 32", "volume[i * 64"))
        self.assert_withheld(report="old.json")


class Run(Sources, workshop.Workshop):
    TEXT = ("#include <cstdio>\n" + KERNEL.replace("PIXEL", "").replace("LOAD", "") +
            MAIN % "march<<<1, 32>>>(volume, volume + 512);\n  return cudaDeviceSynchronize();")

    def path(self):
        return str(self.source.resolve())

    def build(self):
        self.call("env", f"DVRPROF_NVCC={NVCC}", f"{PROGRAMS}/dvrprof-nvcc", "-arch=sm_90",
                  "src/march.cu", "-o", "program")

    def profile(self):
        self.dvrprof("run", "-o", "frame.json", "--save-trace", "frame.trace", "--", "./program")


workshop.main()
