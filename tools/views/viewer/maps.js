// The left-hand pane: computes the maps' values, chooses their colour scales, and draws the panels.
import { loadImage, page } from "./data.js";
import { byId } from "./dom.js";
import { percent, percentage, signed } from "./format.js";
import { bestColumns, planPanels } from "./layout.js";
import { changeText, hasMap, isRate, measure, valueText } from "./metrics.js";
import { Panel, cursor, panelHelp } from "./panel.js";
import { describePixel } from "./readout.js";
import { Scale, automaticScale, drawColourBars, quantile } from "./scale.js";
import { currentAllocation, currentMetric, showsImage, state, update } from "./state.js";

/** @typedef {import("./layout.js").Cell} Cell */

/** The panels on screen. `values` holds the maps that the Low and High controls apply to. */
export const shown = {
  panels: /** @type {Panel[]} */ ([]),
  scales: /** @type {Scale[]} */ ([]),
  values: /** @type {Float64Array[]} */ ([]),
  /** For each map in `values`, the panel that shows it. */
  owners: /** @type {Panel[]} */ ([]),
  columns: /** @type {number | undefined} */ (undefined),
};
/** Sequence numbers of asynchronous updates, so that a slow one cannot overwrite a newer one. */
const latest = { maps: 0, readout: 0 };

/** Formats a whole-frame value, and adds "of memory time" if the map's title does not say so.
 * @param {Cell} cell @param {number} value */
function figureText({ metric, report }, value) {
  if (!metric.is_time || Number.isNaN(value)) return valueText(metric, value);
  const { time_name } = page.reports[report];
  return (
    valueText(metric, value) +
    (time_name === page.time_name || metric.id === "time" ? "" : ` of ${time_name}`)
  );
}

/** Formats the change in a whole-frame value between two reports.
 * @param {Cell} cell @param {number} before @param {number} after */
function frameChangeText({ metric, report }, before, after) {
  if (page.reports[report].unlike[state.base]?.counts) return "not comparable";
  const relative = metric.is_time ? percentage(after - before, before) : NaN;
  return (
    changeText(metric, after - before) +
    (Number.isNaN(relative) ? "" : ` (${signed(relative, percent)})`)
  );
}

/** Computes each panel's values. A difference is cell 1 minus cell 0. @param {Cell[]} cells */
async function measureCells(cells) {
  const maps = await Promise.all(
    cells.map(({ kind, report, metric, allocation }) =>
      kind === "map" ? measure(page.reports[report], metric, allocation) : null,
    ),
  );
  const [before, after] = maps;
  return maps.map((map, i) => {
    const { kind } = cells[i];
    if (map) return { values: map.values, figure: figureText(cells[i], map.overall) };
    if (kind === "image" || !before || !after) return { values: null, figure: "" };
    return {
      values: after.values.map((value, pixel) => value - before.values[pixel]),
      figure: frameChangeText(cells[i], before.overall, after.overall),
    };
  });
}

/** A warning about data missing from a panel's map, or "". @param {Cell} cell @returns {string} */
function caveatOf({ kind, report: index, metric, allocation }) {
  const report = page.reports[index];
  const choice = metric.id + (allocation === null ? "" : `:${allocation}`);
  if (kind === "difference")
    return [index, state.base].some((side) => page.reports[side].left_out[choice]?.omits_work)
      ? "The figure includes the work that the maps leave out"
      : "";
  if (kind !== "map") return "";
  if (!hasMap(report, metric, allocation)) return `No data: ${report.caption} has no such map`;
  return report.left_out[choice]?.note ?? "";
}

/** The scale with the user's Low and High. @param {Scale} scale */
function adjusted(scale) {
  if (state.low >= state.high) return scale;
  const low = Number.isNaN(state.low) ? scale.low : state.low;
  const high = Number.isNaN(state.high) ? scale.high : state.high;
  return new Scale(low, high, scale.log, scale.colours, scale.text);
}

/** @param {Float64Array[]} maps @param {Float64Array | undefined} difference */
function chooseScales(maps, difference) {
  if (maps.length === 0) return [];
  const metric = currentMetric();
  const ofMaps = automaticScale(metric, maps, state.log, state.colours);
  if (!difference) return [adjusted(ofMaps).noteClipping(maps)];
  const sizes = [difference.map((value) => Math.abs(value) || NaN)];
  const limit = Number(quantile(sizes, 0.99).toPrecision(2)) || quantile(sizes, 1) || 1;
  const ofChanges = new Scale(
    -limit,
    limit,
    state.log && !isRate(metric),
    page.colours.diverging,
    (change) => changeText(metric, change),
  );
  return [ofMaps.noteClipping(maps), adjusted(ofChanges).noteClipping([difference])];
}

