// A pixel's counts: in short for the one under the cursor, and in full for the one that is pinned.
import { page } from "./data.js";
import { element, link, remark } from "./dom.js";
import { grouped } from "./format.js";
import { ownMapLink, placeLinks } from "./links.js";
import { countsIn, evaluate, hasMap, isRate, partOf, valueText } from "./metrics.js";
import { currentAllocation, pixelIn, update } from "./state.js";

/**
 * Returns a function that gives a metric's value in the pixel as text, or "" if it has none.
 * @param {Profile} report @param {string | null} allocation @param {Point} pixel
 */
async function readPixel(report, allocation, pixel) {
  const region = { ...pixel, width: 1, height: 1 };
  const [frame, part] = await Promise.all(
    [report, partOf(report, allocation)].map(({ pixels }) => countsIn(report, pixels, region)),
  );
  return (/** @type {Metric} */ metric) => {
    const count = (/** @type {string} */ map) => (metric.of_allocation ? part : frame)[map] ?? NaN;
    const value = evaluate(metric, count);
    if (Number.isNaN(value)) return "";
    if (!isRate(metric)) return metric.is_time ? valueText(metric, value) : grouped(value);
    const [top, bottom] = [metric.part, metric.whole].map((terms) =>
      grouped(evaluate({ ...metric, part: terms, whole: [] }, count)),
    );
    return `${valueText(metric, value)} (${top}/${bottom})`;
  };
}

/** @param {Profile} report @param {Metric} shown @param {string | null} allocation @param {Point} pixel */
export async function describePixel(report, shown, allocation, pixel) {
  const textOf = await readPixel(report, allocation, pixel);
  const describe = (/** @type {Metric} */ metric) => `${metric.title} ${textOf(metric) || "–"}`;
  const rates = page.metrics.filter(({ id }) => ["branching", "l1", "l2"].includes(id));
  return `Pixel ${pixel.x}, ${pixel.y}: ${describe(shown)}\n${rates.map(describe).join(" · ")}`;
}

/** @param {Profile} report */
export async function pixelTab(report) {
  const pixel = pixelIn(report);
  if (!pixel) return [remark("Click a pixel of a map, or press Enter on one, to pin it.")];
  const allocation = currentAllocation();
  const textOf = await readPixel(report, allocation, pixel);
  const nameOf = (/** @type {Metric} */ { id, name, title, of_allocation }) => {
    if (id.startsWith("line:")) return placeLinks(report, { name });
    if (id.startsWith("buffer:")) return ownMapLink(report, "buffer", name, title);
    const text = of_allocation && allocation !== null ? `${allocation}: ${title}` : title;
    return link(text, () => update({ metric: id }));
  };
  const rows = page.metrics
    .filter((metric) => hasMap(report, metric, metric.of_allocation ? allocation : null))
    .filter((metric) => textOf(metric) !== "")
    .map((metric) =>
      element("tr", {}, element("td", {}, nameOf(metric)), element("td", {}, textOf(metric))),
    );
  return [
    element("h3", {}, `Pixel ${pixel.x}, ${pixel.y}`),
    element("table", {}, element("tbody", {}, ...rows)),
  ];
}
