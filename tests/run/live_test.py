"""`dvrprof run --live`. In the emulator the clocks follow the CPU's, so no test is of a time."""
import contextlib
import gzip
import http.client
import itertools
import json
import os
import pathlib
import re
import signal
import socket
import struct
import subprocess
import time

from profiler import HERE, Profiler, named
from workshop import PROGRAMS, SKIPPED, main

ROWS = 16
AS_ON_A_GPU = {"capture": "instrumented", "DVRPROF_TEST_CLOCKS": "1"}


def unpack_term(packed):
    """Yields each listed pixel with its count: see tools/views/viewer/page_maps.hpp."""
    data, arrays = gzip.decompress(packed), []
    for _ in range(4):
        width, length = struct.unpack_from("<BI", data)
        planes, data = data[5:5 + width * length], data[5 + width * length:]
        numbers = [int.from_bytes(planes[i::length], "little") for i in range(length)]
        if len(arrays) == 2:
            numbers = [total % 256**width for total in itertools.accumulate(numbers)]
        arrays.append(numbers)
    steps, counts = ([value for value, repeats in zip(values, itertools.cycle(all_repeats))
                      for _ in range(repeats)] for values, all_repeats in (arrays[:2], arrays[2:]))
    return zip(itertools.accumulate(steps), counts)


class Session:
    """A running command, with the program of live.cu."""

    def __init__(self, process):
        self.process = process
        self.url = re.search(r"http://\S+", process.stderr.readline())[0]
        self.port, self.query = re.fullmatch(r"http://127.0.0.1:(\d+)/(\?.+)", self.url).groups()
        self.pixels = 0

    def request(self, target, method="GET", **headers):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, target, headers=headers)
            response = connection.getresponse()
            return response.status, response.read()

    def get(self, path, method="GET"):
        status, body = self.request(path + self.query, method)
        assert status == 200, (path, status, body)
        return body

    def json(self, path, method="GET"):
        return json.loads(self.get(path, method))

    def draw(self, frames, camera, width=64):
        """Returns the number of the last frame. Each launch must have taken effect once."""
        print(frames, camera, width, file=self.process.stdin, flush=True)
        number, pixels, error = self.process.stdout.readline().split()
        self.pixels += frames * width * ROWS
        assert (int(pixels), error) == (self.pixels, "cudaSuccess"), (pixels, self.pixels, error)
        return int(number)

    def wait_for(self, condition, meanwhile=lambda: time.sleep(0.005)):
        deadline = time.monotonic() + 60
        while not condition(status := self.json("/status")):
            assert time.monotonic() < deadline and not status["remark"], status
            meanwhile()
        return status

    def page(self, frame):
        """The frame's report in the page, and a function that gives the values of a map."""
        page = self.json(f"/frames/{frame}")
        [report] = page["reports"]

        def values(number):
            counts = [0] * (report["width"] * report["height"])
            for term in page["sums"][number]:
                for after, count in unpack_term(self.get(f"/frames/{page['live']}/{term}")):
                    counts[after - 1] += count
            return counts

        return report, values

    def resident_kib(self):
        """Of the command and its children."""
        own = self.process.pid
        children = pathlib.Path(f"/proc/{own}/task/{own}/children").read_text().split()
        return sum(int(re.search(r"RssAnon:\s*(\d+)",
                                 pathlib.Path(f"/proc/{pid}/status").read_text())[1])
                   for pid in [own, *children])

    def end(self):
        _, said = self.process.communicate()
        return self.process.returncode, said


def image(camera, width=64):
    return [x << 16 | camera for x in range(width)] * ROWS


def loads(camera, width=64):
    return [64 if camera <= x < camera + 8 else 1 for x in range(width)] * ROWS


