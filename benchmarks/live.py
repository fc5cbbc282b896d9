#!/usr/bin/env python3
"""Measures `dvrprof run --live` on the ray marcher, while it reads the frames as a browser would.

It prints rows of a name and a figure, for scripts/gpu-check. They mean something only on a GPU.
"""
import argparse
import json
import pathlib
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from typing import Any, Callable


class Site:
    def __init__(self, url: str) -> None:
        self.address, self.query = url.split("/?")
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(self, path: str, method: str = "GET") -> Any:
        request = urllib.request.Request(f"{self.address}{path}?{self.query}", method=method)
        with self.opener.open(request) as response:
            return json.load(response)

    def follow(self, is_done: Callable[[Any], object]) -> Any:
        """Fetches each new frame until the status meets the condition, and returns that status."""
        shown = 0
        while not is_done(status := self.ask("/status")):
            if status["failure"]:
                sys.exit(status["failure"])
            if status["latest"] != shown:
                shown = status["latest"]
                self.ask("/frames/latest")
            time.sleep(0.005)
        return status

    def next_frame(self) -> tuple[int, float]:
        """Waits for a frame, and returns its number and when it came."""
        last = self.ask("/status")["latest"]
        return self.follow(lambda status: status["latest"] > last)["latest"], time.monotonic()


def frames_a_second(marcher: list[str], frames: int) -> float:
    """Of the program alone. A run of one frame has the same set-up, and is subtracted."""
    seconds = []
    for repeat in 1, 1, frames + 1:  # the first run warms up
        start = time.monotonic()
        subprocess.run([*marcher, "--repeat", str(repeat)], check=True, stdout=subprocess.DEVNULL)
        seconds.append(time.monotonic() - start)
    return frames / (seconds[2] - seconds[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=5, help="how long to follow the frames")
    parser.add_argument("programs", type=pathlib.Path, help="the build's bin/")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="those of the ray marcher")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        marcher = [str(arguments.programs / "olbvh_raymarcher"), *arguments.options,
                   "--no-profile", "--out", folder]
        with subprocess.Popen(
                [arguments.programs / "dvrprof", "run", "--capture", "instrumented", "--kernel",
                 "march", "-o", f"{folder}/frame.dvrprof", "--live", "--", *marcher, "--repeat",
                 "1000000"], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as run:
            try:
                assert run.stderr
                line = run.stderr.readline()
                site = Site((re.search(r"http://\S+", line) or sys.exit(line))[0])
                site.follow(lambda status: len(status["times"]) >= 3)
                first, start = site.next_frame()
                status = site.follow(lambda _: time.monotonic() > start + arguments.seconds)
                timed = 1 + sum(frame > first for frame, _ in status["times"])
                last, end = site.next_frame()
                site.ask(f"/save/{last}", "POST")
                site.follow(lambda status: status["saved"])
                saving = time.monotonic() - end
            finally:
                run.terminate()
                run.communicate()
        alone = frames_a_second([str(arguments.programs / "run-cuda"), *marcher], last - first)
    print(f"timed frames a second,{timed / (end - start):.1f}")
    print(f"frame rate over that alone,{(last - first) / (end - start) / alone:.3f}")
    print(f"seconds for a full profile,{saving:.3f}")


if __name__ == "__main__":
    main()
