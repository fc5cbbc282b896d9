// The counts of the pixel under the cursor, as text.
import { page } from "./data.js";
import { grouped } from "./format.js";
import { countsIn, evaluate, isRate, partOf, valueText } from "./metrics.js";

/** @param {Profile} report @param {string | null} allocation @param {Point} pixel */
export async function describePixel(report, allocation, pixel) {
  const region = { ...pixel, width: 1, height: 1 };
  const [frame, part] = await Promise.all(
    [report, partOf(report, allocation)].map(({ pixels }) => countsIn(report, pixels, region)),
  );
  const describe = (/** @type {Metric} */ metric) => {
    const count = (/** @type {string} */ map) => (metric.of_allocation ? part : frame)[map] ?? 0;
    const value = evaluate(metric, count);
    if (!isRate(metric)) return `${metric.title} ${grouped(value)}`;
    if (Number.isNaN(value)) return `${metric.title}: no data`;
    const [top, bottom] = [metric.part, metric.whole].map((terms) =>
      grouped(evaluate({ ...metric, part: terms, whole: [] }, count)),
    );
    return `${metric.title} ${valueText(metric, value)} (${top}/${bottom})`;
  };
  const [ofFrame, ofPart] = [false, true].map((wanted) =>
    page.metrics
      .filter((metric) => metric.of_allocation === wanted)
      .map(describe)
      .join(" · "),
  );
  return `Pixel ${pixel.x}, ${pixel.y}: ${ofFrame}\n${allocation ?? "All allocations"}: ${ofPart}`;
}
