// A panel shows one map or rendered image, and handles its pointer and keyboard input.
import { Camera } from "./camera.js";
import { page } from "./data.js";
import { element, freshContext } from "./dom.js";
import { geometry } from "./format.js";
import { pixelIn, regionIn, state, update, wholeView } from "./state.js";

/** The frame pixel under the pointer or keyboard cursor. All panels share it. */
export const cursor = { pixel: /** @type {Point | null} */ (null) };

export const panelHelp =
  "Click to pin a pixel, drag to select a region, scroll to zoom, shift-drag to pan.\n" +
  "On a focused map: arrows move, Enter pins, shift-arrows select, + − 0 zoom, A selects all, Esc clears.";

/** @param {Point} a @param {Point} b */
function between(a, b) {
  const [width, height] = [Math.abs(a.x - b.x) + 1, Math.abs(a.y - b.y) + 1];
  return geometry({ x: Math.min(a.x, b.x), y: Math.min(a.y, b.y), width, height });
}

export class Panel {
  /** @type {ImageBitmap | null} */ map = null;
  /** @type {ImageBitmap | null} */ image = null;
  /** Where a selection began. @type {Point | null} */ anchor = null;

  /**
   * @param {number} index The report's index in `page.reports`.
   * @param {Record<"caption" | "figure" | "caveat", string>} texts `figure` is the
   * whole-frame value. `caveat` goes below the map.
   * @param {() => void} onCursor
   */
  constructor(index, { caption, figure, caveat }, onCursor) {
    this.index = index;
    this.report = page.reports[index];
    this.caption = caption;
    this.figure = figure;
    this.note = caveat;
    this.onCursor = onCursor;
    this.canvas = element("canvas", {
      tabIndex: 0,
      role: "application",
      ariaLabel: `${caption} ${figure}`,
    });
    const spans = [caption, figure].map((text) => element("span", { title: text }, text));
    this.element = element("figure", {}, element("figcaption", {}, ...spans), this.canvas);
    if (caveat) this.element.append(element("small", { className: "caveat" }, caveat));
    this.listenToPointer();
    this.canvas.onkeydown = (event) => {
      if (!event.ctrlKey && !event.metaKey && !event.altKey && this.press(event))
        event.preventDefault();
    };
  }

  get camera() {
    return new Camera(this.canvas, this.report);
  }

  /** @param {Point | null} pixel */
  moveCursor(pixel) {
    cursor.pixel = pixel;
    this.onCursor();
  }

  /** Switches the tables to this panel's report. @param {Partial<typeof state>} changes */
  choose(changes = {}) {
    update({
      ...changes,
      ...(state.base < 0 ? { report: this.index } : { of_base: this.index === state.base }),
    });
  }

  /** @param {string} region */
  select(region) {
    this.choose({ region, tab: "region" });
  }

  /** The Ray view follows the pinned pixel, and so stays open. @param {Point} pixel */
  pin({ x, y }) {
    this.choose({ pixel: `${x},${y}`, tab: state.tab === "ray" ? "ray" : "pixel" });
  }

  listenToPointer() {
    const { canvas } = this;
    const at = (/** @type {MouseEvent} */ event) => ({ x: event.offsetX, y: event.offsetY });
    let last = { x: 0, y: 0 };
    /** Where the button went down, until the pointer has moved too far for a click. @type {Point | null} */
    let click = null;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      click = last = at(event);
      this.anchor = event.button === 0 && !event.shiftKey ? this.camera.pixelAt(last) : null;
    };
    canvas.onpointermove = (event) => {
      const point = at(event);
      const pixel = this.camera.pixelAt(point);
      if (click && Math.hypot(point.x - click.x, point.y - click.y) > 4) click = null;
      if (canvas.hasPointerCapture(event.pointerId)) {
        if (!this.anchor) this.camera.pan(point.x - last.x, point.y - last.y);
        else if (!click) this.select(between(this.anchor, pixel));
      }
      last = point;
      this.moveCursor(this.camera.shows(point) ? pixel : null);
    };
    canvas.onpointerup = () => {
      if (click && this.anchor && this.camera.shows(click)) this.pin(this.anchor);
      else if (click && this.anchor) this.choose();
      this.anchor = null;
    };
    canvas.onpointerleave = () => this.moveCursor(null);
    canvas.ondblclick = () => update(wholeView);
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.camera.zoom(2 ** (-event.deltaY / (event.deltaMode === 0 ? 300 : 9)), at(event));
    };
  }

  /** Handles a key press, and returns false for a key with no use. @param {KeyboardEvent} event */
  press({ key, shiftKey }) {
    const { camera, report } = this;
    const from = cursor.pixel ?? camera.pixelAt(camera.middle);
    const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[
      key
    ];
    const factor = { "+": 2, "=": 2, "-": 0.5 }[key];
    const region = { escape: "", a: geometry({ ...report, x: 0, y: 0 }) }[key.toLowerCase()];
    if (way) {
      const step = Math.max(1, Math.round(8 / camera.scale));
      const to = camera.nearest({ x: from.x + step * way[0], y: from.y + step * way[1] });
      this.anchor = shiftKey ? (this.anchor ?? from) : null;
      if (this.anchor) this.select(between(this.anchor, to));
      camera.reveal(to);
      this.moveCursor(to);
    } else if (factor) {
      const [x, y] = camera.onCanvas({ x: from.x + 0.5, y: from.y + 0.5, width: 0, height: 0 });
      camera.zoom(factor, { x, y });
    } else if (region !== undefined) {
      this.anchor = null;
      if (region) this.select(region);
      else update({ region, pixel: "" });
    } else if (key === "Enter") {
      this.pin(from);
    } else if (key === "0") {
      update(wholeView);
    } else {
      return false;
    }
    return true;
  }

  draw() {
    const { camera, report, map, image } = this;
    const context = freshContext(this.canvas);
    const frame = camera.onCanvas({ ...report, x: 0, y: 0 });
    context.imageSmoothingEnabled = camera.scale * devicePixelRatio < 1;
    context.imageSmoothingQuality = "high";
    if (map) context.drawImage(map, ...frame);
    context.globalAlpha = map ? state.overlay : 1;
    if (image) context.drawImage(image, ...frame);
    context.globalAlpha = 1;

    const region = regionIn(report);
    if (region) outline(context, camera.onCanvas(region));
    for (const pixel of [pixelIn(report), cursor.pixel]) {
      if (!pixel) continue;
      const [x, y, size] = camera.onCanvas({ ...pixel, width: 1, height: 1 });
      const margin = Math.max(0, 4 - size / 2);
      outline(context, [x - margin, y - margin, size + 2 * margin, size + 2 * margin]);
    }
  }
}

/** Outlines a box in white on black, which is visible on any colour.
 * @param {CanvasRenderingContext2D} context @param {[number, number, number, number]} box */
function outline(context, box) {
  Object.assign(context, { strokeStyle: "black", lineWidth: 3 }).strokeRect(...box);
  Object.assign(context, { strokeStyle: "white", lineWidth: 1 }).strokeRect(...box);
}
