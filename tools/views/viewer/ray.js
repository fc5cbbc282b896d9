// The Ray tab: a timeline of the 32 lanes of the warp that worked on one pixel.
import { element, freshContext, remark } from "./dom.js";
import { clamp, grouped, percent, percentage, sum } from "./format.js";
import { state, update } from "./state.js";

/** The memory levels that can serve an access, indexed by TimelineStep::Place (timeline.hpp). */
const places = [
  { title: "no access", colour: "#8a93a6" },
  { title: "L1", colour: "#2fa37a" },
  { title: "L2", colour: "#f0c24b" },
  { title: "DRAM", colour: "#f0604d" },
  { title: "stored", colour: "#6aa9ff" },
  { title: "host", colour: "#d17bf0" },
];
const laneHeight = 9;

/** The slowest memory level that served any of `lanes`. @param {Step} step @param {number} lanes */
function placeOf([, , , , nearest, l2_lanes, dram_lanes, host_lanes], lanes) {
  return places[lanes & host_lanes ? 5 : lanes & dram_lanes ? 3 : lanes & l2_lanes ? 2 : nearest];
}

/** Describes what the selected pixel's lanes did in a step. @param {Step} step */
function ownPart(step) {
  const [lanes, own, , , nearest, , , , offset, offset_is_own] = step;
  const active = `; ${[...lanes.toString(2)].filter((bit) => bit === "1").length} lanes`;
  if (!(lanes & own)) return `${active}, and this pixel's is idle`;
  if (!nearest) return active;
  return `${offset_is_own ? " +" : ", in the sector at"} ${offset}, ${placeOf(step, own).title}${active}`;
}

/** @param {Timeline} timeline @param {HTMLElement} readout */
function timelineCanvas({ steps, texts, own_lanes }, readout) {
  let cycle = 0;
  const ends = steps.map(([, , cycles]) => (cycle += cycles));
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
    steps.forEach((step, i) => {
      const [lanes, , cycles] = step;
      if (ends[i] < view.from || ends[i] - cycles > view.to) return;
      const left = x(ends[i] - cycles);
      let place = null;
      for (let lane = 0; lane < 32; ++lane) {
        if (!((lanes >>> lane) & 1)) continue;
        const own = placeOf(step, 1 << lane);
        if (own !== place) context.fillStyle = (place = own).colour;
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
    const step = steps[view.step];
    const [, , cycles, text] = step;
    readout.textContent = `Cycle ${grouped(Math.round(ends[view.step] - cycles))}: ${texts[text]}${ownPart(step)}`;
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

/** @param {Timeline[]} stretches @param {string} time_name */
function totalText(stretches, time_name) {
  const cycles = sum(stretches.map((one) => one.cycles));
  const idle = percentage(sum(stretches.map((one) => one.idle_cycles)), cycles);
  const of = time_name === "time" ? "" : ` of ${time_name}`;
  return `${grouped(Math.round(cycles))} modelled cycles${of}; its lane is idle for ${percent(idle)}.`;
}

/** @param {Profile} report */
export function rayTab({ timelines, time_name, replay }) {
  if (timelines.length === 0)
    return [
      remark("A timeline needs the frame's trace: dvrprof view REPORT --trace TRACE [--pixel X,Y]"),
    ];
  const timeline = timelines[state.ray] ?? timelines[0];
  const stretchesOf = (/** @type {Point} */ { x, y }) =>
    timelines.filter((one) => one.x === x && one.y === y);
  let stretches = /** @type {Timeline[]} */ ([]);
  const options = timelines.map((one, i) => {
    if (one.x !== stretches[0]?.x || one.y !== stretches[0].y) stretches = stretchesOf(one);
    const number = i - timelines.indexOf(stretches[0]) + 1;
    const place = stretches.length > 1 ? ` (${number} of ${stretches.length})` : "";
    return element(
      "option",
      { selected: one === timeline },
      `${one.x}, ${one.y} ${one.pass}${place}`,
    );
  });
  const select = element("select", { ariaLabel: "Pixel" }, ...options);
  select.onchange = () => {
    const { x, y } = timelines[select.selectedIndex];
    update({ ray: select.selectedIndex, region: `1x1+${x}+${y}` });
  };
  const { steps, all_steps } = timeline;
  const ofPixel = stretchesOf(timeline);
  const keys = places.flatMap(({ title, colour }) => {
    const key = element("span", { ariaHidden: "true" }, " ■ ");
    key.style.color = colour;
    return [key, title];
  });
  const readout = element("p", { role: "status" });
  const cut =
    all_steps > steps.length
      ? ` Only the first ${grouped(steps.length)} of ${grouped(all_steps)} steps are drawn, but the totals have all.`
      : "";
  return [
    element("p", {}, select, ` ${totalText([timeline], time_name)}${cut}`),
    ...(ofPixel.length > 1
      ? [
          element(
            "p",
            {},
            `All ${grouped(ofPixel.length)} stretches of this pixel: ${totalText(ofPixel, time_name)}`,
          ),
        ]
      : []),
    ...(replay.warm_l2
      ? [
          element(
            "p",
            { className: "caveat" },
            "The trace was replayed with a cold L2, but the report's was warm.",
          ),
        ]
      : []),
    ...(steps.length > 0 ? [timelineCanvas(timeline, readout)] : []),
    element("p", {}, ...keys),
    readout,
    remark(
      "A row is a lane, and the framed one is this pixel's. Each has the colour of the cache that served it, and a gap is idle. Scroll or press + and − to zoom; arrows step.",
    ),
  ];
}