/** Explains why the user's Low and High are not in effect, or returns "". @param {Scale} scale */
function rangeNotice({ high }) {
  if (state.low >= state.high) return "Low must be below High, so the scale is automatic.";
  return high === state.low + 1 && Number.isNaN(state.high)
    ? "Low lies above the automatic High. Set High too."
    : "";
}

/** @param {Cell} cell @param {Float64Array | null} values */
async function showPixel({ kind, report, metric, allocation }, values) {
  const sequence = ++latest.readout;
  const { pixel } = cursor;
  drawPanels();
  // Keep the last readout when the pointer leaves, so that it can be scrolled and copied.
  if (!pixel) return;
  let text = await describePixel(page.reports[report], metric, allocation, pixel);
  if (values && kind === "difference")
    text = `Change ${changeText(metric, values[pixel.y * page.reports[report].width + pixel.x])}. ${text}`;
  if (sequence === latest.readout) byId("readout").textContent = text;
}

export function drawPanels() {
  const grid = byId("panels");
  const columns = shown.columns ?? bestColumns(shown.panels.length, grid);
  grid.style.gridTemplateColumns = `repeat(${columns}, minmax(0, 1fr))`;
  const several = shown.panels.some(({ index }) => index !== shown.panels[0].index);
  for (const panel of shown.panels) {
    panel.element.classList.toggle("current", several && panel.index === state.report);
    panel.draw();
  }
  drawColourBars(/** @type {HTMLCanvasElement} */ (byId("colour-bar")), shown.scales);
}

export async function showMaps() {
  const sequence = ++latest.maps;
  const grid = byId("panels");
  grid.ariaBusy = "true";
  const { cells, columns, notice } = planPanels();
  const measured = await measureCells(cells);
  if (sequence !== latest.maps) return;
  const valuesOf = (/** @type {string} */ kind) =>
    measured.flatMap(({ values }, i) => (values && cells[i].kind === kind ? [values] : []));
  const [difference] = valuesOf("difference");
  const scales = chooseScales(valuesOf("map"), difference);

  const pending = cells.map(async (cell, i) => {
    const { values, figure } = measured[i];
    const scale = scales[cell.kind === "difference" ? 1 : 0];
    const panel = new Panel(
      cell.report,
      { caption: cell.caption, figure, caveat: caveatOf(cell) },
      () => showPixel(cell, values),
    );
    panel.element.style.gridArea = cell.area ?? "";
    if (!values || state.overlay > 0) panel.image = await loadImage(panel.report);
    if (values) {
      const picture = new ImageData(panel.report.width, panel.report.height);
      scale.paint(values, picture);
      panel.map = await createImageBitmap(picture);
    }
    return panel;
  });
  const panels = await Promise.all(pending);
  if (sequence !== latest.maps) return;

  const focused = shown.panels.findIndex(({ canvas }) => canvas === document.activeElement);
  Object.assign(shown, {
    panels,
    scales,
    columns,
    values: difference ? [difference] : valuesOf("map"),
    owners: panels.filter((_, i) => cells[i].kind === (difference ? "difference" : "map")),
  });
  const { title, help } = showsImage() ? { title: "Rendered frame", help: "" } : currentMetric();
  byId("map-title").textContent =
    currentAllocation() === null ? title : `${currentAllocation()}: ${title}`;
  byId("map-help").textContent = help;
  byId("notice").textContent = notice ?? scales.map(rangeNotice).pop() ?? "";
  byId("readout").textContent = panelHelp;
  grid.replaceChildren(...panels.map((panel) => panel.element));
  panels[focused]?.canvas.focus();
  drawPanels();
  grid.ariaBusy = "false";
}

/** Zooms to the highest pixel of the current report's map, or to the largest change. */
export function showPeak() {
  const index = Math.max(
    0,
    shown.owners.findIndex((panel) => panel.index === state.report),
  );
  const [values, panel] = [shown.values[index], shown.owners[index]];
  if (!values) return;
  const peak = values.reduce(
    (best, value, i) => (Math.abs(value) > (Math.abs(values[best]) || 0) ? i : best),
    0,
  );
  if (!values[peak]) {
    byId("notice").textContent = "This map is empty, so it has no peak.";
    return;
  }
  const { width, height } = panel.report;
  const pixel = { x: peak % width, y: Math.floor(peak / width) };
  update({
    zoom: Math.max(1, width / 64),
    ...(width > 64 && { x: (pixel.x + 0.5) / width, y: (pixel.y + 0.5) / height }),
  });
  panel.canvas.focus();
  panel.moveCursor(pixel);
}

/** Sets the colour scale to run from the 1st to the 99th percentile of the values. */
export function fitRange() {
  if (shown.values.length === 0) return;
  const [low, high] = [0.01, 0.99].map((fraction) =>
    Number(quantile(shown.values, fraction).toPrecision(3)),
  );
  const limit = Math.max(-low, high);
  update(shown.scales.length > 1 ? { low: -limit, high: limit } : { low, high });
}
