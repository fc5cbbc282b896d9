// All that the page shows follows from this state, which is kept in the URL's fragment.
import { page } from "./data.js";
import { clamp } from "./format.js";

const defaults = {
  /** The id of a metric, or "overview" for the maps of the first picture. */
  metric:
    page.reports.length === 1
      ? "overview"
      : page.reports.every(({ cost }) => cost)
        ? "cost"
        : "l2-bytes",
  /** "all", "each", or a colon and a name. */
  allocation: "all",
  colours: "uniform",
  log: false,
  /** The ends of the scale; NaN for automatic. */
  low: NaN,
  high: NaN,
  /** The share of the rendered image that shows through the map. */
  overlay: 0,
  /** The report of the tables, and the one that is subtracted from it, or -1. */
  report: 0,
  base: -1,
  /** Whether the tables are of the base instead, since its map was clicked last. */
  of_base: false,
  /** The label whose values make the columns. */
  across: page.varying_labels[0] ?? "",
  /** With the point in the middle of the panels, in shares of the frame. */
  zoom: 1,
  x: 0.5,
  y: 0.5,
  /** WxH+X+Y, in pixels. */
  region: "",
  tab: "findings",
  /** What the tabs Source and Ray show. */
  file: "",
  ray: 0,
};

/** @typedef {typeof defaults} State */

export const state = { ...defaults };
export const wholeView = { zoom: 1, x: 0.5, y: 0.5 };
/** @type {((changed: (...keys: (keyof State)[]) => boolean) => void)[]} */
const listeners = [];
let pendingSave = 0;

export const currentReport = () => page.reports[state.report];
export const isOverview = () => state.metric === "overview" && state.base < 0;
/** In the overview, that of its first map. */
export const currentMetric = () =>
  page.metrics.find(
    ({ id }) => id === (state.metric === "overview" ? currentReport().overview[0] : state.metric),
  ) ?? page.metrics[0];
export const currentAllocation = () =>
  currentMetric().of_allocation && state.allocation[0] === ":" ? state.allocation.slice(1) : null;

/** The part of the region that lies in the frame, if any does. @param {Profile} report */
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

/** A URL may be edited, or be one for other reports. */
function repair() {
  if (state.metric !== "overview" && !page.metrics.some(({ id }) => id === state.metric))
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

function saveToUrl() {
  const entries = Object.entries(state).filter(
    ([key, value]) => !Object.is(value, Reflect.get(defaults, key)),
  );
  history.replaceState(
    null,
    "",
    `#${new URLSearchParams(entries.map(([key, value]) => [key, String(value)]))}`,
  );
}

/** @param {Partial<State>} changes */
export function update(changes, everything = false) {
  const before = { ...state };
  // A range that was set by hand suits one quantity only.
  const { metric = state.metric, base = state.base } = changes;
  if (metric !== state.metric || base < 0 !== state.base < 0) state.low = state.high = NaN;
  Object.assign(state, changes);
  if (changes.report === state.base && changes.base === undefined) state.base = before.report;
  repair();
  // Browsers limit how often a page may change its URL.
  clearTimeout(pendingSave);
  pendingSave = window.setTimeout(saveToUrl, 100);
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
