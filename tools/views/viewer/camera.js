// Maps frame pixels to canvas coordinates. Zoom and centre are shared, so all panels move together.
import { clamp } from "./format.js";
import { state, update } from "./state.js";

export class Camera {
  /** @param {HTMLCanvasElement} canvas @param {Profile} report */
  constructor(canvas, { width, height }) {
    this.frame = { width, height };
    this.middle = { x: canvas.clientWidth / 2, y: canvas.clientHeight / 2 };
    /** CSS pixels per frame pixel. */
    this.scale = state.zoom * Math.min(canvas.clientWidth / width, canvas.clientHeight / height);
    this.left = this.middle.x - state.x * width * this.scale;
    this.top = this.middle.y - state.y * height * this.scale;
  }

  /** @param {Rectangle} region @returns {[number, number, number, number]} */
  onCanvas({ x, y, width, height }) {
    return [
      this.left + x * this.scale,
      this.top + y * this.scale,
      width * this.scale,
      height * this.scale,
    ];
  }

  /** The frame pixel nearest to a canvas position. @param {Point} point */
  pixelAt({ x, y }) {
    return this.nearest({ x: (x - this.left) / this.scale, y: (y - this.top) / this.scale });
  }

  /** Whether a canvas position lies inside the frame. @param {Point} point */
  shows({ x, y }) {
    const [left, top, width, height] = this.onCanvas({ ...this.frame, x: 0, y: 0 });
    return x >= left && x < left + width && y >= top && y < top + height;
  }

  /** @param {Point} pixel */
  nearest({ x, y }) {
    return {
      x: clamp(Math.floor(x), 0, this.frame.width - 1),
      y: clamp(Math.floor(y), 0, this.frame.height - 1),
    };
  }

  /** Moves the frame by an offset in CSS pixels. @param {number} right @param {number} down */
  pan(right, down, zoom = state.zoom) {
    const { width, height } = this.frame;
    update({
      zoom,
      x: state.x - right / this.scale / width,
      y: state.y - down / this.scale / height,
    });
  }

  /** Zooms about a fixed canvas position. @param {number} factor @param {Point} point */
  zoom(factor, point) {
    // At the largest zoom, one frame pixel fills an eighth of the panel.
    const zoom = clamp(
      state.zoom * factor,
      1,
      Math.max(this.frame.width / 8, this.frame.height / 8, 2),
    );
    const shift = state.zoom / zoom - 1;
    if (zoom === 1) update({ zoom, x: 0.5, y: 0.5 });
    else this.pan((point.x - this.middle.x) * shift, (point.y - this.middle.y) * shift, zoom);
  }

  /** Pans by the smallest distance that brings the pixel into view. @param {Point} pixel */
  reveal(pixel) {
    const [x, y, size] = this.onCanvas({ ...pixel, width: 1, height: 1 });
    this.pan(clamp(x, 0, 2 * this.middle.x - size) - x, clamp(y, 0, 2 * this.middle.y - size) - y);
  }
}
