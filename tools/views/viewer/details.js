// The right-hand pane: the tabs with one report's findings and tables. Their links select a map.
import { addressedParts, addressesTab } from "./addresses.js";
import { changesTab } from "./changes.js";
import { curveColour, sizeChart } from "./chart.js";
import { codeTab } from "./code.js";
import { costTab, findingsTab } from "./cost.js";
import { page } from "./data.js";
import { byId, element, refill, remark } from "./dom.js";
import { brief, percent, percentage } from "./format.js";
import { loopsTab } from "./loops.js";
import { branchesTab, countersTab } from "./events.js";
import { loadedParts } from "./metrics.js";
import { rayTab } from "./ray.js";
import { regionTab } from "./region.js";
import { sourceTab } from "./source.js";
import { currentAllocation, currentReport, state, update } from "./state.js";
import { makeTable } from "./tables.js";
import { allocationsTab, linesTab, ofAllocations, passesTab, scopesTab } from "./traffic.js";

/** @template Row @typedef {import("./tables.js").Column<Row>} Column */

const missesOf = (/** @type {Traffic} */ { totals }) => totals.sectors - totals.l1_hits;

/** @param {Profile} report */
function missesTab(report) {
  const percentColumn = { text: percent, shaded: true };
  /** @type {Column<NamedTraffic>[]} */
  const columns = Object.keys(report.l1_misses)
    .filter((cause) => report.l1_misses[cause] > 0)
    .map((cause) => ({
      ...percentColumn,
      title: cause.replace("_", " "),
      value: (row) => percentage(row.l1_misses[cause], missesOf(row)),
    }));
  columns.unshift({ title: "L1 misses", value: missesOf, text: brief });
  const rows = /** @type {NamedTraffic[]} */ (loadedParts(report));
  const why = makeTable({ ...ofAllocations, columns, rows, total: { ...report, name: "" } });

  const victims = report.allocations.filter(({ l1_misses }) => l1_misses.evicted > 0);
  if (victims.length === 0) return [why];
  const pairs = victims.flatMap(({ name, evicted_by, l1_misses }) =>
    Object.entries(evicted_by)
      .map(([evictor, count]) => ({
        name,
        evictor,
        count,
        percentOfEvicted: percentage(count, l1_misses.evicted),
      }))
      .filter(({ percentOfEvicted }) => percentOfEvicted >= 5),
  );
  /** @type {Column<(typeof pairs)[number]>[]} */
  const counts = [
    { title: "Sectors", value: (row) => row.count, text: brief },
    { ...percentColumn, title: "Of its evicted ones", value: (row) => row.percentOfEvicted },
  ];
  return [
    why,
    element("h3", {}, "Which allocation evicts which"),
    remark(
      "Sectors that were evicted and needed again, by the allocation that evicted them. Rows below 5% are left out.",
    ),
    makeTable({
      ...ofAllocations,
      name: (row) => [...ofAllocations.name(row), element("code", {}, `by ${row.evictor}`)],
      columns: counts,
      rows: pairs.sort((a, b) => b.count - a.count),
    }),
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

/**
 * The tabs in display order. A tab is hidden if its `rows` returns an empty list for the report.
 * @type {{id: string, title: string, make: (report: Profile) => Node[] | Promise<Node[]>, rows?:
 * (report: Profile) => object[]}[]}
 */
const allTabs = [
  { id: "findings", title: "Findings", make: findingsTab },
  { id: "cost", title: "Cost", make: costTab, rows: ({ cost }) => cost?.passes ?? [] },
  {
    id: "changes",
    title: "Changes",
    make: changesTab,
    rows: () => page.reports.slice(0, state.base + 1),
  },
  { id: "source", title: "Source", make: sourceTab, rows: ({ files }) => files },
  { id: "ray", title: "Ray", make: rayTab },
  { id: "allocations", title: "Allocations", make: allocationsTab },
  { id: "addresses", title: "Addresses", make: addressesTab, rows: addressedParts },
  { id: "lines", title: "Lines", make: linesTab },
  { id: "code", title: "Instructions", make: codeTab, rows: ({ code }) => code?.lines ?? [] },
  { id: "scopes", title: "Scopes", make: scopesTab },
  { id: "passes", title: "Passes", make: passesTab, rows: ({ passes }) => passes },
  { id: "counters", title: "Counters", make: countersTab, rows: ({ counters }) => counters },
  { id: "branches", title: "Branches", make: branchesTab, rows: ({ branches }) => branches },
  { id: "loops", title: "Loops", make: loopsTab, rows: ({ loops }) => loops },
  { id: "misses", title: "Misses", make: missesTab },
  { id: "sizes", title: "L1 size", make: sizesTab },
  { id: "region", title: "Region", make: regionTab },
];
let latestDetails = 0;
/** The tab, report and file on screen. A redraw keeps the scroll position if they are the same. */
let shownTopic = "";

export async function showDetails() {
  const sequence = ++latestDetails;
  const isOfBase = state.of_base && state.base >= 0 && state.tab !== "changes";
  const report = isOfBase ? page.reports[state.base] : currentReport();
  const tabs = allTabs.filter(({ rows }) => rows?.(report).length !== 0);
  const tab = tabs.find(({ id }) => id === state.tab) ?? tabs[0];
  byId("report-title").textContent = report.caption;
  const { time, limit } = report.verdict;
  byId("verdict").textContent = `Time: ${time}.\nLimit: ${limit}.`;
  byId("description").textContent = [
    report.description,
    ...report.assumptions.map((text) => `Assumed: ${text}`),
  ].join(". ");
  byId("warnings").textContent = [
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
  if (sequence !== latestDetails) return;
  const details = byId("details");
  const topic = JSON.stringify([
    tab.id,
    page.reports.indexOf(report),
    tab.id === "source" && state.file,
  ]);
  const top = topic === shownTopic ? details.scrollTop : 0;
  refill(details, content);
  details.scrollTop = top;
  if (topic !== shownTopic)
    details.querySelector("[data-first]")?.scrollIntoView({ block: "center" });
  shownTopic = topic;
  byId("details").ariaBusy = "false";
}
