"""Sets modelled variants beside their measurements. README.md defines each score."""

from __future__ import annotations

import json
import lzma
import statistics
from pathlib import Path

from variants import HERE, Json

Errors = dict[str, float]

GLOBAL = "l1tex__t_{}_pipe_lsu_mem_global_op_ld{}.sum"
TEXTURE = "l1tex__t_sectors_pipe_tex_mem_texture{}.sum"
L2 = "lts__t_sectors_srcunit_tex_op_read{}.sum"
FEW_SECTORS = 100_000  # Fewer are mostly those of code and constants, so they are not scored.
REPEATABLE = 0.8  # Warp times that agree less with those of the next frame are not scored.
WORTHWHILE = 0.03  # The least gain that dvrprof shows.
LARGE_GAIN = 0.1  # A fix that gains this much must be found.


def count_errors(counters: dict[str, float], model: Json) -> Errors:
    errors: Errors = {}

    def relative(name: str, modelled: float, real: float, least: int = 1) -> None:
        if real >= least:
            errors[name] = 100 * (modelled / real - 1)

    def rate(name: str, hits: float, total: float, real_hits: float, real_total: float) -> None:
        if total and real_total >= FEW_SECTORS:
            errors[name] = 100 * (hits / total - real_hits / real_total)

    loads, real_sectors = model["loads"], counters[GLOBAL.format("sectors", "")]
    relative("instr", model["instructions"], counters["smsp__inst_executed.sum"])
    if real_sectors >= FEW_SECTORS:
        own, real_hits = loads["global"], counters[GLOBAL.format("sectors", "_lookup_hit")]
        relative("requests", own["requests"], counters[GLOBAL.format("requests", "")])
        relative("sectors", own["sectors"], real_sectors)
        rate("l1_hit", own["l1_hits"], own["sectors"], real_hits, real_sectors)
    if "texture" in loads:
        own, real_hits = loads["texture"], counters[TEXTURE.format("_lookup_hit")]
        rate("tex_hit", own["l1_hits"], own["sectors"], real_hits, counters[TEXTURE.format("")])
    total = {key: sum(space[key] for space in loads.values()) for key in loads["global"]}
    reads, real_reads = total["sectors"] - total["l1_hits"], counters[L2.format("")]
    relative("l2_reads", reads, real_reads, FEW_SECTORS)
    rate("l2_hit", total["l2_hits"], reads, counters[L2.format("_lookup_hit")], real_reads)
    relative("dram", total["dram_sectors"], counters["dram__sectors_read.sum"], FEW_SECTORS)
    return errors


def map_correlations(costs: list[int], path: Path) -> dict[str, float]:
    """Pearson's r between modelled cost and measured time: of all warps, and of the busy ones."""
    cycles = json.loads(lzma.decompress(path.read_bytes()))["cycles_16"]
    floor = 0.2 * statistics.quantiles(cycles, n=20)[-1]
    busy = [(cost, time) for cost, time in zip(costs, cycles) if time > floor]
    try:
        every = statistics.correlation(costs, cycles)
        return {"map_r": every, "busy_r": statistics.correlation(*zip(*busy))}
    except statistics.StatisticsError:  # All warps cost the same.
        return {}


def measured_us(variant: Json, size: str) -> float:
    return float(variant[size]["cold_us"]["median"])


def errors_of(name: str, variants: Json, size: str, models: Json) -> Errors:
    program, variant = name.split("/")
    model, measured = models[name], variants[variant][size]
    real = measured_us(variants[variant], size)
    errors = {"time": 100 * (model["us"] / real - 1)}
    parent = variants[variant].get("of", "base")
    if parent != variant and f"{program}/{parent}" in models:
        ratio = model["us"] / models[f"{program}/{parent}"]["us"]
        errors["ratio"] = 100 * (ratio / (real / measured_us(variants[parent], size)) - 1)
    if "counters" in measured:
        errors |= count_errors(measured["counters"], model)
    costs = model.pop("warp_costs", None)
    if costs and measured["warps"]["repeat_r"] >= REPEATABLE:
        errors |= map_correlations(costs, HERE / measured["warps"]["file"])
    return errors


def fixes_of(name: str, variants: Json, size: str, models: Json) -> list[Json]:
    """The variants that apply a fix to this one, each with its gain by three accounts."""
    program, variant = name.split("/")
    model, fixes = models[name], []
    for other, fixed in variants.items():
        if fixed.get("of") != variant or size not in fixed:
            continue
        # Where refilling lanes has lost time, no other form of scheduling may be advised either.
        rule = "long_threads" if fixed["fix"] == "regrouping" else fixed["fix"]
        promises = [found["share"] for found in model["findings"] if found["rule"] == rule]
        after = models.get(f"{program}/{other}")
        fixes.append({
            "variant": f"{program}/{other}",
            "of": name,
            "rule": fixed["fix"],
            "promised": promises[0] if promises else None,
            "remodelled": 1 - after["us"] / model["us"] if after else None,
            "measured": 1 - measured_us(fixed, size) / measured_us(variants[variant], size),
        })
    return fixes


def best_attempts(fixes: list[Json]) -> list[Json]:
    """Of several variants that apply one fix to one variant, keeps that which gains the most."""
    ranked = sorted(fixes, key=lambda fix: float(fix["measured"]))
    return list({(fix["of"], fix["rule"]): fix for fix in ranked}.values())


def judge_first_finding(name: str, findings: list[Json], fixes: list[Json]) -> Json:
    gains = {fix["rule"]: fix["measured"] for fix in fixes}
    best = max(gains, key=gains.__getitem__)
    first = next((found["rule"] for found in findings if found["rule"] in gains), None)
    gain = gains[first] if first else 0.0
    return {
        "variant": name,
        "shown_first": findings[0]["rule"] if findings else None,
        "first": first,
        "first_gain": gain,
        "best": best,
        "best_gain": gains[best],
        "right": gain >= gains[best] - WORTHWHILE,
    }


def compare(programs: Json, size: str, models: Json) -> Json:
    """Scores the models, which are keyed by "PROGRAM/VARIANT"."""
    scores: Json = {"size": size, "variants": {}, "fixes": [], "first_findings": []}
    for name, model in models.items():
        program, variant = name.split("/")
        variants = programs[program]["variants"]
        scores["variants"][name] = {
            "measured_us": measured_us(variants[variant], size),
            "errors": errors_of(name, variants, size, models),
            "model": model,
        }
        fixes = fixes_of(name, variants, size, models)
        scores["fixes"] += fixes
        if len(best := best_attempts(fixes)) > 1:
            scores["first_findings"].append(judge_first_finding(name, model["findings"], best))
    return scores


def sizes_of(scores: Json, column: str) -> dict[str, float]:
    """The absolute values of one kind of error, by variant."""
    if column == "gain":
        promised = [fix for fix in best_attempts(scores["fixes"]) if fix["promised"]]
        return {fix["variant"]: 100 * abs(fix["promised"] - fix["measured"]) for fix in promised}
    rows = {name: row["errors"] for name, row in scores["variants"].items()}
    return {name: abs(errors[column]) for name, errors in rows.items() if column in errors}


def verdicts_of(scores: Json) -> dict[str, list[bool]]:
    """For each test of the advice, whether each of its cases passes."""
    fixes = best_attempts(scores["fixes"])
    return {
        "first": [row["right"] for row in scores["first_findings"]],
        "found": [bool(fix["promised"]) for fix in fixes if fix["measured"] >= LARGE_GAIN],
        "harmless": [not fix["promised"] for fix in fixes if fix["measured"] <= -WORTHWHILE],
    }
