// The Changes tab: the differences between the base report and the current one.
import { page } from "./data.js";
import { element, remark } from "./dom.js";
import { decimal, duration, percentage, signed } from "./format.js";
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
      return isRate ? change : percentage(change, value(before));
    },
    text: (change) => signed(change, decimal) + (isRate || Number.isNaN(change) ? "" : "%"),
  };
}

/** @param {Pair<object>} pair */
const pairName = ({ name, before, after }) => [
  name,
  ...(before && after ? [] : [element("code", {}, before ? "gone" : "new")]),
];

/** @param {Profile} after */
export function changesTab(after) {
  const before = page.reports[state.base];
  const tables = [remark(`From ${before.caption} to ${after.caption}.`)];
  const unlike = after.unlike[state.base];
  if (unlike.counts)
    return [...tables, element("p", {}, `${unlike.counts}. So no change is given.`)];
  const measured = after.measured_changes[state.base];
  if (measured) tables.push(element("p", {}, `Measured time: ${measured}.`));
  if (unlike.time) tables.push(element("p", {}, `${unlike.time}. So no change of time is given.`));
  else if (before.cost && after.cost) {
    /** @type {import("./tables.js").Column<Pair<NamedCost>>[]} */
    const columns = [
      { title: "Before", value: (row) => row.before?.seconds ?? NaN, text: duration },
      { title: "After", value: (row) => row.after?.seconds ?? NaN, text: duration },
      changeOf({ title: "Change", value: (part) => part.seconds, text: duration }),
    ];
    const [total] = pairUp([{ ...before.cost, name: "" }], [{ ...after.cost, name: "" }]);
    const rows = pairUp(before.cost.buffers, after.cost.buffers);
    rows.sort((a, b) => (b.before?.seconds ?? 0) - (a.before?.seconds ?? 0));
    tables.push(
      makeTable({ title: `Modelled ${after.time_name}`, name: pairName, columns, rows, total }),
    );
  }
  const columns = trafficColumns([before, after]).map(changeOf);
  for (const [title, key] of /** @type {const} */ ([
    ["Allocation", "allocations"],
    ["Pass", "passes"],
    ["Scope", "scopes"],
  ])) {
    const rows = pairUp(/** @type {NamedTraffic[]} */ (before[key]), after[key]);
    /** @type {Pair<Traffic> | undefined} */
    const total = key === "allocations" ? { name: "", before, after } : undefined;
    if (rows.length > 0) tables.push(makeTable({ title, name: pairName, columns, rows, total }));
  }
  return tables;
}
