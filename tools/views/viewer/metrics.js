// Computes metrics from per-pixel counts. Rates are percentages, and NaN means no data.
import { loadMap } from "./data.js";
import { brief, decimal, duration, percent, percentage, signed, sum } from "./format.js";

/** @param {Metric} metric */
export const isRate = (metric) => metric.whole.length > 0;

/** The allocations that had loads. @param {Profile} report */
export const loadedParts = (report) =>
  report.allocations.filter(({ totals }) => totals.sectors > 0);

/**
 * The named allocation, or the whole report for null. An unknown name gives an entry with no maps.
 * @param {Profile} report @param {string | null} name
 * @returns {{pixels: MapNumbers, totals?: Totals}}
 */
export function partOf(report, name) {
  if (name === null) return report;
  return report.allocations.find((allocation) => allocation.name === name) ?? { pixels: {} };
}

/** @param {Profile} report @param {Metric} metric @param {string | null} allocation */
export const hasMap = (report, metric, allocation) =>
  metric.part[0].map in partOf(report, allocation).pixels;

/** @param {Metric} metric @param {(map: string) => number} count */
export function evaluate(metric, count) {
  const add = (/** @type {Terms} */ terms) =>
    sum(terms.map(({ map, factor }) => factor * count(map)));
  return isRate(metric) ? percentage(add(metric.part), add(metric.whole)) : add(metric.part);
}

/** Totals under the same keys as the pixel maps, so that evaluate() works on both.
 * @param {Totals} totals @returns {Record<string, number>} */
export function asMapCounts(totals) {
  const { sectors, l1_hits, dram_sectors } = totals;
  return { ...totals, l2_bytes: 32 * (sectors - l1_hits), dram_bytes: 32 * dram_sectors };
}

/** @param {Metric} metric @param {number} value */
export const valueText = (metric, value) =>
  isRate(metric) ? percent(value) : metric.is_time ? duration(value * 1e-9) : brief(value);

/** @param {Metric} metric @param {number} change */
export const changeText = (metric, change) =>
  isRate(metric)
    ? `${signed(change, decimal)} points`
    : signed(change, (size) => valueText(metric, size));

/** Computes a metric for each pixel (`values`) and for the whole frame (`overall`).
 * @param {Profile} report @param {Metric} metric @param {string | null} allocation */
export async function measure(report, metric, allocation) {
  if (!hasMap(report, metric, allocation))
    return { values: new Float64Array(report.width * report.height).fill(NaN), overall: NaN };
  const { pixels, totals } = partOf(report, allocation);
  const overall = totals ? asMapCounts(totals) : {};
  const add = async (/** @type {Terms} */ terms) => {
    const sums = new Float64Array(report.width * report.height);
    const maps = await Promise.all(terms.map(({ map }) => loadMap(report, pixels[map])));
    terms.forEach(({ map, factor }, term) => {
      const counts = maps[term];
      let total = 0;
      for (let i = 0; i < sums.length; ++i) {
        sums[i] += factor * counts[i];
        total += counts[i];
      }
      if (!metric.has_totals) overall[map] = total;
    });
    return sums;
  };
  const [values, whole] = await Promise.all([
    add(metric.part),
    isRate(metric) && add(metric.whole),
  ]);
  if (whole) for (let i = 0; i < values.length; ++i) values[i] = percentage(values[i], whole[i]);
  return { values, overall: evaluate(metric, (map) => overall[map] ?? 0) };
}

/**
 * Sums each of the maps in `pixels` over a rectangle of the frame.
 * @param {Profile} report @param {MapNumbers} pixels @param {Rectangle} region
 * @returns {Promise<Record<string, number>>}
 */
export async function countsIn(report, pixels, { x, y, width, height }) {
  const entries = Object.entries(pixels).map(async ([key, number]) => {
    const counts = await loadMap(report, number);
    let total = 0;
    for (let row = y; row < y + height; ++row) {
      for (let i = row * report.width + x, end = i + width; i < end; ++i) total += counts[i];
    }
    return [key, total];
  });
  return Object.fromEntries(await Promise.all(entries));
}
