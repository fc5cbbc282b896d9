// The counts of the pixel under the cursor, as text.
import { page } from "./data.js";
import { grouped } from "./format.js";
import { countsIn, evaluate, hasMap, isRate, partOf, valueText } from "./metrics.js";

/**
 * Lists a pixel's metrics: the displayed one, then the frame's, then the allocation's, a line each.
 * @param {Profile} report @param {Metric} shown @param {string | null} allocation @param {Point}
 * pixel
 */
export async function describePixel(report, shown, allocation, pixel) {
  const region = { ...pixel, width: 1, height: 1 };
  const [frame, part] = await Promise.all(
    [report, partOf(report, allocation)].map(({ pixels }) => countsIn(report, pixels, region)),
  );
  const describe = (/** @type {Metric} */ metric) => {
    const count = (/** @type {string} */ map) => (metric.of_allocation ? part : frame)[map] ?? NaN;
    const value = evaluate(metric, count);
    if (Number.isNaN(value)) return `${metric.title}: no data`;
    if (!isRate(metric)) return `${metric.title} ${grouped(value)}`;
    const [top, bottom] = [metric.part, metric.whole].map((terms) =>
      grouped(evaluate({ ...metric, part: terms, whole: [] }, count)),
    );
    return `${metric.title} ${valueText(metric, value)} (${top}/${bottom})`;
  };
  const [ofFrame, ofPart] = [false, true].map((wanted) =>
    page.metrics
      .filter(
        (metric) =>
          metric.of_allocation === wanted && !/^(line|buffer|scope|pass):/.test(metric.id),
      )
      .filter((metric) => hasMap(report, metric, wanted ? allocation : null))
      .map(describe)
      .join(" · "),
  );
  return `Pixel ${pixel.x}, ${pixel.y}: ${describe(shown)}\n${ofFrame}\n${allocation ?? "All allocations"}: ${ofPart}`;
}
