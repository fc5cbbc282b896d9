// Chooses the panels to show for the current state, and their positions in the grid.
import { page } from "./data.js";
import { loadedParts } from "./metrics.js";
import { currentAllocation, currentMetric, currentReport, showsImage, state } from "./state.js";

/**
 * @typedef {object} Cell
 * @property {"map" | "image" | "difference"} kind
 * @property {number} report
 * @property {Metric} metric
 * @property {string | null} allocation
 * @property {string} caption
 * @property {string} [area] A CSS grid area. Cells without one follow each other.
 */

const byNumberOrText = (/** @type {string} */ a, /** @type {string} */ b) =>
  Number(a) - Number(b) || a.localeCompare(b, "en", { numeric: true });

/** @param {Profile} report @param {string} key */
const labelOf = ({ labels }, key) => (Object.hasOwn(labels, key) ? labels[key] : "");

/**
 * Lays reports out with a column per value of the label `state.across`, and a row per combination
 * of the other labels. Returns a plain list if cells would collide or leave many gaps.
 * @param {Cell[]} cells
 */
function arrangeByLabels(cells) {
  const others = page.varying_labels.filter((key) => key !== state.across);
  const ranks = (/** @type {string[]} */ keys) => {
    const names = page.reports.map((report) => keys.map((key) => labelOf(report, key)).join(", "));
    const sorted = [...new Set(names)].sort(byNumberOrText);
    return names.map((name) => sorted.indexOf(name) + 1);
  };
  const [rows, columns] = [ranks(others), ranks([state.across])];
  const areas = rows.map((row, i) => `${row} / ${columns[i]}`);
  const count = Math.max(...columns);
  const hasGaps = count * Math.max(...rows) > 1.5 * cells.length;
  if (new Set(areas).size < areas.length || hasGaps) return { cells };
  cells.sort((a, b) => rows[a.report] - rows[b.report] || columns[a.report] - columns[b.report]);
  if (others.length === 0) return { cells };
  return { cells: cells.map((cell) => ({ ...cell, area: areas[cell.report] })), columns: count };
}

/** @returns {{cells: Cell[], columns?: number, notice?: string}} */
export function planPanels() {
  const report = currentReport();
  /** @param {number} index @param {Partial<Cell>} rest @returns {Cell} */
  const cell = (index, rest = {}) => ({
    kind: "map",
    report: index,
    metric: currentMetric(),
    allocation: currentAllocation(),
    caption: page.reports[index].caption,
    ...rest,
  });
  const base = page.reports[state.base];
  if (base) {
    const cells = [cell(state.base), cell(state.report)];
    if (base.width !== report.width || base.height !== report.height) {
      return { cells, notice: "The two frames differ in size, so there is no difference map." };
    }
    const { time } = report.unlike[state.base];
    if (time && currentMetric().is_time)
      return { cells, notice: `${time}. So there is no difference map.` };
    return {
      cells: [
        ...cells,
        cell(state.report, {
          kind: "difference",
          caption: `${report.caption} minus ${base.caption}`,
        }),
      ],
    };
  }
  const image =
    report.image === null ? [] : [cell(state.report, { kind: "image", caption: "Rendered frame" })];
  if (showsImage()) return { cells: image };
  if (state.allocation === "each" && currentMetric().of_allocation) {
    return {
      cells: [
        ...image,
        ...loadedParts(report).map(({ name }) =>
          cell(state.report, { allocation: name, caption: name }),
        ),
      ],
    };
  }
  if (page.reports.length === 1) return { cells: [...(page.live ? image : []), cell(0)] };
  return arrangeByLabels(page.reports.map((_, index) => cell(index)));
}

/** The number of columns that shows the frames largest. @param {number} count @param {HTMLElement} grid */
export function bestColumns(count, { clientWidth, clientHeight }) {
  const { width, height } = currentReport();
  const sizes = Array.from({ length: count }, (_, i) =>
    Math.min(
      clientWidth / (i + 1) / width,
      (clientHeight / Math.ceil(count / (i + 1)) - 24) / height,
    ),
  );
  return Math.max(1, sizes.indexOf(Math.max(...sizes)) + 1);
}
