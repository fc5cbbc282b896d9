"""claims.py DIR: prints the figures of docs/examples.md from the reports of scripts/sweep."""
import itertools
import json
import pathlib
import sys
from typing import Any, Iterable

import numpy as np

Map = Any  # a NumPy array of rows
ALPHAS, STEPS = ("0", "1", "2"), ("2", "1", "0.5")
CO, PO, P = "children offsets (CO)", "primitive offsets (PO)", "primitive indices (P)"
BUFFERS = (CO, PO, P, "tetrahedra", "vertices")


class Frame:
    """What the claims need of one report."""

    def __init__(self, path: pathlib.Path) -> None:
        report = json.loads(path.read_bytes())
        allocations = {a["name"]: a for a in report["allocations"]}

        def as_map(owner: dict[str, Any], key: str) -> Map:
            return np.array(owner["pixels"][key], float).reshape(report["height"], -1)

        self.totals = report["totals"]
        self.requests, self.lanes = as_map(report, "requests"), as_map(report, "active_lanes") / 32
        self.sectors = {name: as_map(allocations[name], "sectors") for name in BUFFERS}
        self.hits = {name: as_map(allocations[name], "l1_hits") for name in BUFFERS}
        self.part = as_map(allocations["scalars"], "sectors") > 0
        self.buffers = {name: allocations[name] for name in BUFFERS}
        for buffer in self.buffers.values():
            del buffer["pixels"]  # most of the memory

    def hit_rate(self, name: str) -> float:
        totals = self.buffers[name]["totals"]
        return float(totals["l1_hits"] / totals["sectors"])

    def tile_rates(self, name: str, side: int = 8) -> Map:
        """The hit rates of the square tiles that lie wholly on the part."""
        def summed(pixels: Map) -> Map:
            rows, columns = (size // side for size in pixels.shape)
            tiles = pixels[:rows * side, :columns * side].reshape(rows, side, columns, side)
            return tiles.sum((1, 3))

        inside = summed(self.part) == side * side
        return summed(self.hits[name])[inside] / summed(self.sectors[name])[inside]


def rate(part: Map, whole: Map, where: Map) -> str:
    return f"{part[where].sum() / whole[where].sum():.1%}"


def grown(mask: Map, pixels: int) -> Map:
    for _ in range(pixels):
        wide = np.pad(mask, 1)
        mask = mask | wide[2:, 1:-1] | wide[:-2, 1:-1] | wide[1:-1, 2:] | wide[1:-1, :-2]
    return mask


def row(title: str, values: Iterable[float], form: str) -> None:
    print(f"{title:44}" + "".join(f"{value:>9{form}}" for value in values))


def print_sweep(frames: list[Frame]) -> None:
    row("requests, M", (f.totals["requests"] / 1e6 for f in frames), ".1f")
    row("branching", (f.totals["active_lanes"] / 32 / f.totals["requests"] for f in frames), ".1%")
    for name in BUFFERS:
        row(name, (f.hit_rate(name) for f in frames), ".1%")
        spreads = (np.ptp(np.percentile(f.tile_rates(name), (5, 95))) for f in frames)
        row("  spread over the part", spreads, ".1%")
    offsets = [f.buffers[CO] for f in frames]
    row("CO requests, M", (co["totals"]["requests"] / 1e6 for co in offsets), ".2f")
    row("CO misses that follow an eviction",
        (co["l1_misses"]["evicted"] / sum(co["l1_misses"].values()) for co in offsets), ".1%")
    for name in (*BUFFERS, "node aabbs"):
        row(f"  by {name}",
            (co["evicted_by"].get(name, 0) / co["l1_misses"]["evicted"] for co in offsets), ".1%")


def print_places(frame: Frame) -> None:
    part = frame.part
    outline = grown(part, 3) & grown(~part, 3)
    print("branching within 3 pixels of the outline", rate(frame.lanes, frame.requests, outline),
          "and further in", rate(frame.lanes, frame.requests, part & ~outline))
    # A point that is looked up loads two of PO, and one of P for each tetrahedron that it tries.
    points = frame.sectors[PO] / 2
    tries = frame.sectors[P] / np.maximum(points, 1)
    for title, cause in (("requests", frame.requests), ("points", points), ("tries", tries)):
        low, high = np.percentile(cause[part], (10, 90))
        for end, where in (("fewest", part & (cause <= low)), ("most", part & (cause >= high))):
            print(f"the tenth with the {end} {title}: {frame.requests[where].mean():.0f} requests,",
                  f"{points[where].mean():.1f} points, {tries[where].mean():.1f} tries a point; L1",
                  *(rate(frame.hits[name], frame.sectors[name], where) for name in BUFFERS))


def main(folder: pathlib.Path) -> None:
    runs = list(itertools.product(ALPHAS, STEPS))
    frames = [Frame(folder / f"alpha{alpha}-step{step}" / "report.json") for alpha, step in runs]
    print(f"{'alpha/S':44}" + "".join(f"{'/'.join(run):>9}" for run in runs))
    print_sweep(frames)
    print("\nAt alpha 0 and S 1:")
    print_places(frames[runs.index(("0", "1"))])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(pathlib.Path(sys.argv[1]))
