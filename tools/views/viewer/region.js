// The Region tab: the counts in the selected rectangle, and its modelled time by source line.
import { page } from "./data.js";
import { element, remark } from "./dom.js";
import { brief, duration, geometry, grouped, percent, percentage, sum } from "./format.js";
import { placeLinks } from "./links.js";
import {
  asMapCounts,
  countsIn,
  evaluate,
  hasMap,
  isRate,
  loadedParts,
  valueText,
} from "./metrics.js";
import { currentMetric, regionIn, state } from "./state.js";
import { makeTable } from "./tables.js";
import { metricColumns, ofAllocations } from "./traffic.js";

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
  const mapped = new Map(
    page.metrics
      .filter((metric) => metric.id.startsWith("line:") && hasMap(report, metric, null))
      .map(({ name, part }) => [name, counts[part[0].map]]),
  );
  const rest = Math.max(0, counts.cost - sum([...mapped.values()]));
  const ofRest = sum(
    report.cost.lines.map(({ name, seconds }) => (mapped.has(name) ? 0 : seconds)),
  );
  const rows = report.cost.lines
    .map((line) => ({
      ...line,
      picoseconds: mapped.get(line.name) ?? (rest * line.seconds) / ofRest,
    }))
    .filter(({ picoseconds }) => picoseconds >= 0.001 * counts.cost)
    .sort((a, b) => b.picoseconds - a.picoseconds);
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
  const name = (/** @type {{name: string}} */ row) => [
    placeLinks(report, row),
    mapped.has(row.name) ? "" : " ~",
  ];
  const isCurrent = (/** @type {{name: string}} */ row) => state.metric === `line:${row.name}`;
  const estimate = remark(
    "~ These lines have no map, so the rest of the region's time is divided among them as in the whole frame.",
  );
  return [
    makeTable({ title: "Line", name, columns, rows, isCurrent }),
    ...(rows.every((row) => mapped.has(row.name)) ? [] : [estimate]),
  ];
}

/** @param {Profile} report @param {Rectangle} region @param {string} prefix Of its heading. */
async function describeRegion(report, region, prefix) {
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
    if (metric && !isRate(metric)) column.text = grouped;
  }
  const { l2_bytes, cost } = total.counts;
  const ofFrame = report.cost
    ? `${percent(percentage(cost * 1e-12, report.cost.seconds))} of the frame's modelled ${report.time_name}`
    : `${percent(percentage(l2_bytes, asMapCounts(report.totals).l2_bytes))} of the frame's ${brief(asMapCounts(report.totals).l2_bytes)} bytes from L2`;
  return [
    element("h3", {}, `${prefix}${geometry(region)}: ${ofFrame}`),
    element("p", {}, figures.join(" · ")),
    ...lineTable(report, total.counts),
    makeTable({ ...ofAllocations, columns, rows, total }),
  ];
}

/** A difference has the region of both of its reports. @param {Profile} report */
export async function regionTab(report) {
  const reports =
    state.base < 0 ? [report] : [page.reports[state.base], page.reports[state.report]];
  const parts = await Promise.all(
    reports.map((one) => {
      const region = regionIn(one);
      return region
        ? describeRegion(one, region, reports.length > 1 ? `${one.caption}, ` : "")
        : [];
    }),
  );
  if (parts.flat().length === 0)
    return [remark("Drag a rectangle on a map, or press A on one for the whole frame.")];
  return [
    ...parts.flat(),
    remark(
      "Sectors and rates count a sector for each pixel that touches it, so they differ from the frame's own. Bytes and times are divided among the pixels, so they add up.",
    ),
  ];
}
