// The right side: the findings and the tables of one report. Their links set the maps.
import { curveColour, sizeChart } from "./chart.js";
import { codeTab } from "./code.js";
import { costTab, findingsTab } from "./cost.js";
import { page } from "./data.js";
import { byId, element, link, refill } from "./dom.js";
import { brief, decimal, geometry, percent, percentage, sourceLine } from "./format.js";
import { loopsTab } from "./loops.js";
import { branchesTab, countersTab } from "./events.js";
import { asMapCounts, countsIn, evaluate, loadedParts, valueText } from "./metrics.js";
import {
  currentAllocation,
  currentMetric,
  currentReport,
  regionIn,
  state,
  update,
} from "./state.js";
import { makeTable } from "./tables.js";

/** @template Row @typedef {import("./tables.js").Column<Row>} Column */

const remark = (/** @type {string} */ text) => element("p", { className: "quiet" }, text);
const missesOf = (/** @type {Traffic} */ { totals }) => totals.sectors - totals.l1_hits;

/** @param {string} name */
function showAllocation(name) {
  update({ allocation: `:${name}`, metric: currentMetric().of_allocation ? state.metric : "l1" });
}

/** What all tables with a row for each allocation share. */
const ofAllocations = {
  title: "Allocation",
  name: (/** @type {{name: string}} */ { name }) => [link(name, () => showAllocation(name))],
  isCurrent: (/** @type {{name: string}} */ { name }) => name === currentAllocation(),
};

/**
 * @template Row @param {(row: Row) => Record<string, number>} countsOf @param {string[]}
 *     ids @returns {Column<Row>[]}
 */
function metricColumns(countsOf, ...ids) {
  return page.metrics
    .filter(({ id }) => ids.includes(id))
    .sort((a, b) => ids.indexOf(a.id) - ids.indexOf(b.id))
    .map((metric) => ({
      title: metric.title,
      value: (row) => evaluate(metric, (map) => countsOf(row)[map]),
      text: (value) => valueText(metric, value),
    }));
}

const totalsOf = (/** @type {Traffic} */ { totals }) => asMapCounts(totals);
/** @type {Column<Traffic>[]} */
const trafficColumns = [
  ...metricColumns(totalsOf, "requests"),
  {
    title: "Sectors a request",
    value: ({ totals }) => totals.sectors / totals.requests,
    text: decimal,
  },
  ...metricColumns(totalsOf, "branching", "used", "l1", "l2", "l2-bytes", "dram-bytes"),
];

/** @param {Profile} report */
function allocationsTab(report) {
  const rows = /** @type {NamedTraffic[]} */ (loadedParts(report));
  return [
    makeTable({ ...ofAllocations, columns: trafficColumns, rows, total: { ...report, name: "" } }),
  ];
}

/** @param {Profile} report */
function linesTab({ sites }) {
  const name = (/** @type {Site} */ site) => {
    const [main] = [...site.allocations].sort((a, b) => b.totals.sectors - a.totals.sectors);
    const place = link(sourceLine(site), () => main && showAllocation(main.name));
    return [Object.assign(place, { title: site.file }), element("code", {}, site.code)];
  };
  const rows = sites
    .filter(({ totals }) => totals.sectors > 0)
    .sort((a, b) => b.totals.sectors - a.totals.sectors);
  const isCurrent = (/** @type {Site} */ site) => site.allocations.some(ofAllocations.isCurrent);
  return [makeTable({ title: "Line", name, columns: trafficColumns, rows, isCurrent })];
}

/** @param {string} title @param {NamedTraffic[]} rows */
const namedTable = (title, rows) =>
  makeTable({ title, name: (row) => [row.name], columns: trafficColumns, rows });

/** @param {Profile} report */
function scopesTab({ scopes }) {
  return [
    scopes.length === 0 ? remark("The kernel has no DVRPROF_SCOPE.") : namedTable("Scope", scopes),
  ];
}

/** @param {Profile} report */
function missesTab(report) {
  const shares = { text: percent, shaded: true };
  /** @type {Column<NamedTraffic>[]} */
  const columns = Object.keys(report.l1_misses)
    .filter((cause) => report.l1_misses[cause] > 0)
    .map((cause) => ({
      ...shares,
      title: cause.replace("_", " "),
      value: (row) => percentage(row.l1_misses[cause], missesOf(row)),
    }));
  columns.unshift({ title: "L1 misses", value: missesOf, text: brief });
  const rows = /** @type {NamedTraffic[]} */ (loadedParts(report));
  const why = makeTable({ ...ofAllocations, columns, rows, total: { ...report, name: "" } });

  const victims = report.allocations.filter(({ l1_misses }) => l1_misses.evicted > 0);
  if (victims.length === 0) return [why];
  /** @type {Column<Allocation>[]} */
  const evictors = report.allocations
    .filter(({ name }) => victims.some(({ evicted_by }) => Object.hasOwn(evicted_by, name)))
    .map(({ name }) => ({
      title: name,
      shaded: true,
      value: (row) =>
        percentage(
          Object.hasOwn(row.evicted_by, name) ? row.evicted_by[name] : 0,
          row.l1_misses.evicted,
        ),
      text: (share) => share.toFixed(0),
    }));
  return [
    why,
    element("h3", {}, "Which allocation evicts which"),
    remark(
      "Of a row's sectors that were evicted and needed again, the percentage that each column pushed out.",
    ),
    makeTable({ ...ofAllocations, columns: evictors, rows: victims }),
  ];
}

