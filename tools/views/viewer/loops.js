// The Loops tab: lane utilisation charts with a curve per report, and the predictions for
// regrouping.
import { curveColour, lineChart, percentTicks } from "./chart.js";
import { page } from "./data.js";
import { element, remark } from "./dom.js";
import { brief, percent, percentage } from "./format.js";
import { ofEvents } from "./events.js";
import { makeTable } from "./tables.js";

/** @param {Loop} loop */
const utilisationOf = (loop, iterations = loop.iterations) =>
  percentage(loop.active_lanes, 32 * iterations);

/** @param {string} name @param {Profile} current */
function loopCharts(name, current) {
  const versions = page.reports.flatMap((report, index) =>
    report.loops
      .filter((loop) => loop.name === name)
      .map((loop) => ({
        loop,
        name: report.caption,
        colour: curveColour(index),
        strong: report === current,
      })),
  );
  const keys = versions.map(({ loop, name: caption, colour }) => {
    const key = element("span", { ariaHidden: "true" }, "■ ");
    key.style.color = colour;
    return element("div", {}, key, `${caption}: ${percent(utilisationOf(loop))}`);
  });
  const courses = versions.map(({ loop: { course }, ...look }) => ({
    ...look,
    points: course.iterations.map((count, i, all) => ({
      x: (i + 0.5) / all.length,
      y: course.active_lanes[i] / (32 * count),
    })),
  }));

  const most = Math.max(10, ...versions.flatMap(({ loop }) => loop.by_idle_lanes));
  const decades = Math.ceil(Math.log10(most));
  const histograms = versions.map(({ loop, ...look }) => ({
    ...look,
    points: loop.by_idle_lanes.map((count, idle) => ({
      x: idle / 31,
      y: Math.log10(Math.max(count, 1)) / decades,
    })),
  }));
  const lanes = [0, 8, 16, 24, 31].map((idle) => ({ at: idle / 31, text: String(idle) }));
  const powers = Array.from({ length: decades + 1 }, (_, power) => ({
    at: power / decades,
    text: power === 0 ? "≤1" : brief(10 ** power),
  }));
  const [course, idle] = [`${name}: utilisation over time`, `${name}: iterations by idle lanes`];
  return [
    element("h3", {}, course),
    ...(keys.length > 1 ? keys : []),
    lineChart(course, percentTicks, percentTicks, courses, 150),
    element("h3", {}, idle),
    lineChart(idle, lanes, powers, histograms, 150),
  ];
}

/** @param {Loop} loop */
function predictionTable(loop) {
  if (loop.predictions.length === 0) return [];
  /** @type {import("./tables.js").Column<Prediction>[]} */
  const columns = [
    {
      title: "Utilisation",
      value: (row) => utilisationOf(loop, row.iterations),
      text: percent,
      shaded: true,
    },
    { title: "Regroupings", value: (row) => row.regroupings, text: brief },
    { title: "Moved items", value: (row) => row.moved_items, text: brief },
  ];
  const name = (/** @type {Prediction} */ row) => [`L = ${row.interval}, P = ${row.threshold}`];
  return [
    element("h3", {}, `${loop.name}: predicted with re-convergence`),
    remark(
      "Every L iterations, the scheduler regroups a block's items if less than the fraction P of its lanes still has one.",
    ),
    makeTable({ title: "Rule", name, columns, rows: loop.predictions }),
  ];
}

/** @param {Profile} report */
export function loopsTab(report) {
  /** @type {import("./tables.js").Column<Loop>[]} */
  const columns = [
    { title: "Iterations", value: (row) => row.iterations, text: brief },
    { title: "Utilisation", value: (row) => utilisationOf(row), text: percent },
  ];
  return [
    makeTable({ ...ofEvents("utilisation"), title: "Loop", columns, rows: report.loops }),
    ...report.loops.flatMap((loop) => [...loopCharts(loop.name, report), ...predictionTable(loop)]),
  ];
}
