// The Changes tab: the differences between the base report and the current one.
import { page } from "./data.js";
import { element, remark } from "./dom.js";
import { branchColumns } from "./events.js";
import { brief, decimal, duration, percent, percentage, signed } from "./format.js";
import { ownMapLink, placeLinks } from "./links.js";
import { state } from "./state.js";
import { makeTable } from "./tables.js";
import { trafficColumns } from "./traffic.js";

/** @template Part @typedef {{name: string, before?: Part, after?: Part}} Pair */

/** @template {{name: string}} Part @param {Part[]} before @param {Part[]} after @returns {Pair<Part>[]} */
function pairUp(before, after) {
  return [...new Set([...after, ...before].map(({ name }) => name))].map((name) => ({
    name,
    before: before.find((part) => part.name === name),
    after: after.find((part) => part.name === name),
  }));
}

/**
 * A column of the changes in `column`: in percent for a count, in percentage points for a rate.
 * @template Part @param {import("./tables.js").Column<Part>} column
 * @returns {import("./tables.js").Column<Pair<Part>>}
 */
function changeOf({ title, value, text }) {
  const isRate = text(1).endsWith("%");
  return {
    title: isRate ? `${title}, points` : title,
    value: ({ before, after }) => {
      if (!before || !after) return NaN;
      const change = value(after) - value(before);
      return isRate || change === 0 ? change : (100 * change) / value(before);
    },
    text: (change) => (change === Infinity ? "from 0" : signed(change, isRate ? decimal : percent)),
  };
}

/**
 * @template {{name: string}} Part
 * @param {Profile} report @param {string} title The kind of the parts.
 * @param {import("./tables.js").Column<Pair<Part>>[]} columns
 * @param {Pair<Part>[]} rows @param {Pair<Part>} [total]
 */
function pairTable(report, title, columns, rows, total) {
  const kind = title === "Allocation" ? "buffer" : title.toLowerCase();
  const name = (/** @type {Pair<Part>} */ pair) => [
    kind === "line" || kind === "branch"
      ? placeLinks(report, pair)
      : ownMapLink(report, kind, pair.name),
    ...(pair.before && pair.after ? [] : [element("code", {}, pair.before ? "gone" : "new")]),
  ];
  return rows.length > 0 ? [makeTable({ title, name, columns, rows, total })] : [];
}

/** @param {Profile} report @param {Cost} before @param {Cost} after */
function timeTables(report, before, after) {
  const mostRows = 12;
  /** @type {import("./tables.js").Column<Pair<NamedCost>>[]} */
  const columns = [
    { title: "Before", value: (row) => row.before?.seconds ?? NaN, text: duration },
    { title: "After", value: (row) => row.after?.seconds ?? NaN, text: duration },
    changeOf({ title: "Change", value: (part) => part.seconds, text: duration }),
  ];
  const size = (/** @type {Pair<NamedCost>} */ row) =>
    Math.abs((row.after?.seconds ?? 0) - (row.before?.seconds ?? 0));
  const [total] = pairUp([{ ...before, name: "" }], [{ ...after, name: "" }]);
  const tables = /** @type {const} */ ([
    ["Buffer", "buffers"],
    ["Pass", "passes"],
    ["Line", "lines"],
  ]).flatMap(([title, key]) => {
    const rows = pairUp(before[key], after[key]).sort((a, b) => size(b) - size(a));
    if (key === "passes" && rows.length === 1) return [];
    const sum = key === "buffers" ? total : undefined;
    return pairTable(report, title, columns, rows.slice(0, mostRows), sum);
  });
  return [element("h3", {}, `Modelled ${report.time_name}, the largest changes first`), ...tables];
}

/** @param {Profile} before @param {Profile} after */
function countTables(before, after) {
  const traffic = trafficColumns([before, after]).map(changeOf);
  /** @type {import("./tables.js").Column<Counter>} */
  const total = { title: "Total", value: (row) => row.total, text: brief };
  /** @type {import("./tables.js").Column<Loop>[]} */
  const ofLoops = [
    { title: "Iterations", value: (row) => row.iterations, text: brief },
    {
      title: "Lanes active",
      value: (row) => percentage(row.active_lanes, 32 * row.iterations),
      text: percent,
    },
  ];
  /** @param {"allocations" | "passes" | "scopes" | "sites"} key @returns {Pair<NamedTraffic>[]} */
  const parts = (key) => pairUp(/** @type {NamedTraffic[]} */ (before[key]), after[key]);
  const [all] = pairUp([{ ...before, name: "" }], [{ ...after, name: "" }]);
  const branches = (/** @type {Profile} */ report) =>
    report.branches.map((branch) => ({ ...branch, name: branch.place }));
  return [
    element("h3", {}, "Counts"),
    ...pairTable(after, "Allocation", traffic, parts("allocations"), all),
    ...pairTable(after, "Pass", traffic, parts("passes")),
    ...pairTable(after, "Scope", traffic, parts("scopes")),
    ...pairTable(after, "Line", traffic, parts("sites")),
    ...pairTable(after, "Counter", [changeOf(total)], pairUp(before.counters, after.counters)),
    ...pairTable(
      after,
      "Branch",
      branchColumns.map(changeOf),
      pairUp(branches(before), branches(after)),
    ),
    ...pairTable(after, "Loop", ofLoops.map(changeOf), pairUp(before.loops, after.loops)),
  ];
}

/** @param {Profile} after */
export function changesTab(after) {
  const before = page.reports[state.base];
  if (!before) return [remark("Choose a report under Difference from.")];
  const tables = [remark(`From ${before.caption} to ${after.caption}.`)];
  const unlike = after.unlike[state.base];
  if (unlike.counts)
    return [...tables, element("p", {}, `${unlike.counts}. So no change is given.`)];
  const measured = after.measured_changes[state.base];
  if (measured) tables.push(element("p", {}, `Measured time: ${measured}.`));
  if (unlike.time) tables.push(element("p", {}, `${unlike.time}. So no change of time is given.`));
  else if (before.cost && after.cost) tables.push(...timeTables(after, before.cost, after.cost));
  return [...tables, ...countTables(before, after)];
}
