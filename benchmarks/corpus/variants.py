"""Builds the corpus's programs, and profiles their variants under `dvrprof run`."""

from __future__ import annotations

import array
import concurrent.futures
import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

Json = dict[str, Any]

HERE = Path(__file__).resolve().parent


def unpack(packed: Json, data: bytes, pixels: int) -> list[int]:
    """Reads a map of a compact report."""

    def read(kind: str, count: int, offset: int) -> Sequence[int]:
        size = int(kind[2:])
        return array.array("BHIQ"[size.bit_length() - 1], data[offset:offset + size * count])

    def expand(values: list[Any], repeats: list[Any]) -> list[int]:
        pairs = zip(read(*values), itertools.cycle(read(*repeats)))
        return [value for value, times in pairs for _ in range(times)]

    result = [0] * pixels
    ends = itertools.accumulate(expand(*packed["steps"]))
    for end, count in zip(ends, expand(*packed["counts"])):
        result[end - 1] = count
    return result


def warp_sums(cost: list[int], width: int, launch: Json) -> list[int]:
    """A map summed over each warp's threads, in the order of the blocks."""
    (columns, rows), (across, down) = launch["grid"], launch["block"]
    if rows == 1:
        return [sum(cost[i:i + 32]) for i in range(0, columns * across, 32)]
    offsets = [y * width + x for y in range(down) for x in range(across)]
    corners = [y * down * width + x * across for y in range(rows) for x in range(columns)]
    return [
        sum(cost[corner + offset] for offset in offsets[first:first + 32])
        for corner in corners
        for first in range(0, len(offsets), 32)
    ]


def summarise(report: Json) -> Json:
    """What is scored of a report."""
    cost, instructions = report["cost"], report["instructions"]
    spaces = {"global": report, "texture": report["textures"], "local": report["local_memory"]}
    return {
        "us": cost["seconds"] * 1e6,
        "limit": cost["limit"],
        "units_us": {unit: round(seconds * 1e6, 1) for unit, seconds in cost["units"].items()},
        "instructions": instructions["machine"] or instructions["warps"],
        "l1_bytes": [launch["l1_bytes"] for launch in report["launches"]],
        "shared_wavefronts": report["shared"]["wavefronts"],
        "loads": {name: space["totals"] for name, space in spaces.items() if space},
        "findings": [
            {key: finding[key] for key in ("rule", "share", "allocation")}
            for finding in cost["findings"]
        ],
        "warnings": report["warnings"],
    }


def call(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")


def build(tools: Path, program: str, flags: list[str], folder: str) -> Path:
    binary = Path(folder, program)
    call(tools / "dvrprof-nvcc", *flags, HERE / f"{program}.cu", "-o", binary)
    return binary


def record(tools: Path, program: Path, variant: str, measured: Json, size: str,
           options: list[str]) -> tuple[Json, bytes]:
    """Returns a variant's report and its maps' bytes. `measured` is its entry in h100.json."""
    path = program.with_suffix(f".{variant}.dvrprof")
    frame, launches = measured[size], measured["small"]["launches"]
    options = [*options, "-o", str(path)]
    if len(launches) == 1 and launches[0]["grid"][1] > 1:
        options += ["--size", f"{frame['width']}x{frame['height']}", "--image", "image:rgba8"]
    if "warps" in frame:  # The measured cycles are those of threads, and not of pixels.
        options += ["--pixels", "xy" if launches[0]["grid"][1] > 1 else "linear"]
    large = ["--large"] if size == "large" else []
    call(tools / "dvrprof", "run", *options, "--", program, variant, *large)
    head, data = path.read_bytes().split(b"\0", 1)
    path.unlink()
    report = json.loads(head)
    if not report["complete"]:
        raise RuntimeError(f"{program.name}/{variant} is incomplete: {report['warnings']}")
    return report, data


def profile(tools: Path, program: Path, variant: str, measured: Json, size: str) -> Json:
    """Profiles one variant in the emulator."""
    report, data = record(tools, program, variant, measured, size,
                          ["--capture", "emulator", "--gpu", "h100"])
    model = summarise(report)
    if "warps" in measured[size]:
        cost = unpack(report["pixels"]["cost"], data, report["width"] * report["height"])
        model["warp_costs"] = warp_sums(cost, report["width"], measured["small"]["launches"][0])
    print(f"profiled {program.name}/{variant}", file=sys.stderr)
    return model


def profile_all(tools: Path, truth: Json, names: list[str], size: str, jobs: int) -> Json:
    """Profiles the variants "PROGRAM/VARIANT", `jobs` at a time. `truth` is h100.json."""
    with tempfile.TemporaryDirectory() as folder:
        with concurrent.futures.ThreadPoolExecutor(jobs) as pool:

            def run(name: str) -> Json:
                program, variant = name.split("/")
                measured = truth["programs"][program]["variants"][variant]
                return profile(tools, Path(folder, program), variant, measured, size)

            list(pool.map(lambda program: build(tools, program, truth["nvcc_flags"], folder),
                          {name.split("/")[0] for name in names}))
            return dict(zip(names, pool.map(run, names)))