/** @param {Profile} report */
function sizesTab(report) {
  const ways = report.gpu.l1_ways;
  const rows = loadedParts(report);
  /** @type {Column<Allocation>[]} */
  const columns = [0.25, 0.5, 1, 2, 4].map((factor) => ({
    title: `${factor}× L1`,
    value: (row) => percentage(row.l1_hits_by_ways[factor * ways - 1], row.totals.sectors),
    text: percent,
  }));
  const name = (/** @type {Allocation} */ row) => {
    const key = element("span", { ariaHidden: "true" }, "■ ");
    key.style.color = curveColour(rows.indexOf(row));
    return [key, ...ofAllocations.name(row)];
  };
  return [
    sizeChart(rows, ways, currentAllocation()),
    makeTable({ ...ofAllocations, name, columns, rows }),
  ];
}

/** @param {Profile} report */
async function regionTab(report) {
  const region = regionIn(report);
  if (!region) return [remark("Drag a rectangle on a map, or press A on one for the whole frame.")];
  const [total, ...rows] = await Promise.all(
    [{ ...report, name: "" }, ...loadedParts(report)].map(async ({ name, pixels }) => ({
      name,
      counts: await countsIn(report, pixels, region),
    })),
  );
  const countsOf = (/** @type {typeof total} */ row) => row.counts;
  const ofFrame = metricColumns(countsOf, "branching", "activity");
  const share = percent(percentage(total.counts.l2_bytes, totalsOf(report).l2_bytes));
  const columns = metricColumns(countsOf, "sectors", "used", "l1", "l2", "l2-bytes", "dram-bytes");
  return [
    element("h3", {}, `${geometry(region)}: ${share} of the frame's bytes from L2`),
    element(
      "p",
      {},
      ofFrame.map(({ title, value, text }) => `${title} ${text(value(total))}`).join(" · "),
    ),
    makeTable({ ...ofAllocations, columns, rows, total }),
    remark(
      "Sectors and rates count a sector for each pixel that touches it. Bytes share it out, so they add up.",
    ),
  ];
}

/**
 * A tab with `rows` is shown only for a report that has some.
 * @type {{id: string, title: string, make: (report: Profile) => Node[] | Promise<Node[]>, rows?:
 *     (report: Profile) => object[]}[]}
 */
const allTabs = [
  { id: "findings", title: "Findings", make: findingsTab },
  { id: "cost", title: "Cost", make: costTab, rows: ({ cost }) => cost?.passes ?? [] },
  { id: "allocations", title: "Allocations", make: allocationsTab },
  { id: "lines", title: "Lines", make: linesTab },
  { id: "code", title: "Instructions", make: codeTab, rows: ({ code }) => code?.lines ?? [] },
  { id: "scopes", title: "Scopes", make: scopesTab },
  {
    id: "passes",
    title: "Passes",
    make: ({ passes }) => [namedTable("Pass", passes)],
    rows: ({ passes }) => passes,
  },
  { id: "counters", title: "Counters", make: countersTab, rows: ({ counters }) => counters },
  { id: "branches", title: "Branches", make: branchesTab, rows: ({ branches }) => branches },
  { id: "loops", title: "Loops", make: loopsTab, rows: ({ loops }) => loops },
  { id: "misses", title: "Misses", make: missesTab },
  { id: "sizes", title: "L1 size", make: sizesTab },
  { id: "region", title: "Region", make: regionTab },
];
let latestDetails = 0;

export async function showDetails() {
  const turn = ++latestDetails;
  const report = currentReport();
  const tabs = allTabs.filter(({ rows }) => rows?.(report).length !== 0);
  const tab = tabs.find(({ id }) => id === state.tab) ?? tabs[0];
  byId("report-title").textContent = report.caption;
  byId("description").textContent = [
    report.description,
    ...report.assumptions.map((text) => `Assumed: ${text}`),
  ].join(". ");
  byId("warnings").textContent = [
    ...(report.complete ? [] : ["This report is incomplete."]),
    ...report.misfits.map((misfit) => `The first report and this one differ: ${misfit}.`),
    ...report.warnings,
  ].join("\n");
  const buttons = tabs.map(({ id, title }) =>
    element(
      "button",
      { ariaPressed: String(id === tab.id), onclick: () => update({ tab: id }) },
      title,
    ),
  );
  refill(byId("tabs"), buttons);
  byId("details").ariaBusy = "true";
  const content = await tab.make(report);
  if (turn !== latestDetails) return;
  refill(byId("details"), content);
  byId("details").ariaBusy = "false";
}
