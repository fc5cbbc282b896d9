// The Findings tab, and the Cost tab with its tables of measured and modelled time.
import { page } from "./data.js";
import { element, link, remark } from "./dom.js";
import { duration, geometry, percent, percentage } from "./format.js";
import { ownMapLink, placeLinks, regionLink, toSource } from "./links.js";
import { state, update, wholeView } from "./state.js";
import { makeTable } from "./tables.js";

/**
 * For each finding's rule, the metric that shows the problem. Only older reports have the rules
 * `divergence` and `thrashing`.
 * @type {Record<string, string>}
 */
const metricOfRule = {
  coalescing: "used",
  split: "sectors",
  divergence: "branching",
  tile: "branching",
  thrashing: "l2-bytes",
  element: "l2-bytes",
  texel: "sectors",
  host: "l2-bytes",
  local: "sectors",
  banks: "banks",
};

/** @param {Profile} report */
export function findingsTab(report) {
  const { findings, cost, verdict } = report;
  const articles = findings.map((finding, rank) => {
    const { rule, allocation, region } = finding;
    const metric = metricOfRule[rule] ?? (cost ? "cost" : "requests");
    const show = () =>
      update({
        ...wholeView,
        ...toSource(report, finding.place.split(" < ")[0]),
        metric,
        allocation: `:${allocation}`,
        region: geometry(region),
      });
    return element(
      "article",
      {},
      element(
        "h3",
        {},
        link(`${rank + 1}. ${finding.title}`, show),
        " ",
        element("small", {}, finding.gain),
      ),
      element("p", {}, finding.evidence),
      element(
        "p",
        { title: finding.file },
        "At ",
        placeLinks(report, { place: finding.place }),
        ...(allocation ? [", in ", ownMapLink(report, "buffer", allocation)] : []),
        ...(region.width > 0 ? [", most in the pixels ", regionLink(region)] : []),
        " ",
        element("code", {}, finding.code),
      ),
      element("p", { className: "quiet" }, finding.advice),
    );
  });
  return findings.length > 0 ? articles : [element("p", {}, `To change: ${verdict.change}.`)];
}

/**
 * @param {string} title @param {number} whole The frame's seconds.
 * @returns {import("./tables.js").Column<{seconds: number}>[]}
 */
const timeColumns = (title, whole) => [
  { title, value: (row) => row.seconds, text: duration },
  { title: "Of all", value: (row) => percentage(row.seconds, whole), text: percent, shaded: true },
];

/** @template {{seconds: number}} Row @param {Row[]} rows */
const longestFirst = (rows) =>
  rows.filter((row) => row.seconds > 0).sort((a, b) => b.seconds - a.seconds);

/** @param {Profile} report */
function measuredTables(report) {
  const { measured } = report;
  if (!measured) return [];
  const columns = timeColumns("Measured time", measured.seconds);
  const passes = makeTable({
    title: "Pass",
    name: (/** @type {Measured["passes"][number]} */ row) => [
      row.name + (row.recorded ? "" : " (not recorded)"),
    ],
    columns,
    rows: longestFirst(measured.passes),
  });
  const lines = makeTable({
    title: "Line",
    name: (/** @type {Measured["lines"][number]} */ row) => [
      placeLinks(report, row),
      row.divided ? " ~" : "",
    ],
    columns,
    rows: longestFirst(measured.lines),
  });
  const warps = makeTable({
    title: "Warps that end last",
    name: (/** @type {Measured["last_warps"][number]} */ { region }) => [
      region.width === 0 ? "no pixel" : regionLink(region),
    ],
    columns,
    rows: measured.last_warps,
  });
  const division =
    "~ The clocks time a basic block, and the model has divided that among its lines.";
  const tail = `On average an SM stands empty for the last ${duration(measured.empty_seconds)}.`;
  return [
    ...(measured.passes.length > 1 ? [passes] : []),
    ...(measured.lines.length > 0 ? [lines] : []),
    ...(measured.lines.some((line) => line.divided) ? [remark(division)] : []),
    ...(measured.last_warps.length > 0 ? [warps, remark(tail)] : []),
  ];
}

/** @param {Profile} report */
export const costTab = (report) => [...measuredTables(report), ...modelledTables(report)];

/** @param {Profile} report */
function modelledTables(report) {
  const { cost } = report;
  if (!cost) return [];
  const columns = timeColumns(`Modelled ${report.time_name}`, cost.seconds);
  /** @type {[string, NamedCost[]][]} */
  const tables = [
    [
      "Unit, each alone",
      Object.entries(cost.units).map(([key, seconds]) => ({
        name: Object.hasOwn(page.units, key) ? page.units[key] : key,
        seconds,
      })),
    ],
    ["Pass", cost.passes],
    ["Buffer", cost.buffers],
    ["Scope", cost.scopes],
    ["Line", cost.lines],
  ];
  return tables
    .filter(([, rows]) => rows.length > 1)
    .map(([title, all]) => {
      const rows = longestFirst(all);
      const kind = title.toLowerCase();
      return makeTable({
        title,
        name: (/** @type {NamedCost} */ row) => [
          kind === "line" ? placeLinks(report, row) : ownMapLink(report, kind, row.name),
        ],
        isCurrent: (row) => state.metric === `${kind}:${row.name}`,
        columns,
        rows,
      });
    });
}
