#!/usr/bin/env python3
"""Models each schedule's time with `dvrprof run`, beside what an H100 measured.

It prints the table of docs/scheduler.md. It needs the targets raycast_bare, pbvr_bare and
ipsvi_bare, and nvdisasm. It always uses the emulator, since only that sees a kernel's waits.
"""
import argparse
import json
import pathlib
import subprocess
import sys
import tempfile
from typing import NamedTuple


class Frame(NamedTuple):
    program: str
    file: str
    side: int
    # The schedules, each with its milliseconds on an H100 80GB HBM3, or None if it has not run.
    measured: dict[str, float | None]


BONSAI, BLUNT_FIN = "volumes/bonsai.nrrd", "meshes/bluntfin_tets.vtu"
FRAMES = [
    Frame("raycast", BONSAI, 512, {"plain": 0.72, "rcvg": 0.80, "a-rcvg": 1.58, "split": None}),
    Frame("pbvr", BLUNT_FIN, 512, {"plain": 12.3, "rcvg": 16.9, "a-rcvg": 24.5, "split": None}),
    Frame("ipsvi", BONSAI, 128, {"plain": 35.6, "front": 3.79, "split": None}),
    Frame("ipsvi", BONSAI, 512, {"plain": 121, "front": 37.9, "split": None}),
    Frame("ipsvi", BONSAI, 1024, {"plain": None, "split": None}),
]
MOST_ERROR = 0.25


def modelled_ms(programs: pathlib.Path, data: pathlib.Path, frame: Frame, schedule: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        report = pathlib.Path(folder) / "report.json"
        done = subprocess.run(
            [programs / "dvrprof", "run", "--capture", "emulator", "--gpu", "h100", "--launches",
             "all", "--pixels", "none", "-o", report, "--", programs / f"{frame.program}_bare",
             data / frame.file, "--size", f"{frame.side}x{frame.side}", "--schedule", schedule,
             "--no-profile", "--out", folder], capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(done.stderr)
        return 1000 * float(json.loads(report.read_text())["cost"]["seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=pathlib.Path, help="the build's bin/")
    parser.add_argument("data", type=pathlib.Path, help=f"holds {BONSAI} and {BLUNT_FIN}")
    parser.add_argument("--only", action="append", metavar="PROGRAM[/SIDE[/SCHEDULE]]")
    parser.add_argument("--check", action="store_true", help="fail if a time is off by over 25%%")
    arguments = parser.parse_args()
    print("| Frame | Schedule | Measured, ms | Modelled, ms | Error | Modelled speed-up |")
    errors = []
    for frame in FRAMES:
        plain = None
        for schedule, measured in frame.measured.items():
            name = f"{frame.program}/{frame.side}/{schedule}/"
            if arguments.only and not any(name.startswith(f"{part}/") for part in arguments.only):
                continue
            modelled = modelled_ms(arguments.programs, arguments.data, frame, schedule)
            plain = modelled if schedule == "plain" else plain
            if measured:
                errors.append(modelled / measured - 1)
            print(f"| `{frame.program}`, {frame.side}×{frame.side}", schedule, measured or "",
                  f"{modelled:.3g}", f"{errors[-1]:+.0%}" if measured else "",
                  f"{plain / modelled:.1f} |" if plain else "|", sep=" | ", flush=True)
    if arguments.check and (not errors or any(abs(error) > MOST_ERROR for error in errors)):
        sys.exit(f"a modelled time is off by over {MOST_ERROR:.0%}, or none was compared")


if __name__ == "__main__":
    main()
