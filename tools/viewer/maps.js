// The left side: works out the panels' values, gives them one scale, and keeps them drawn.
import { loadMap, page } from "./data.js";
import { byId } from "./dom.js";
import { brief, decimal } from "./format.js";
import { bestColumns, planPanels } from "./layout.js";
import { isRate, measure, valueText } from "./metrics.js";
import { Panel, cursor, panelHelp } from "./panel.js";
import { describePixel } from "./readout.js";
import { Scale, drawColourBars, quantile } from "./scale.js";
import { currentAllocation, currentMetric, state, update } from "./state.js";

/** What is on the screen. `values` are those that the range controls apply to. */
export const shown = {
  panels: /** @type {Panel[]} */ ([]),
  scales: /** @type {Scale[]} */ ([]),
  values: /** @type {Float64Array[]} */ ([]),
  columns: /** @type {number | undefined} */ (undefined),
};
/** Of work that overlaps, only the latest may show its result. */
const latest = { maps: 0, readout: 0 };

/** A difference is that of the first two cells. @param {import("./layout.js").Cell[]} cells */
async function measureCells(cells) {
  const metric = currentMetric();
  const maps = await Promise.all(
    cells.map(({ kind, report, allocation }) =>
      kind === "map" ? measure(page.reports[report], metric, allocation) : null,
    ),
  );
  const [before, after] = maps;
  return maps.map((map, i) => {
    if (map) return { values: map.values, figure: valueText(metric, map.overall) };
    if (cells[i].kind === "image" || !before || !after) return { values: null, figure: "" };
    const change = after.overall - before.overall;
    return {
      values: after.values.map((value, pixel) => value - before.values[pixel]),
      figure:
        (change > 0 ? "+" : "") + (isRate(metric) ? `${decimal(change)} points` : brief(change)),
    };
  });
}

/** @param {Float64Array[]} maps @param {Float64Array | undefined} difference */
function chooseScales(maps, difference) {
  const rate = isRate(currentMetric());
  /** @param {number} low @param {number} high @param {string} colours @param {boolean} adjustable */
  const scale = (low, high, colours, adjustable) => {
    if (adjustable && !Number.isNaN(state.low)) low = state.low;
    if (adjustable && !Number.isNaN(state.high)) high = state.high;
    return new Scale(
      low,
      high,
      state.log,
      page.colours[colours],
      rate && colours !== "diverging" ? "%" : "",
    );
  };
  // A few outliers would leave a linear scale dark everywhere else.
  const most = () => (!state.log && quantile(maps, 0.999)) || quantile(maps, 1);
  const ofMaps = scale(0, rate ? 100 : most(), state.colours, !difference);
  if (!difference) return [ofMaps];
  const sizes = [difference.map((value) => Math.abs(value) || NaN)];
  const reach = Number(quantile(sizes, 0.99).toPrecision(2)) || quantile(sizes, 1) || 1;
  return [ofMaps, scale(-reach, reach, "diverging", true)];
}

/** @param {Profile} report */
async function loadImage(report) {
  if (report.image === null) return null;
  const colours = await loadMap(report, report.image);
  const picture = new ImageData(report.width, report.height);
  const bytes = new DataView(picture.data.buffer);
  for (let i = 0; i < colours.length; ++i) bytes.setUint32(4 * i, colours[i] * 256 + 255);
  return createImageBitmap(picture);
}

/** @param {import("./layout.js").Cell} cell @param {Float64Array | null} values */
async function showPixel({ kind, report, allocation }, values) {
  const turn = ++latest.readout;
  const { pixel } = cursor;
  drawPanels();
  let text = pixel ? await describePixel(page.reports[report], allocation, pixel) : panelHelp;
  if (pixel && values && kind === "difference") {
    text = `Change ${brief(values[pixel.y * page.reports[report].width + pixel.x])}. ${text}`;
  }
  if (turn === latest.readout) byId("readout").textContent = text;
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
  const turn = ++latest.maps;
  const grid = byId("panels");
  grid.ariaBusy = "true";
  const { cells, columns, notice } = planPanels();
  const measured = await measureCells(cells);
  if (turn !== latest.maps) return;
  const valuesOf = (/** @type {string} */ kind) =>
    measured.flatMap(({ values }, i) => (values && cells[i].kind === kind ? [values] : []));
  const [difference] = valuesOf("difference");
  const scales = chooseScales(valuesOf("map"), difference);

  const making = cells.map(async (cell, i) => {
    const { values, figure } = measured[i];
    const panel = new Panel(cell.report, cell.caption, figure, () => showPixel(cell, values));
    panel.element.style.gridArea = cell.area ?? "";
    if (!values || state.overlay > 0) panel.image = await loadImage(panel.report);
    if (values) {
      const picture = new ImageData(panel.report.width, panel.report.height);
      scales[cell.kind === "difference" ? 1 : 0].paint(values, picture);
      panel.map = await createImageBitmap(picture);
    }
    return panel;
  });
  const panels = await Promise.all(making);
  if (turn !== latest.maps) return;

  const focused = shown.panels.findIndex(({ canvas }) => canvas === document.activeElement);
  Object.assign(shown, {
    panels,
    scales,
    columns,
    values: difference ? [difference] : valuesOf("map"),
  });
  const { title, help } = currentMetric();
  byId("map-title").textContent =
    currentAllocation() === null ? title : `${currentAllocation()}: ${title}`;
  byId("map-help").textContent = help;
  byId("notice").textContent = notice ?? "";
  byId("readout").textContent = panelHelp;
  grid.replaceChildren(...panels.map((panel) => panel.element));
  panels[focused]?.canvas.focus();
  drawPanels();
  grid.ariaBusy = "false";
}

/** Narrows the range to all but the outer hundredths of the values. */
export function fitRange() {
  const [low, high] = [0.01, 0.99].map((share) =>
    Number(quantile(shown.values, share).toPrecision(3)),
  );
  const reach = Math.max(-low, high);
  update(shown.scales.length > 1 ? { low: -reach, high: reach } : { low, high });
}
