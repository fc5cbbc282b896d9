// Draws line charts as SVG.

/**
 * @param {string} tag @param {Record<string, string | number>} attributes @param {(Node |
 *     string)[]} children
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** Hues advance by the golden angle, so that successive curves differ. @param {number} index */
export const curveColour = (index) =>
  `oklch(${index % 2 ? 0.82 : 0.7} 0.15 ${240 + 137.5 * index})`;

/**
 * Positions on an axis run from 0 to 1.
 * @typedef {{at: number, text: string, strong?: boolean}} Tick
 * @typedef {{name: string, colour: string, strong: boolean, points: Point[]}} Curve
 */

/** @type {Tick[]} */
export const percentTicks = [0, 25, 50, 75, 100].map((n) => ({ at: n / 100, text: `${n}%` }));

/** Draws the curves, with ticks `across` on the x axis and `up` on the y axis. Skips NaN points.
 * @param {string} label @param {Tick[]} across @param {Tick[]} up @param {Curve[]} curves */
export function lineChart(label, across, up, curves, height = 240) {
  const x = (/** @type {number} */ at) => 48 + 540 * at;
  const y = (/** @type {number} */ at) => 10 + height * (1 - at);
  const box = `0 0 610 ${height + 34}`;
  const chart = shape("svg", { viewBox: box, role: "img", "aria-label": label });
  for (const { at, text } of up) {
    chart.append(
      shape("path", { d: `M${x(0)} ${y(at)}H${x(1)}`, stroke: "var(--line)" }),
      shape("text", { x: 42, y: y(at) + 4, "text-anchor": "end" }, text),
    );
  }
  for (const { at, text, strong } of across) {
    const stroke = strong ? "var(--quiet)" : "var(--line)";
    chart.append(
      shape("path", { d: `M${x(at)} ${y(0)}V${y(1)}`, stroke }),
      shape("text", { x: x(at), y: y(0) + 18, "text-anchor": "middle" }, text),
    );
  }
  for (const { name, colour, strong, points } of curves) {
    const known = points.filter((point) => Number.isFinite(point.y));
    const look = {
      points: known.map((point) => `${x(point.x)},${y(point.y)}`).join(" "),
      fill: "none",
      stroke: colour,
      "stroke-width": strong ? 4 : 1.5,
      "stroke-linejoin": "round",
    };
    chart.append(shape("polyline", look, shape("title", {}, name)));
  }
  return chart;
}

/** Plots each allocation's L1 hit rate against L1 size. `ways` is the modelled L1's associativity.
 * @param {Allocation[]} allocations @param {number} ways @param {string | null} current */
export function sizeChart(allocations, ways, current) {
  const most = Math.max(2, ...allocations.map(({ l1_hits_by_ways }) => l1_hits_by_ways.length));
  const place = (/** @type {number} */ count) => Math.log(count) / Math.log(most);
  const sizes = [1 / 8, 1 / 4, 1 / 2, 1, 2, 4]
    .filter((factor) => factor * ways >= 1 && factor * ways <= most)
    .map((factor) => ({
      at: place(factor * ways),
      text: factor === 1 ? "this L1" : `${factor}×`,
      strong: factor === 1,
    }));
  const curves = allocations.map(({ name, totals, l1_hits_by_ways }, index) => ({
    name,
    colour: curveColour(index),
    strong: name === current,
    points: l1_hits_by_ways.map((hits, i) => ({ x: place(i + 1), y: hits / totals.sectors })),
  }));
  return lineChart("L1 hit rate against L1 size", sizes, percentTicks, curves);
}
