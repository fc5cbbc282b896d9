// Lines, buffers and pixels are links wherever they are shown.
import { page } from "./data.js";
import { element, link } from "./dom.js";
import { geometry } from "./format.js";
import { currentMetric, state, update } from "./state.js";

/** @typedef {Partial<import("./state.js").State>} Changes */

/** The change that shows the time map of a line, buffer, scope or pass, if the report has one.
 * @param {Profile} report @param {string} kind @param {string} name @returns {Changes | null} */
function toOwnMap(report, kind, name) {
  const metric = page.metrics.find(({ id }) => id === `${kind}:${name}`);
  return metric && metric.part[0].map in report.pixels ? { metric: metric.id } : null;
}

/** The change that opens a line such as "march.cu:40" in the source, if that is one.
 * @param {Profile} report @param {string} text @returns {Changes | null} */
export function toSource({ files }, text) {
  const [, file, line] = /^(.*):(\d+)$/.exec(text) ?? [];
  return files.some(({ name }) => name === file)
    ? { tab: "source", file, line: Number(line) }
    : null;
}

/** @param {string} name */
export function showAllocation(name) {
  update({ allocation: `:${name}`, metric: currentMetric().of_allocation ? state.metric : "l1" });
}

/** A link to a part's map of time. A buffer that has none gets that of its hit rate.
 * @param {Profile} report @param {string} kind @param {string} name */
export function ownMapLink(report, kind, name, text = name) {
  const changes = toOwnMap(report, kind, name);
  if (changes) return link(text, () => update(changes));
  return kind === "buffer" && page.allocations.includes(name)
    ? link(text, () => showAllocation(name))
    : element("span", {}, text);
}

/**
 * A link for a line and for each of its callers. Each opens the source there, beside the map of the
 * line that has that `name`.
 * @param {Profile} report @param {{name?: string, place?: string}} row
 */
export function placeLinks(report, { name = "", place = name }) {
  const links = place.split(" < ").flatMap((text, i) => {
    const changes = { ...toOwnMap(report, "line", name), ...toSource(report, text) };
    const shown =
      Object.keys(changes).length > 0
        ? link(text, () => update(changes))
        : element("span", {}, text);
    return i === 0 ? [shown] : [" < ", shown];
  });
  return element("span", { className: "place" }, ...links);
}

/** @param {Rectangle} region */
export const regionLink = (region) =>
  link(geometry(region), () => update({ region: geometry(region), tab: "region" }));
