// The Region tab: the counts in the selected rectangle, and its modelled time by source line.
import { page } from "./data.js";
import { element, remark } from "./dom.js";
import { brief, duration, geometry, percent, percentage } from "./format.js";
import { asMapCounts, countsIn, evaluate, hasMap, loadedParts, valueText } from "./metrics.js";
import { currentMetric, regionIn, state } from "./state.js";
import { makeTable } from "./tables.js";
import { metricColumns, ofAllocations, ownMapLink } from "./traffic.js";

/**
 * Summing a map counts a request or sector once per pixel using it, so the sums get other titles.
 */
const perPixelTitles = new Map([
  ["Branching rate", "Branching rate that pixels met"],
  ["Sectors", "Sectors × pixels"],
  ["Requests", "Requests × pixels"],
  ["Instructions", "Instructions × pixels"],
  ["Shared wavefronts", "Shared wavefronts × pixels"],
]);

/** @param {Metric} metric */
const titleInRegion = ({ title, whole, has_totals }) =>
  perPixelTitles.get(title) ??
  (whole.length > 0 && has_totals ? `${title} that pixels met` : title);

/** @param {Profile} report @param {Record<string, number>} counts Map sums over the region. */
function lineTable(report, counts) {
  if (!report.cost || !(counts.cost > 0)) return [];
  const rows = page.metrics
    .filter((metric) => metric.id.startsWith("line:") && hasMap(report, metric, null))
    .map(({ name, part }) => ({ name, picoseconds: counts[part[0].map] }))
    .filter(({ picoseconds }) => picoseconds > 0)
    .sort((a, b) => b.picoseconds - a.picoseconds);
  const rest = rows.reduce((left, row) => left - row.picoseconds, counts.cost);
  if (rest > 0.005 * counts.cost) rows.push({ name: "lines with no map", picoseconds: rest });
  /** @type {import("./tables.js").Column<(typeof rows)[number]>[]} */
  const columns = [
    {
      title: `Modelled ${report.time_name}`,
      value: (row) => row.picoseconds * 1e-12,
      text: duration,
    },
    {
      title: "Of the region",
      value: (row) => percentage(row.picoseconds, counts.cost),
      text: percent,
      shaded: true,
    },
  ];
  const name = (/** @type {{name: string}} */ row) => [ownMapLink(report, "line", row.name)];
  const isCurrent = (/** @type {{name: string}} */ row) => state.metric === `line:${row.name}`;
  return [makeTable({ title: "Line", name, columns, rows, isCurrent })];
}

/** @param {Profile} report */
export async function regionTab(report) {
  const region = regionIn(report);
  if (!region) return [remark("Drag a rectangle on a map, or press A on one for the whole frame.")];
  const [total, ...rows] = await Promise.all(
    [{ ...report, name: "" }, ...loadedParts(report)].map(async ({ name, pixels }) => ({
      name,
      counts: await countsIn(report, pixels, region),
    })),
  );
  const figures = page.metrics
    .filter(({ id }) => ["branching", "activity"].includes(id) || id === currentMetric().id)
    .filter((metric) => !metric.of_allocation && hasMap(report, metric, null))
    .map((metric) => {
      const value = evaluate(metric, (map) => total.counts[map]);
      return `${titleInRegion(metric)} ${valueText(metric, value)}`;
    });
  const countsOf = (/** @type {typeof total} */ row) => row.counts;
  const columns = metricColumns(countsOf, "sectors", "used", "l1", "l2", "l2-bytes", "dram-bytes");
  for (const column of columns) {
    const metric = page.metrics.find(({ title }) => title === column.title);
    if (metric) column.title = titleInRegion(metric);
  }
  const { l2_bytes, cost } = total.counts;
  const ofFrame = report.cost
    ? `${percent(percentage(cost * 1e-12, report.cost.seconds))} of the frame's modelled ${report.time_name}`
    : `${percent(percentage(l2_bytes, asMapCounts(report.totals).l2_bytes))} of the frame's ${brief(asMapCounts(report.totals).l2_bytes)} bytes from L2`;
  return [
    element("h3", {}, `${geometry(region)}: ${ofFrame}`),
    element("p", {}, figures.join(" · ")),
    ...lineTable(report, total.counts),
    makeTable({ ...ofAllocations, columns, rows, total }),
    remark(
      "Sectors and rates count a sector for each pixel that touches it, so they differ from the frame's own. Bytes and times are divided among the pixels, so they add up.",
    ),
  ];
}
