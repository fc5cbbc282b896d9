"""A saved trace gives the report that its frame gave. The arguments are those of workshop.py."""
import json
import os
import struct
import zlib

import workshop
from workshop import CXX, INCLUDE, JSON, LIBRARIES, NVCC, PROGRAMS, ROOT

KERNEL = """
__global__ void copy(const unsigned* in, unsigned* out) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  PIXEL;
  out[i] = LOAD(in[i * 9 % 256]) + i;
}
int main() {
  unsigned *in, *out;
  cudaMalloc(&in, 1024);
  cudaMalloc(&out, 1024);
  cudaMemset(in, 0, 1024);
"""
SIGNATURE_BYTES = 20


class Replays(workshop.Workshop):
    def dvrprof(self, *arguments):
        return self.call(f"{PROGRAMS}/dvrprof", *arguments)

    def read(self, name):
        report = json.loads((self.folder / name).read_text())
        del report["simulator"]
        return report

    def check_replay(self, name):
        """Returns the report in the file `name`, whose trace is in frame.trace."""
        self.maxDiff = 2000
        self.dvrprof("simulate", "frame.trace", "-o", "replay.json", "--save-trace", "again.trace")
        self.assertEqual(self.read("replay.json"), self.read(name))
        self.dvrprof("simulate", "again.trace", "-o", "replay.json")
        self.assertEqual(self.read("replay.json"), self.read(name))
        return self.read(name)

    def check_replay_of_older_trace(self, name):
        """Older releases did not save what the capture could see."""
        rest = (self.folder / "frame.trace").read_bytes()
        older, rest, crc = rest[:SIGNATURE_BYTES], rest[SIGNATURE_BYTES:], 0
        while rest:
            kind, length = struct.unpack("<4sI", rest[:8])
            body, rest = rest[8:8 + length], rest[12 + length:]
            if kind == b"HEAD":
                head = json.loads(body)
                del head["sees_textures"], head["needs_hooks"], head["overflow_records"]
                body = json.dumps(head).encode()
            chunk = struct.pack("<4sI", kind, len(body)) + body
            crc = zlib.crc32(chunk, crc)
            older += chunk + struct.pack("<I", crc)
        (self.folder / "frame.trace").write_bytes(older)
        self.check_replay(name)


class Hooks(Replays):
    def test_with_the_warnings_of_tags_and_the_image(self):
        kernel = KERNEL.replace("PIXEL", "DVRPROF_PIXEL(i % 17, i / 16)")
        (self.folder / "copy.cpp").write_text(
            "#include <dvrprof/dvrprof.hpp>\n" + kernel.replace("LOAD", "DVRPROF_LOAD") + """
  dvrprof::Options options;
  options.trace_path = "frame.trace";
  dvrprof::begin_frame(16, 16, options);
  dvrprof::tag("first", in, 1024);
  dvrprof::untag("first");
  dvrprof::tag("second", in, 1024);
  dvrprof::launch(copy, dim3(4), dim3(64), in, out);
  dvrprof::Report report = dvrprof::report();
  report.set_image(in, 4);
  report.set_image(out, 4);
  report.write_json("frame.json");
  cudaFree(in);
  cudaFree(out);
}""")
        self.call(CXX, "-std=c++17", f"-I{INCLUDE}", f"-I{INCLUDE}/dvrprof/cpu/compat", *JSON,
                  "-DDVRPROF_EXTERN", "copy.cpp", f"{LIBRARIES}/libdvrprof_compiled_cpu.a",
                  "-pthread", "-ldl", *os.environ.get("DVRPROF_LINK_OPTIONS", "").split())
        self.call("./a.out")
        report = self.check_replay("frame.json")
        self.assertRegex("\n".join(report["warnings"]),
                         '"second" took the place of "first".*\nDVRPROF_PIXEL named a pixel')
        self.assertEqual(report["image"], [i << 16 for i in range(256)])
        self.check_replay_of_older_trace("frame.json")

        # `inspect` chooses its GPU as `simulate` does.
        inspect = [f"{PROGRAMS}/dvrprof", "inspect", "frame.trace", "--pixel", "3,0"]
        refusal = self.run_command("env", "DVRPROF_GPU=voodoo", *inspect, status=2)
        self.assertIn("voodoo", refusal.stderr)


class Import(Replays):
    def test_with_what_the_tracer_could_not_see(self):
        self.dvrprof("simulate", ROOT / "tests/fixtures/foreign/accelsim_v6.traceg", "-o",
                     "frame.json", "--save-trace", "frame.trace")
        self.assertIn("texture", self.check_replay("frame.json")["cost"]["unseen"])
        self.check_replay_of_older_trace("frame.json")


class Run(Replays):
    def test_with_the_remarks_on_the_image(self):
        (self.folder / "copy.cu").write_text(KERNEL.replace("PIXEL", "").replace("LOAD", "") + """
  copy<<<4, 64>>>(in, out);
  return cudaDeviceSynchronize();
}""")
        self.call("env", f"DVRPROF_NVCC={NVCC}", f"{PROGRAMS}/dvrprof-nvcc", "-arch=sm_90",
                  "copy.cu")
        for capture, image, key, remark in (
                ("emulator", "out", "assumptions", "the image is rgba8"),
                ("instrumented", "absent", "warnings", 'the image "absent" is left out')):
            with self.subTest(capture):
                self.dvrprof("run", "-o", "frame.json", "--save-trace", "frame.trace", "--size",
                             "16x16", "--capture", capture, "--image", image, "--", "./a.out")
                self.assertIn(remark, "\n".join(self.check_replay("frame.json")[key]))


workshop.main()
