// The hit rate against the size of L1, with a curve for each allocation.
import { percentage } from "./format.js";

/** @param {string} tag @param {Record<string, string | number>} attributes @param {(Node | string)[]} children */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** Steps of the golden angle keep neighbours apart. @param {number} index */
export const curveColour = (index) =>
  `oklch(${index % 2 ? 0.82 : 0.7} 0.15 ${240 + 137.5 * index})`;

/** @param {Allocation[]} allocations @param {number} ways Of the real L1. @param {string | null} current */
export function sizeChart(allocations, ways, current) {
  const most = Math.max(2, ...allocations.map(({ l1_hits_by_ways }) => l1_hits_by_ways.length));
  const x = (/** @type {number} */ count) => 48 + (540 * Math.log(count)) / Math.log(most);
  const y = (/** @type {number} */ rate) => 250 - 2.4 * rate;
  const chart = shape("svg", {
    viewBox: "0 0 610 274",
    role: "img",
    "aria-label": "L1 hit rate against L1 size",
  });
  for (const rate of [0, 25, 50, 75, 100]) {
    chart.append(
      shape("path", { d: `M${x(1)} ${y(rate)}H${x(most)}`, stroke: "var(--line)" }),
      shape("text", { x: 42, y: y(rate) + 4, "text-anchor": "end" }, `${rate}%`),
    );
  }
  for (const factor of [1 / 8, 1 / 4, 1 / 2, 1, 2, 4]) {
    if (factor * ways < 1 || factor * ways > most) continue;
    const at = x(factor * ways);
    chart.append(
      shape("path", {
        d: `M${at} ${y(0)}V${y(100)}`,
        stroke: factor === 1 ? "var(--quiet)" : "var(--line)",
      }),
      shape(
        "text",
        { x: at, y: 268, "text-anchor": "middle" },
        factor === 1 ? "this L1" : `${factor}×`,
      ),
    );
  }
  allocations.forEach(({ name, totals, l1_hits_by_ways }, index) => {
    const points = l1_hits_by_ways.map(
      (hits, i) => `${x(i + 1)},${y(percentage(hits, totals.sectors))}`,
    );
    const look = {
      fill: "none",
      stroke: curveColour(index),
      "stroke-width": name === current ? 4 : 1.5,
    };
    chart.append(
      shape("polyline", { points: points.join(" "), ...look }, shape("title", {}, name)),
    );
  });
  return chart;
}
