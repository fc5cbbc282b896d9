// The tables of loads and stores: by allocation, line, scope and pass.
import { page } from "./data.js";
import { element, link } from "./dom.js";
import { brief, decimal } from "./format.js";
import { ownMapLink, placeLinks, showAllocation } from "./links.js";
import { asMapCounts, evaluate, valueText } from "./metrics.js";
import { currentAllocation, state } from "./state.js";
import { makeTable } from "./tables.js";

/** @template Row @typedef {import("./tables.js").Column<Row>} Column */

/** The makeTable() options common to all tables with a row for each allocation. */
export const ofAllocations = {
  title: "Allocation",
  name: (/** @type {{name: string}} */ { name }) => [link(name, () => showAllocation(name))],
  isCurrent: (/** @type {{name: string}} */ { name }) => name === currentAllocation(),
};

/**
 * @template Row @param {(row: Row) => Record<string, number>} countsOf @param {string[]} ids
 * @returns {Column<Row>[]}
 */
export function metricColumns(countsOf, ...ids) {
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
const isUsed = (/** @type {Traffic} */ row) =>
  row.totals.sectors + row.stores.sectors + row.atomics.sectors > 0;

/** @param {Traffic[]} rows @returns {Column<Traffic>[]} */
export function trafficColumns(rows) {
  /** @type {Column<Traffic>[]} */
  const writes = [
    { title: "Stored sectors", value: (row) => row.stores.sectors, text: brief },
    { title: "Atomic sectors", value: (row) => row.atomics.sectors, text: brief },
  ];
  return [
    ...metricColumns(totalsOf, "requests"),
    {
      title: "Sectors a request",
      value: ({ totals }) => totals.sectors / totals.requests,
      text: decimal,
    },
    ...metricColumns(totalsOf, "branching", "used", "l1", "l2", "l2-bytes", "dram-bytes"),
    ...writes.filter(({ value }) => rows.some((row) => value(row) > 0)),
  ];
}

/** @param {Profile} report */
export function allocationsTab(report) {
  const rows = /** @type {NamedTraffic[]} */ (report.allocations.filter(isUsed));
  const total = { ...report, name: "" };
  return [makeTable({ ...ofAllocations, columns: trafficColumns(rows), rows, total })];
}

/** @param {Profile} report */
export function linesTab(report) {
  const name = (/** @type {Site} */ site) => [
    Object.assign(placeLinks(report, site), { title: site.file }),
    element("code", {}, site.code),
  ];
  const rows = report.sites.filter(isUsed).sort((a, b) => b.totals.sectors - a.totals.sectors);
  const isCurrent = (/** @type {Site} */ site) =>
    state.metric === `line:${site.name}` || site.allocations.some(ofAllocations.isCurrent);
  return [makeTable({ title: "Line", name, columns: trafficColumns(rows), rows, isCurrent })];
}

/** @param {Profile} report @param {string} title @param {NamedTraffic[]} rows */
function namedTable(report, title, rows) {
  const kind = title.toLowerCase();
  return makeTable({
    title,
    name: (row) => [ownMapLink(report, kind, row.name)],
    isCurrent: (row) => state.metric === `${kind}:${row.name}`,
    columns: trafficColumns(rows),
    rows,
  });
}

/** @param {Profile} report */
export const scopesTab = (report) => [namedTable(report, "Scope", report.scopes)];

/** @param {Profile} report */
export const passesTab = (report) => [namedTable(report, "Pass", report.passes)];