class Live(Profiler):

    @contextlib.contextmanager
    def session(self, how, port=(), capture="emulator", **variables):
        command = [f"{PROGRAMS}/dvrprof", "run", "--capture", capture, "-o", "frame.json", "--gpu",
                   "t4", "--live", *port, "--", "./program", how]
        with subprocess.Popen(command, cwd=self.folder, text=True, stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                              env={**os.environ, "DVRPROF_RING_BYTES": "4M",
                                   **variables}) as process:
            try:
                yield Session(process)
            finally:
                process.terminate()

    def test_all(self):
        """They share one build."""
        self.build("live", "-std=c++17", arch="-arch=sm_75")
        for name in dir(self):
            if name.startswith("check_"):
                for old in self.folder.glob("frame*"):
                    old.unlink()
                with self.subTest(name):
                    getattr(self, name)()

    def check_each_frame_is_profiled_in_turn(self):
        """A frame that is not read back is known to be over only when the next begins."""
        for how, lag in (("read_back", 0), ("swapped", 0), ("new_buffers", 0), ("redrawn", 1),
                         ("graph", 1)):
            with self.subTest(how), self.session(how) as live:
                live.draw(1, 0)
                for camera, width in (8, 64), (24, 64), (40, 96):
                    last = live.draw(2, camera, width) - lag
                    status = live.wait_for(lambda status: status["latest"] == last)
                    report, values = live.page("latest")
                    self.assertEqual((report["missing"], report["warnings"]), ("", []))
                    self.assertEqual(values(report["image"]), image(camera, width))
                    volume = named(report["allocations"], "volume")
                    self.assertEqual(values(volume["pixels"]["sectors"]), loads(camera, width))
                self.assertEqual([frame for frame, _ in status["times"]], list(range(2, last + 1)))
                self.assertFalse(status["is_measured"])
                self.assertEqual(live.end()[0], 0)
                self.assertIn("frame 7 is launch 7 ", str(self.read("frame.json")["assumptions"]))

    def check_a_saved_frame_is_that_of_a_plain_run(self):
        (self.folder / "frame.3.json").write_text("mine")
        with self.session("read_back") as live:
            for camera in 8, 16:
                last = live.draw(3, camera)
                live.wait_for(lambda status: status["latest"] == last)
                status = live.json(f"/save/{last}", "POST")
            live.draw(20, 0)
            self.assertEqual([saved["name"] for saved in status["saved"]],
                             ["frame.3-2.json", "frame.6.json"])
            self.assertEqual([report["caption"] for report in live.json("/frames/3,6")["reports"]],
                             ["frame 3", "frame 6"])
            self.assertRegex(live.end()[1], "(?s)wrote frame.6.json.*Time: .*wrote frame.json")
        self.assertEqual((self.folder / "frame.3.json").read_text(), "mine")
        saved = self.read("frame.6.json")
        plain = self.profile("sh", "-c", "echo 3 8 64 3 16 64 | ./program read_back",
                             options="--frame 6 --gpu t4")
        for key in "totals", "textures", "pixels", "image", "allocations", "cost":
            self.assertTrue(saved[key] == plain[key], key)

    def check_frames_are_timed_and_profiled_on_request(self):
        for how in "swapped", "graph":
            with self.subTest(how), self.session(how, **AS_ON_A_GPU) as live:
                def draw_until(condition, camera, width=64):
                    return live.wait_for(condition, lambda: live.draw(1, camera, width))

                first = live.draw(3, 8)
                status = draw_until(lambda status: status["latest"] > first, 24)
                self.assertTrue(status["is_measured"])
                report, values = live.page("latest")
                self.assertEqual((report["cost"], report["missing"]), (None, ""))
                self.assertEqual(values(report["image"]), image(24))
                [times] = [values(number) for key, number in report["pixels"].items()
                           if key.endswith("time:")]
                self.assertAlmostEqual(sum(times) / 1e12 / report["measured"]["seconds"], 1, 3)
                self.assertNotIn(0, times)

                self.assertTrue(live.json(f"/save/{status['latest']}", "POST")["is_saving"])
                status = draw_until(lambda status: not status["is_saving"], 24)
                saved = self.read(status["saved"][0]["name"])
                self.assertEqual((saved["complete"], saved["pixels"]["requests"], saved["image"]),
                                 (True, loads(24), image(24)))
                self.assertEqual(saved["textures"]["totals"]["requests"], 32)
                self.assertGreater(saved["measured"]["seconds"], 0)

                draw_until(lambda _: live.page("latest")[0]["width"] == 96, 40, 96)
                self.assertEqual(live.end()[0], 0)

    def check_only_the_user_is_served_and_never_a_file(self):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = str(taken.getsockname()[1])
            said = self.start("./program", "graph", options=f"--live {port}", status=2).stderr
            self.assertIn(f"cannot listen on port {port}", said)
        with self.session("read_back", [port]) as live, self.session("read_back") as other:
            self.assertEqual(live.port, port)
            self.assertRegex(live.query, "^[?]token=[0-9a-f]{32}$")
            self.assertNotEqual(live.query, other.query)
            listening = re.findall(rf"(\w+):{int(port):04X} \S+ 0A ",
                                   pathlib.Path("/proc/net/tcp").read_text())
            self.assertEqual(listening, ["0100007F"])
            self.assertIn(b"Waiting", live.get("/"))
            live.draw(2, 8)
            live.wait_for(lambda status: status["latest"] == 2)
            self.assertNotIn(str(HERE).encode(), live.get("/"))
            for path, method in itertools.product(["/", "/status", "/frames/2/0", "/save/2"],
                                                  ["GET", "POST"]):
                for query in "", other.query, live.query[:-1], live.query + "0":
                    self.assertEqual(live.request(path + query, method)[0], 403)
                for host in f"example.org:{port}", "127.0.0.1.example.org", "":
                    self.assertEqual(live.request(path + live.query, method, Host=host)[0], 403)
            self.assertEqual(live.request("/" + live.query, Host=f"localhost:{port}")[0], 200)
            for path in ("/program", f"/{self.folder}/program", "/../program", "/frames/../program",
                         "/frames/9",
                         "/frames/2/9999", "/frames/2,2,2", "/frames/", "/save/2"):
                self.assertEqual(live.request(path + live.query)[0], 404, path)
            self.assertEqual(live.json("/status")["saved"], [])

    def check_memory_stays_flat_beside_a_browser_that_hangs(self):
        # Unless told not to, ASan keeps freed memory for a while, and each call stack for ever.
        options = os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0:malloc_context_size=0"
        with self.session("new_buffers", ASAN_OPTIONS=options) as live, \
                contextlib.ExitStack() as stack:
            live.draw(2, 8, 16)
            live.wait_for(lambda status: status["latest"] == 2)
            request = f"GET /{live.query} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
            for sent in b"", request[:20], request * 100:  # none of them ever reads
                connection = socket.create_connection(("127.0.0.1", live.port))
                stack.enter_context(connection).sendall(sent)
            resident = []
            for _ in range(20):
                live.draw(50, 8, 16)
                live.page("latest")
                resident.append(live.resident_kib())
            status = live.wait_for(lambda status: status["latest"] == 1002)
            self.assertEqual(len(status["times"]), 300)
            self.assertLess(min(resident[-4:]) - max(resident[2:6]), 2048, resident)

    def check_ctrl_c_leaves_the_last_frame(self):
        with self.session("read_back") as live:
            live.draw(3, 8)
            print(10**6, 8, 64, file=live.process.stdin, flush=True)
            live.wait_for(lambda status: status["latest"] > 5)
            live.process.send_signal(signal.SIGINT)
            self.assertEqual(live.end()[0], 128 + signal.SIGINT)
        report = self.read("frame.json")
        self.assertEqual((report["complete"], report["pixels"]["requests"]), (True, loads(8)))

    def check_a_program_with_one_frame_gets_its_report(self):
        with self.session("read_back") as live:
            live.draw(1, 8)
            self.assertEqual(live.end()[0], 0)
        self.assertEqual(self.read("frame.json")["pixels"]["requests"], loads(8))


class Browser(Profiler):

    def test_the_page(self):
        self.build("live", "-std=c++17", arch="-arch=sm_75")
        done = subprocess.run([self.need("node"), HERE / "../viewer/live.js", PROGRAMS],
                              cwd=self.folder)
        if done.returncode == SKIPPED:
            self.skipTest("there is no browser")
        self.assertEqual(done.returncode, 0)


main()
