// A table that sorts by the column that was last clicked.
import { element, link, refill } from "./dom.js";
import { exact } from "./format.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number} value
 * @property {(value: number) => string} text
 * @property {boolean} [shaded] Shade each cell by its value, which must be a percentage.
 * @property {string} [help]
 */

/**
 * Each table's sort order, keyed by its headings. It must outlive the table, which redraws replace.
 * @type {Map<string, {column: number, sign: number}>}
 */
const sortings = new Map();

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
      const cell = element("td", { title: exact(number) }, text(number));
      if (shaded && number > 0) cell.style.background = `rgb(214 110 50 / ${0.7 * number}%)`;
      return cell;
    });
    const first = element("td", {}, ...(row === total ? ["all"] : name(row)));
    if (Object(row).guessed) first.append(element("em", {}, " (guessed)"));
    return element(
      "tr",
      { className: row !== total && isCurrent?.(row) ? "current" : "" },
      first,
      ...cells,
    );
  };
  const key = JSON.stringify([title, ...columns.map((column) => column.title)]);
  const body = element("tbody");
  const fill = () => {
    const { column = -1, sign = 0 } = sortings.get(key) ?? {};
    const value = (/** @type {Row} */ row) => columns[column]?.value(row) || 0;
    refill(body, [...rows].sort((a, b) => sign * (value(a) - value(b))).map(makeRow));
    heads.forEach((head, i) =>
      head.setAttribute("aria-sort", i !== column ? "none" : sign < 0 ? "descending" : "ascending"),
    );
  };
  const heads = columns.map(({ title: heading, help = "" }, column) => {
    const sort = () => {
      const old = sortings.get(key);
      sortings.set(key, { column, sign: old?.column === column ? -old.sign : -1 });
      fill();
    };
    return element("th", { scope: "col", title: help }, link(heading, sort));
  });
  fill();
  const head = element(
    "thead",
    {},
    element("tr", {}, element("th", { scope: "col" }, title), ...heads),
  );
  const foot = element("tfoot", {}, ...(total ? [makeRow(total)] : []));
  return element("div", { className: "wide" }, element("table", {}, head, body, foot));
}
