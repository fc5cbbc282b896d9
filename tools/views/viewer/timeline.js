// Draws the 32 lanes of one warp over time, and lists the accesses of one pixel's lanes.
import { element, freshContext, link, refill } from "./dom.js";
import { clamp, grouped } from "./format.js";
import { ownMapLink, placeLinks } from "./links.js";
import { roundTicks } from "./scale.js";

/** The memory levels that can serve an access, indexed by TimelineStep::Place (timeline.hpp). */
export const places = [
  { title: "no access", colour: "#8a93a6" },
  { title: "L1", colour: "#2fa37a" },
  { title: "L2", colour: "#f0c24b" },
  { title: "DRAM", colour: "#f0604d" },
  { title: "stored", colour: "#6aa9ff" },
  { title: "host", colour: "#d17bf0" },
];
const laneHeight = 9;
const listedAccesses = 8;

/** The slowest memory level that served any of `lanes`. @param {Step} step @param {number} lanes */
function placeOf([, , , , nearest, l2_lanes, dram_lanes, host_lanes], lanes) {
  return places[lanes & host_lanes ? 5 : lanes & dram_lanes ? 3 : lanes & l2_lanes ? 2 : nearest];
}

/** Describes what the selected pixel's lanes did in a step. @param {Step} step */
function ownPart(step) {
  const [lanes, own, , , nearest, , , , offset, offset_is_own] = step;
  const count = [...lanes.toString(2)].filter((bit) => bit === "1").length;
  const active = `; ${count} ${count === 1 ? "lane" : "lanes"}`;
  if (!(lanes & own)) return `${active}, and this pixel's is idle`;
  if (!nearest) return active;
  return `${offset_is_own ? " +" : ", in the sector at"} ${offset}, ${placeOf(step, own).title}${active}`;
}

export class TimelineView {
  canvas = element("canvas", {
    className: "timeline",
    tabIndex: 0,
    role: "application",
    ariaLabel: "Timeline of the warp's lanes",
  });
  readout = element("p", { role: "status" });
  list = element("tbody");
  /** The step that has the marker. */
  step = 0;

  /** @param {Profile} report @param {Timeline} timeline */
  constructor(report, timeline) {
    this.report = report;
    this.timeline = timeline;
    const { steps } = timeline;
    let cycle = 0;
    this.ends = steps.map(([, , cycles]) => (cycle += cycles));
    this.view = { from: 0, to: cycle };
    /** The steps in which the pixel's lanes are active, and those of them that access memory. */
    this.ownSteps = [...steps.keys()].filter((i) => steps[i][0] & steps[i][1]);
    this.accesses = this.ownSteps.filter((i) => steps[i][4] !== 0);
    this.listen();
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    this.point(0);
  }

  /** @param {number} step */
  startOf(step) {
    return this.ends[step - 1] ?? 0;
  }

  /** @param {number} fraction Of the canvas's width. */
  cycleAt(fraction) {
    return this.view.from + fraction * (this.view.to - this.view.from);
  }

  /** @param {number} cycle */
  stepAt(cycle) {
    let [low, high] = [0, this.ends.length - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.ends[middle] > cycle) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  listen() {
    const { canvas } = this;
    const at = (/** @type {MouseEvent} */ event) =>
      this.cycleAt(event.offsetX / canvas.clientWidth);
    canvas.onpointermove = (event) => this.point(this.stepAt(at(event)));
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoom(event.deltaY > 0 ? 1.5 : 1 / 1.5, at(event));
    };
    canvas.onkeydown = ({ key }) => {
      const factor = { "+": 0.5, "-": 2 }[key];
      if (factor) this.zoom(factor, clamp(this.ends[this.step], this.view.from, this.view.to));
      if (key === "ArrowRight") this.reveal(this.ownSteps.find((i) => i > this.step));
      if (key === "ArrowLeft") this.reveal(this.ownSteps.filter((i) => i < this.step).pop());
    };
  }

  /** @param {number} factor @param {number} at */
  zoom(factor, at) {
    const { from, to } = this.view;
    if (factor < 1 && to - from < 50) return;
    this.view.from = Math.max(0, at - (at - from) * factor);
    this.view.to = Math.min(this.ends[this.ends.length - 1], at + (to - at) * factor);
    this.draw();
  }

  /** Moves the marker to a step, and the view as far as it must to show that. */
  reveal(step = this.step) {
    const start = this.startOf(step);
    const shift = start - clamp(start, this.view.from, this.cycleAt(0.95));
    this.view = { from: this.view.from + shift, to: this.view.to + shift };
    this.point(step);
  }

  /** @param {number} step */
  point(step) {
    const { steps, texts } = this.timeline;
    this.step = step;
    const cycleOf = (/** @type {number} */ i) => grouped(Math.round(this.startOf(i)));
    const { line, action, buffer } = texts[steps[step][3]];
    this.readout.textContent = `Cycle ${cycleOf(step)}: ${line}: ${action}${buffer && ` ${buffer}`}${ownPart(steps[step])}`;
    const before = this.accesses.filter((i) => i < step).length;
    const first = clamp(before - 2, 0, Math.max(0, this.accesses.length - listedAccesses));
    const rows = this.accesses.slice(first, first + listedAccesses).map((i) => {
      const text = texts[steps[i][3]];
      const cells = [
        [placeLinks(this.report, { place: text.line })],
        [link(cycleOf(i), () => this.reveal(i))],
        [`${text.action} `, ownMapLink(this.report, "buffer", text.buffer)],
        [placeOf(steps[i], steps[i][1]).title],
      ].map((content) => element("td", {}, ...content));
      return element("tr", { className: i === step ? "current" : "" }, ...cells);
    });
    refill(this.list, rows);
    this.draw();
  }

  /** Each column of the screen's pixels shows the step at its middle, so no colours are mixed. */
  draw() {
    const { canvas, timeline, view } = this;
    const context = freshContext(canvas);
    const [width, bottom] = [canvas.clientWidth, 32 * laneHeight];
    const x = (/** @type {number} */ cycle) =>
      ((cycle - view.from) / (view.to - view.from)) * width;
    for (const cycle of roundTicks(view.from, view.to)) {
      context.fillRect(Math.round(x(cycle)), bottom, 1, 4);
      if (x(cycle) < width - 90) context.fillText(grouped(cycle), x(cycle) + 2, bottom + 15);
    }
    context.fillText("cycles", width - 38, bottom + 15);

    context.save();
    context.scale(1 / devicePixelRatio, 1 / devicePixelRatio);
    const row = (/** @type {number} */ y) => Math.round(y * devicePixelRatio);
    for (let column = 0; column < canvas.width; ++column) {
      const step = timeline.steps[this.stepAt(this.cycleAt((column + 0.5) / canvas.width))];
      for (let lane = 0; lane < 32; ++lane) {
        if (!((step[0] >>> lane) & 1)) continue;
        context.fillStyle = placeOf(step, 1 << lane).colour;
        context.fillRect(column, row(lane * laneHeight + 1), 1, row(laneHeight - 2));
      }
    }
    context.restore();

    context.strokeStyle = "white";
    for (let lane = 0; lane < 32; ++lane) {
      if ((timeline.own_lanes >>> lane) & 1)
        context.strokeRect(0.5, lane * laneHeight + 0.5, width - 1, laneHeight - 1);
    }
    context.fillStyle = "white";
    context.fillRect(Math.round(x(this.startOf(this.step))), 0, 2, bottom);
  }
}
