#!/usr/bin/env python3
"""Sets the model's figures from `dvrprof run --sample N` beside those from all blocks."""

from __future__ import annotations

import argparse
import json
import statistics
import tempfile
from pathlib import Path

from variants import HERE, Json, build, record, summarise


def figures(report: Json) -> dict[str, float]:
    """The modelled time, and the hit rates in percent of all kinds of load together."""
    model = summarise(report)
    sectors, l1_hits, l2_hits = (sum(totals[key] for totals in model["loads"].values())
                                 for key in ("sectors", "l1_hits", "l2_hits"))
    return {"time": model["us"], "L1": 100 * l1_hits / max(1, sectors),
            "L2": 100 * l2_hits / max(1, sectors - l1_hits)}


def first_rule(report: Json) -> str:
    return "".join(finding["rule"] for finding in report["cost"]["findings"][:1]) or "-"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bin_dir", type=Path, help="the folder of dvrprof and dvrprof-nvcc")
    parser.add_argument("periods", type=int, nargs="*", default=[4, 16], metavar="N")
    arguments = parser.parse_args()
    truth = json.loads((HERE / "h100.json").read_text())
    errors: dict[tuple[int, str], list[float]] = {}
    print("The error of the time in percent, and of the hit rates in points.")
    with tempfile.TemporaryDirectory() as folder:
        for name, entry in truth["programs"].items():
            program = build(arguments.bin_dir, name, truth["nvcc_flags"], folder)
            whole, *samples = (
                record(arguments.bin_dir, program, "base", entry["variants"]["base"], "small",
                       ["--capture", "emulator", "--gpu", "h100", "--sample", str(period)])[0]
                for period in [1, *arguments.periods])
            for period, sample in zip(arguments.periods, samples):
                right, own = figures(whole), figures(sample)
                row = {key: own[key] - right[key] for key in own}
                row["time"] *= 100 / right["time"]
                for key, error in row.items():
                    errors.setdefault((period, key), []).append(abs(error))
                print(f"{name:14} 1 in {period:<3}", *(f"{key} {row[key]:+6.1f}" for key in row),
                      f"first finding {first_rule(sample)}, of all {first_rule(whole)}",
                      sep="   ", flush=True)
    for (period, key), sizes in errors.items():
        print(f"1 in {period}, {key}: median {statistics.median(sizes):.1f},",
              f"worst {max(sizes):.1f}")


if __name__ == "__main__":
    main()
