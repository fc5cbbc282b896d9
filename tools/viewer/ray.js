// One pixel's warp as a timeline of its 32 lanes.
import { element, freshContext, remark } from "./dom.js";
import { clamp, grouped, percent, percentage, sum } from "./format.js";
import { state, update } from "./state.js";

/** By the place that served a step: see tools/import/timeline.hpp. */
const places = [
  { title: "no access", colour: "#8a93a6" },
  { title: "L1", colour: "#2fa37a" },
  { title: "L2", colour: "#f0c24b" },
  { title: "DRAM", colour: "#f0604d" },
  { title: "stored", colour: "#6aa9ff" },
];
const laneHeight = 9;

/** @param {Timeline} timeline @param {HTMLElement} readout */
function timelineCanvas({ steps, texts, own_lanes }, readout) {
  let cycle = 0;
  const ends = steps.map(([, cycles]) => (cycle += cycles));
  const view = { from: 0, to: cycle, step: 0 };
  const canvas = element("canvas", {
    className: "timeline",
    tabIndex: 0,
    role: "application",
    ariaLabel: "Timeline of the warp's lanes",
  });
  const draw = () => {
    const context = freshContext(canvas);
    const x = (/** @type {number} */ at) =>
      ((at - view.from) / (view.to - view.from)) * canvas.clientWidth;
    steps.forEach(([lanes, cycles, place], i) => {
      if (ends[i] < view.from || ends[i] - cycles > view.to) return;
      const left = x(ends[i] - cycles);
      context.fillStyle = places[place].colour;
      for (let lane = 0; lane < 32; ++lane) {
        if ((lanes >>> lane) & 1)
          context.fillRect(left, lane * laneHeight + 1, x(ends[i]) - left, laneHeight - 2);
      }
    });
    context.strokeStyle = "white";
    for (let lane = 0; lane < 32; ++lane) {
      if ((own_lanes >>> lane) & 1)
        context.strokeRect(0.5, lane * laneHeight + 0.5, canvas.clientWidth - 1, laneHeight - 1);
    }
  };
  const point = (/** @type {number} */ index) => {
    view.step = clamp(index, 0, steps.length - 1);
    const [lanes, cycles, place, text, offset] = steps[view.step];
    const active = [...lanes.toString(2)].filter((bit) => bit === "1").length;
    readout.textContent =
      `Cycle ${grouped(Math.round(ends[view.step] - cycles))}: ${texts[text]}` +
      (place ? ` + ${offset}, ${places[place].title}` : "") +
      `; ${active} lanes${lanes & own_lanes ? "" : ", and this pixel's is idle"}`;
  };
  const cycleAt = (/** @type {MouseEvent} */ { offsetX }) =>
    view.from + (offsetX / canvas.clientWidth) * (view.to - view.from);
  const zoom = (/** @type {number} */ factor, /** @type {number} */ at) => {
    if (factor < 1 && view.to - view.from < 50) return;
    view.from = Math.max(0, at - (at - view.from) * factor);
    view.to = Math.min(cycle, at + (view.to - at) * factor);
    draw();
  };
  canvas.onpointermove = (event) =>
    point(ends.findIndex((end) => end >= Math.min(cycleAt(event), cycle)));
  canvas.onwheel = (event) => {
    event.preventDefault();
    zoom(event.deltaY > 0 ? 1.5 : 1 / 1.5, cycleAt(event));
  };
  canvas.onkeydown = ({ key }) => {
    const way = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const factor = { "+": 0.5, "-": 2 }[key];
    if (way) point(view.step + way);
    if (factor) zoom(factor, clamp(ends[view.step], view.from, view.to));
  };
  new ResizeObserver(draw).observe(canvas);
  point(0);
  return canvas;
}

/** @param {Profile} report */
export function rayTab({ timelines }) {
  if (timelines.length === 0)
    return [
      remark("A timeline needs the frame's trace: dvrprof view REPORT --trace TRACE [--pixel X,Y]"),
    ];
  const timeline = timelines[state.ray] ?? timelines[0];
  const options = timelines.map((one) =>
    element("option", { selected: one === timeline }, `${one.x}, ${one.y} ${one.pass}`),
  );
  const select = element("select", { ariaLabel: "Pixel" }, ...options);
  select.onchange = () => {
    const { x, y } = timelines[select.selectedIndex];
    update({ ray: select.selectedIndex, region: `1x1+${x}+${y}` });
  };
  const { steps, own_lanes, all_steps } = timeline;
  const cyclesOf = (/** @type {Timeline["steps"]} */ some) => sum(some.map(([, cycles]) => cycles));
  const idle = percentage(
    cyclesOf(steps.filter(([lanes]) => !(lanes & own_lanes))),
    cyclesOf(steps),
  );
  const keys = places.flatMap(({ title, colour }) => {
    const key = element("span", { ariaHidden: "true" }, " ■ ");
    key.style.color = colour;
    return [key, title];
  });
  const readout = element("p", { role: "status" });
  const cut =
    all_steps > steps.length
      ? ` Only the first ${grouped(steps.length)} of ${grouped(all_steps)} steps are shown.`
      : "";
  return [
    element(
      "p",
      {},
      select,
      ` ${grouped(Math.round(cyclesOf(steps)))} modelled cycles; its lane is idle for ${percent(idle)}.${cut}`,
    ),
    timelineCanvas(timeline, readout),
    element("p", {}, ...keys),
    readout,
    remark(
      "A row is a lane, and the framed one is this pixel's. A gap is idle. Scroll or press + and − to zoom; arrows step.",
    ),
  ];
}
