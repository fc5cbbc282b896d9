// The Ray tab: a timeline of the 32 lanes of the warp that worked on one pixel.
import { element, link, remark } from "./dom.js";
import { grouped, percent, percentage, sum } from "./format.js";
import { pixelIn, state, update } from "./state.js";
import { TimelineView, places } from "./timeline.js";

/** @param {Timeline[]} stretches @param {string} time_name */
function totalText(stretches, time_name) {
  const cycles = sum(stretches.map((one) => one.cycles));
  const idle = percentage(sum(stretches.map((one) => one.idle_cycles)), cycles);
  const of = time_name === "time" ? "" : ` of ${time_name}`;
  return `${grouped(Math.round(cycles))} modelled cycles${of}; its lane is idle for ${percent(idle)}.`;
}

/** @param {Profile} report */
export function rayTab(report) {
  const { timelines, time_name, replay } = report;
  const pinned = pixelIn(report);
  const command = `dvrprof view REPORT --trace TRACE --pixel ${state.pixel || "X,Y"}`;
  if (timelines.length === 0) return [remark(`A timeline needs the frame's trace: ${command}`)];
  const stretchesOf = (/** @type {Point} */ { x, y }) =>
    timelines.filter((one) => one.x === x && one.y === y);
  const chosen = timelines[state.ray] ?? timelines[0];
  const ofPinned = pinned ? stretchesOf(pinned) : [chosen];
  const timeline = ofPinned.includes(chosen) ? chosen : (ofPinned[0] ?? chosen);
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
    update({ ray: select.selectedIndex, pixel: `${x},${y}` });
  };
  const { steps, all_steps } = timeline;
  const ofPixel = stretchesOf(timeline);
  const keys = places.flatMap(({ title, colour }) => {
    const key = element("span", { ariaHidden: "true" }, " ■ ");
    key.style.color = colour;
    return [key, title];
  });
  const view = steps.length > 0 ? new TimelineView(report, timeline) : null;
  const heads = ["Line", "Cycle", "Access of this pixel", "Served by"].map((title) =>
    element("th", { scope: "col" }, title),
  );
  const pin = () => update({ pixel: `${timeline.x},${timeline.y}`, tab: "pixel" });
  const cut =
    all_steps > steps.length
      ? ` Only the first ${grouped(steps.length)} of ${grouped(all_steps)} steps are drawn, but the totals have all.`
      : "";
  return [
    ...(ofPinned.length === 0
      ? [element("p", { className: "caveat" }, `The page lacks the pinned pixel's ray: ${command}`)]
      : []),
    element(
      "p",
      {},
      select,
      ` ${totalText([timeline], time_name)}${cut} `,
      link("Its counts", pin),
    ),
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
    ...(view
      ? [
          view.canvas,
          element("p", {}, ...keys),
          view.readout,
          element("table", {}, element("thead", {}, element("tr", {}, ...heads)), view.list),
        ]
      : []),
    remark(
      "A row is a lane, and the framed one is this pixel's. Each has the colour of the cache that served it, and a gap is idle. Scroll or press + and − to zoom; the arrows step through this pixel's work.",
    ),
  ];
}
