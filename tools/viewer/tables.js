// A table that sorts by the column that was last clicked.
import { element, link, refill } from "./dom.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number} value
 * @property {(value: number) => string} text
 * @property {boolean} [shaded] For percentages.
 */

/**
 * @template Row
 * @param {object} table
 * @param {string} table.title
 * @param {(row: Row) => (Node | string)[]} table.name
 * @param {Column<Row>[]} table.columns
 * @param {Row[]} table.rows
 * @param {Row} [table.total]
 * @param {(row: Row) => boolean} [table.isCurrent]
 */
export function makeTable({ title, name, columns, rows, total, isCurrent }) {
  const makeRow = (/** @type {Row} */ row) => {
    const cells = columns.map(({ value, text, shaded }) => {
      const number = value(row);
      const cell = element(
        "td",
        { title: Number.isNaN(number) ? "no data" : String(number) },
        text(number),
      );
      if (shaded && number > 0) cell.style.background = `rgb(214 110 50 / ${0.7 * number}%)`;
      return cell;
    });
    const first = element("td", {}, ...(row === total ? ["all"] : name(row)));
    return element(
      "tr",
      { className: row !== total && isCurrent?.(row) ? "current" : "" },
      first,
      ...cells,
    );
  };
  const body = element("tbody", {}, ...rows.map(makeRow));
  /** @type {Column<Row> | null} */
  let descending = null;
  const heads = columns.map((column) => {
    const sort = () => {
      descending = descending === column ? null : column;
      const sign = descending ? -1 : 1;
      const sorted = [...rows].sort(
        (a, b) => sign * ((column.value(a) || 0) - (column.value(b) || 0)),
      );
      refill(body, sorted.map(makeRow));
    };
    return element("th", { scope: "col" }, link(column.title, sort));
  });
  const head = element(
    "thead",
    {},
    element("tr", {}, element("th", { scope: "col" }, title), ...heads),
  );
  return element("table", {}, head, body, element("tfoot", {}, ...(total ? [makeRow(total)] : [])));
}
