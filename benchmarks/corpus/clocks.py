#!/usr/bin/env python3
"""On a GPU, checks what `dvrprof run` measures: the clocks' overhead, and on an H100 its times."""

from __future__ import annotations

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

from errors import map_correlations
from variants import HERE, Json, build, record, unpack, warp_sums

# The most that the median frame may slow down while warps, or basic blocks, read the clocks.
SLOWDOWNS = {"warp_clock_slowdown": 1.02, "block_clock_slowdown": 1.15}
# The map's sum may differ from the H100's recorded events by this fraction, and a correlation may
# be this far below that of two consecutive frames.
TIME_ERROR, CORRELATION_LOSS = 0.03, 0.1


def measure(tools: Path, program: Path, truth: Json) -> dict[str, float]:
    """Measures the variant `base`, whose entry in h100.json is `truth`."""
    report, data = record(tools, program, "base", truth, "small",
                          ["--capture", "instrumented", "--no-counters"])
    measured, frame = report["measured"], truth["small"]
    if measured is None:
        raise RuntimeError(f"no time was measured, for want of a GPU or: {report['assumptions']}")
    warps = frame["warps"]
    time = unpack(measured["pixels"]["time"], data, report["width"] * report["height"])
    sums = warp_sums(time, report["width"], frame["launches"][0])
    return {
        **{key: measured[key] for key in SLOWDOWNS},
        "of_events": sum(time) / 1e6 / (warps["frame_us"] / warps["slowdown"]),
        "r": map_correlations(sums, HERE / warps["file"]).get("map_r", 0),
        "repeat_r": warps["repeat_r"],
    }


def broken_bounds(results: dict[str, dict[str, float]], is_h100: bool) -> list[str]:
    broken = [f"the median {key} is over {most}" for key, most in SLOWDOWNS.items()
              if statistics.median(result[key] for result in results.values()) > most]
    for name, result in results.items() if is_h100 else ():
        if abs(result["of_events"] - 1) > TIME_ERROR:
            broken.append(f"{name}: the map's sum is over {TIME_ERROR:.0%} from the events' time")
        if result["r"] < result["repeat_r"] - CORRELATION_LOSS:
            broken.append(f"{name}: the warps' times are not those of warps/")
    return broken


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bin_dir", type=Path, help="the folder of dvrprof and dvrprof-nvcc")
    parser.add_argument("programs", nargs="*", help="[all whose warps' times repeat]")
    parser.add_argument("--h100", action="store_true", help="the GPU is an H100 SXM")
    arguments = parser.parse_args()
    truth = json.loads((HERE / "h100.json").read_text())
    bases = {name: program["variants"]["base"] for name, program in truth["programs"].items()}
    flags = truth["nvcc_flags"] + ([] if arguments.h100 else ["-arch=native"])
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.programs or bases:
            if bases[name]["small"]["warps"]["repeat_r"] >= 0.8:
                program = build(arguments.bin_dir, name, flags, folder)
                results[name] = measure(arguments.bin_dir, program, bases[name])
                print(f"{name:14}", *(f"{key} {value:.3f}" for key, value in results[name].items()))
    broken = broken_bounds(results, arguments.h100)
    print(*broken, sep="\n", file=sys.stderr)
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
