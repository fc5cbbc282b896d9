"""schedules.py OUT PROGRAM [ARGUMENT...]: a renderer's schedules, side by side.

PROGRAM is raycast, ipsvi or pbvr, of either back end. It prints a table of their counts,
and leaves each schedule's report and image in a folder of OUT.
"""
import json
import pathlib
import re
import subprocess
import sys
from typing import Any

RULES = {"rcvg": (20, 0.7), "a-rcvg": (1, 0.95)}
# The buffers that only a scheduled frame has.
OVERHEAD = ("queue", "dependencies")


def percent(part: int, whole: int) -> str:
    return f"{100 * part / whole:.1f}%" if whole else ""


def profile(command: list[str], schedule: str, out: pathlib.Path) -> tuple[Any, dict[str, int]]:
    """Returns the report, and the figures that the renderer printed on how it ran."""
    printed = subprocess.run([*command, "--schedule", schedule, "--out", out], check=True,
                             stdout=subprocess.PIPE, text=True).stdout
    line = next(line for line in printed.splitlines() if line.startswith("launches: "))
    figures = {name: int(count) for name, count in re.findall(r"(\w[\w ]*): (\d+)", line)}
    return json.loads((out / "report.json").read_text()), figures


def cache_costs(report: Any) -> list[str]:
    """The L1 hit rate and misses of the renderer's own buffers, and the scheduler's traffic."""
    own = [part["totals"] for part in report["allocations"] if part["name"] not in OVERHEAD]
    sectors, hits = (sum(part[key] for part in own) for key in ("sectors", "l1_hits"))
    overhead = sum(part[kind]["sectors"] for part in report["allocations"]
                   for kind in ("totals", "stores", "atomics") if part["name"] in OVERHEAD)
    megabytes = [f"{32e-6 * count:,.0f}" for count in (sectors - hits, overhead)]
    return [percent(hits, sectors), *megabytes]


def main(out: pathlib.Path, command: list[str]) -> None:
    sweeps = pathlib.Path(command[0]).name.startswith("ipsvi")
    print("| Schedule | Launches | Utilisation | Predicted | Regroupings | Predicted | L1 hit rate "
          "| MB from L2 | MB of queue | Modelled memory time, us |")
    predictions = {}
    for schedule in ["plain", "split", *(["front"] if sweeps else RULES)]:
        report, figures = profile(command, schedule, out / schedule)
        loop = report["loops"][0]
        for rule in loop["predictions"]:
            predictions[rule["interval"], rule["threshold"]] = rule
        rule = predictions.get(RULES.get(schedule, (0, 0)))
        cells = [schedule, f"{figures['launches']:,}",
                 percent(loop["active_lanes"], 32 * loop["iterations"]),
                 percent(loop["active_lanes"], 32 * rule["iterations"]) if rule else "",
                 f"{figures['regroupings']:,}" if rule else "",
                 f"{rule['regroupings']:,}" if rule else "", *cache_costs(report),
                 f"{1e6 * report['cost']['seconds']:,.0f}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(pathlib.Path(sys.argv[1]), sys.argv[2:])
