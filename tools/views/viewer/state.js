// The viewer's state. It determines everything on screen, and is saved in the URL's fragment.
import { page } from "./data.js";
import { clamp } from "./format.js";

const defaults = {
  /** A metric's id, or "image" for the rendered frame. */
  metric: page.reports.every(({ measured }) => measured)
    ? "time"
    : page.reports.every(({ cost }) => cost)
      ? "cost"
      : "l2-bytes",
  /** "all" (summed), "each" (a panel per allocation), or ":NAME" for one allocation. */
  allocation: "all",
  colours: "uniform",
  log: false,
  /** The ends of the colour scale; NaN for automatic. */
  low: NaN,
  high: NaN,
  /** The opacity, from 0 to 1, of the rendered image drawn over the map. */
  overlay: 0,
  /** Indices of the current report, and of the base that is subtracted from it (-1 for none). */
  report: 0,
  base: -1,
  /** Whether the tables show the base report instead, because its panel was clicked last. */
  of_base: false,
  /** The report label whose values make the columns of the panel grid. */
  across: page.varying_labels[0] ?? "",
  /** The zoom factor, and the point at the panels' centre as fractions of the frame's size. */
  zoom: 1,
  x: 0.5,
  y: 0.5,
  /** The selected rectangle as WxH+X+Y, in pixels. */
  region: "",
  /** The pinned pixel as X,Y. */
  pixel: "",
  /** The id of the view in the right-hand pane. */
  tab: "findings",
  /** The name of the file in the Source view, and its marked line or 0. */
  file: "",
  line: 0,
  /** The index of the timeline in the Ray view. */
  ray: 0,
};

/** @typedef {typeof defaults} State */

export const state = { ...defaults };
export const wholeView = { zoom: 1, x: 0.5, y: 0.5 };
/** @type {((changed: (...keys: (keyof State)[]) => boolean) => void)[]} */
const listeners = [];
let pendingSave = 0;

export const currentReport = () => page.reports[state.report];
export const showsImage = () => state.metric === "image";
/** The selected metric. Over the rendered frame, the readout has the usual one. */
export const currentMetric = () =>
  page.metrics.find(({ id }) => id === (showsImage() ? defaults.metric : state.metric)) ??
  page.metrics[0];
export const canShowImage = () => page.reports.length === 1 && page.reports[0].image !== null;
export const currentAllocation = () =>
  currentMetric().of_allocation && state.allocation[0] === ":" ? state.allocation.slice(1) : null;

/** The selected region clipped to the frame, or null if that is empty. @param {Profile} report */
export function regionIn(report) {
  const [width, height, x, y] =
    /^(\d+)x(\d+)\+(\d+)\+(\d+)$/.exec(state.region)?.slice(1).map(Number) ?? [];
  const region = {
    x,
    y,
    width: Math.min(width, report.width - x),
    height: Math.min(height, report.height - y),
  };
  return region.width > 0 && region.height > 0 ? region : null;
}

/** The pinned pixel, or null if the frame has no such. @param {Profile} report */
export function pixelIn({ width, height }) {
  const [x, y] = /^(\d+),(\d+)$/.exec(state.pixel)?.slice(1).map(Number) ?? [];
  return x < width && y < height ? { x, y } : null;
}

/** Makes the state valid, since a URL may have been edited or copied from another page. */
function repair() {
  if (showsImage() ? !canShowImage() : !page.metrics.some(({ id }) => id === state.metric))
    state.metric = defaults.metric;
  if (!["each", ...page.allocations.map((name) => `:${name}`)].includes(state.allocation))
    state.allocation = "all";
  if (state.colours !== "afmhot") state.colours = defaults.colours;
  if (!page.reports[state.report]) state.report = 0;
  if (!page.reports[state.base] || page.reports.length < 2) state.base = -1;
  // A report is never subtracted from itself.
  if (state.base === state.report) state.report = state.base === 0 ? 1 : 0;
  if (!page.varying_labels.includes(state.across)) state.across = defaults.across;
  state.overlay = clamp(state.overlay, 0, 1);
  state.zoom = clamp(state.zoom, 1, 2 ** 16);
  state.x = clamp(state.x, 0, 1);
  state.y = clamp(state.y, 0, 1);
}

/** A change of any of these is a step that the browser's Back button undoes.
 * @type {(keyof State)[]} */
const stepKeys = ["metric", "allocation", "report", "base", "pixel", "tab", "file", "line", "ray"];

/** @param {State} saved */
function fragmentOf(saved) {
  const entries = Object.entries(saved).filter(
    ([key, value]) => !Object.is(value, Reflect.get(defaults, key)),
  );
  return `#${new URLSearchParams(entries.map(([key, value]) => [key, String(value)]))}`;
}

/** @param {State} before @param {boolean} isFromUrl */
function saveToUrl(before, isFromUrl) {
  clearTimeout(pendingSave);
  if (!isFromUrl && stepKeys.some((key) => before[key] !== state[key])) {
    history.replaceState(null, "", fragmentOf(before));
    history.pushState(null, "", fragmentOf(state));
  } else {
    // Browsers limit how often a page may change its URL.
    pendingSave = window.setTimeout(() => history.replaceState(null, "", fragmentOf(state)), 100);
  }
}

/** @param {Partial<State>} changes */
export function update(changes, everything = false) {
  const before = { ...state };
  // Reset the user's colour range when the metric changes or a difference is turned on or off.
  const { metric = state.metric, base = state.base } = changes;
  if (metric !== state.metric || base < 0 !== state.base < 0) state.low = state.high = NaN;
  Object.assign(state, changes);
  if (changes.report === state.base && changes.base === undefined) state.base = before.report;
  repair();
  saveToUrl(before, everything);
  for (const listener of listeners) {
    listener((...keys) => everything || keys.some((key) => !Object.is(before[key], state[key])));
  }
}

/** @param {(typeof listeners)[number]} listener */
export const onChange = (listener) => listeners.push(listener);

export function loadFromUrl() {
  const given = new URLSearchParams(location.hash.slice(1));
  const entries = Object.entries(defaults).map(([key, usual]) => {
    const text = given.get(key);
    if (text === null) return [key, usual];
    if (typeof usual === "number")
      return [key, Number.isFinite(Number(text)) ? Number(text) : usual];
    return [key, typeof usual === "boolean" ? text === "true" : text];
  });
  update(Object.fromEntries(entries), true);
}
