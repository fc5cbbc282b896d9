// The Counters and Branches tabs. Clicking a name shows its map.
import { element, link } from "./dom.js";
import { brief, percent, percentage } from "./format.js";
import { placeLinks } from "./links.js";
import { state, update } from "./state.js";
import { makeTable } from "./tables.js";

/** @param {string} kind */
export const ofEvents = (kind) => ({
  name: (/** @type {{name: string, code?: string}} */ { name, code }) => [
    link(name, () => update({ metric: `${kind}:${name}` })),
    ...(code ? [element("code", {}, code)] : []),
  ],
  isCurrent: (/** @type {{name: string}} */ { name }) => state.metric === `${kind}:${name}`,
});

/** @param {Profile} report */
export function countersTab({ counters }) {
  /** @type {import("./tables.js").Column<Counter>[]} */
  const columns = [
    { title: "Total", value: (row) => row.total, text: brief },
    { title: "Calls", value: (row) => row.calls, text: brief },
  ];
  return [makeTable({ ...ofEvents("count"), title: "Counter", columns, rows: counters })];
}

/** @type {import("./tables.js").Column<Branch>[]} */
export const branchColumns = [
  { title: "Executions", value: (row) => row.executions, text: brief },
  {
    title: "Divergent",
    value: (row) => percentage(row.divergent, row.executions),
    text: percent,
    shaded: true,
  },
  {
    title: "Lanes active",
    value: (row) => percentage(row.active_lanes, 32 * row.executions),
    text: percent,
  },
  {
    title: "Taken",
    value: (row) => percentage(row.taken_lanes, row.active_lanes),
    text: percent,
  },
];

/** @param {Profile} report */
export function branchesTab(report) {
  const { branches, code } = report;
  const { isCurrent } = ofEvents("divergence");
  const name = (/** @type {Branch} */ row) => [
    placeLinks(report, row),
    ...(row.mapped ? [" · ", link("map", () => update({ metric: `divergence:${row.name}` }))] : []),
    ...(row.code ? [element("code", {}, row.code)] : []),
  ];
  const rows = code ? [...branches].sort((a, b) => b.divergent - a.divergent) : branches;
  return [makeTable({ name, isCurrent, title: "Branch", columns: branchColumns, rows })];
}
