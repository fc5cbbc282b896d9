// The right-hand pane: a tab for each of a user's questions, with the views that answer it.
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
import { pixelTab } from "./readout.js";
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
 * A view is hidden if its `rows` returns an empty list for the report.
 * @typedef {{id: string, title: string, make: (report: Profile) => Node[] | Promise<Node[]>, rows?:
 * (report: Profile) => object[]}} View
 */

/** @type {Record<string, View[]>} */
const questions = {
  "What limits it": [
    { id: "findings", title: "Findings", make: findingsTab },
    { id: "cost", title: "Time", make: costTab, rows: ({ cost }) => cost?.passes ?? [] },
    { id: "passes", title: "Passes", make: passesTab, rows: ({ passes }) => passes },
    { id: "counters", title: "Counters", make: countersTab, rows: ({ counters }) => counters },
  ],
  Where: [
    { id: "pixel", title: "Pixel", make: pixelTab },
    { id: "region", title: "Region", make: regionTab },
    { id: "ray", title: "Ray", make: rayTab },
  ],
  "Which line": [
    { id: "source", title: "Source", make: sourceTab, rows: ({ files }) => files },
    { id: "lines", title: "Accesses", make: linesTab },
    { id: "code", title: "Instructions", make: codeTab, rows: ({ code }) => code?.lines ?? [] },
    { id: "branches", title: "Branches", make: branchesTab, rows: ({ branches }) => branches },
    { id: "loops", title: "Loops", make: loopsTab, rows: ({ loops }) => loops },
    { id: "scopes", title: "Scopes", make: scopesTab, rows: ({ scopes }) => scopes },
  ],
  "Which buffer": [
    { id: "allocations", title: "Traffic", make: allocationsTab },
    { id: "addresses", title: "Addresses", make: addressesTab, rows: addressedParts },
    { id: "misses", title: "Misses", make: missesTab },
    { id: "sizes", title: "L1 size", make: sizesTab },
  ],
  "What changed": [
    { id: "changes", title: "Changes", make: changesTab, rows: () => page.reports.slice(1) },
  ],
};

/** Fills both rows of buttons, and returns the view to show. @param {Profile} report */
function showTabs(report) {
  const tabs = Object.entries(questions)
    .map(([title, all]) => ({
      title,
      views: all.filter(({ rows }) => rows?.(report).length !== 0),
    }))
    .filter(({ views }) => views.length > 0);
  const open = tabs.find(({ views }) => views.some(({ id }) => id === state.tab)) ?? tabs[0];
  const view = open.views.find(({ id }) => id === state.tab) ?? open.views[0];
  /** @param {string} title @param {string} tab @param {boolean} isPressed */
  const button = (title, tab, isPressed) => {
    const base = tab === "changes" && state.base < 0 ? 0 : state.base;
    return element(
      "button",
      { ariaPressed: String(isPressed), onclick: () => update({ tab, base }) },
      title,
    );
  };
  refill(
    byId("tabs"),
    tabs.map((tab) => button(tab.title, tab.views[0].id, tab === open)),
  );
  refill(
    byId("views"),
    open.views.map(({ title, id }) => button(title, id, id === view.id)),
  );
  byId("views").hidden = open.views.length === 1;
  return view;
}

let latestDetails = 0;
/** The view, report, file and line on screen, and how far each such topic was scrolled. */
let shownTopic = "";
/** @type {Map<string, number>} */
const scrolled = new Map();

export async function showDetails() {
  const sequence = ++latestDetails;
  const isOfBase = state.of_base && state.base >= 0 && state.tab !== "changes";
  const report = isOfBase ? page.reports[state.base] : currentReport();
  const tab = showTabs(report);
  byId("report-title").textContent = report.caption;
  const { time, limit } = report.verdict;
  byId("verdict").textContent = `Time: ${time}.\nLimit: ${limit}.`;
  byId("description").textContent = report.description;
  byId("assumptions").textContent =
    report.assumptions.map((text) => `Assumed: ${text}.`).join("\n") || "Nothing was assumed.";
  byId("warnings").textContent = [
    ...report.misfits.map((misfit) => `The first report and this one differ: ${misfit}.`),
    ...report.warnings,
  ].join("\n");
  byId("details").ariaBusy = "true";
  const content = await tab.make(report);
  if (sequence !== latestDetails) return;
  const details = byId("details");
  const topic = JSON.stringify([
    tab.id,
    page.reports.indexOf(report),
    tab.id === "source" && [state.file, state.line],
  ]);
  scrolled.set(shownTopic, details.scrollTop);
  refill(details, content);
  details.scrollTop = scrolled.get(topic) ?? 0;
  if (!scrolled.has(topic)) {
    const first = details.querySelector(".marked") ?? details.querySelector("[data-first]");
    first?.scrollIntoView({ block: "center" });
  }
  shownTopic = topic;
  byId("details").ariaBusy = "false";
}
