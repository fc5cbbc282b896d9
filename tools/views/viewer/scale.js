// Maps values to colours, and draws the colour bar.
import { page } from "./data.js";
import { freshContext } from "./dom.js";
import { brief, clamp } from "./format.js";
import { isRate, valueText } from "./metrics.js";

/** A quantile of the values above `floor`. Large maps are sampled, except for the maximum.
 * @param {Float64Array[]} maps @param {number} fraction */
export function quantile(maps, fraction, floor = -Infinity) {
  if (fraction === 1)
    return Math.max(...maps.map((map) => map.reduce((a, b) => (b > a ? b : a), 0)));
  const sample = [];
  for (const map of maps) {
    const stride = Math.floor(map.length / 20000) | 1;
    for (let i = 0; i < map.length; i += stride) if (map[i] > floor) sample.push(map[i]);
  }
  return Float64Array.from(sample).sort()[Math.floor(fraction * sample.length)] ?? 0;
}

/** Up to seven round numbers from `low` to `high`. @param {number} low @param {number} high */
export function roundTicks(low, high) {
  const rough = (high - low) / 6;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  return Array.from({ length: 7 }, (_, i) => (Math.ceil(low / step) + i) * step).filter(
    (tick) => tick <= high,
  );
}

/** As round_up_scale() in the plots. @param {number} count */
function roundUp(count) {
  for (let power = 1; ; power *= 10) {
    const tenths = page.round_tenths.find((own) => (own * power) / 10 >= Math.max(count, 4));
    if (tenths) return (tenths * power) / 10;
  }
}

/**
 * A count's scale ends at the 99th percentile if it is linear, since a few outliers would leave all
 * else dark, and at the maximum if it is logarithmic.
 * @param {Metric} metric @param {Float64Array[]} maps @param {boolean} log @param {string} colours
 */
export function automaticScale(metric, maps, log, colours) {
  if (isRate(metric))
    return new Scale(0, 100, false, page.colours[colours], (at) => `${brief(at)}%`);
  const high = log
    ? roundUp(quantile(maps, 1))
    : Number(quantile(maps, 0.99, 0).toPrecision(2)) || quantile(maps, 1);
  return new Scale(0, high, log, page.colours[colours], (at) => valueText(metric, at));
}

export class Scale {
  /** @param {number} low @param {number} high @param {boolean} log @param {Rgb[]} colours
   * @param {(value: number) => string} text */
  constructor(low, high, log, colours, text) {
    this.low = low;
    this.high = high > low ? high : low + 1;
    this.log = log;
    this.colours = colours;
    this.text = text;
    /** Whether any value lies below `low` or above `high`. */
    this.clips = { low: false, high: false };
    /** A logarithmic scale draws smaller magnitudes as 0. */
    this.least = low > 0 ? low : Math.max(-low, this.high) / page.logarithmic_range;
    this.start = this.transform(this.low);
    this.length = this.transform(this.high) - this.start;
  }

  /** The value in the units in which the scale is linear.
   * @param {number} value */
  transform(value) {
    return this.log
      ? Math.sign(value) * Math.log(Math.max(1, Math.abs(value) / this.least))
      : value;
  }

  /** A value's position on the colour bar, from 0 to 1. @param {number} value */
  position(value) {
    return clamp((this.transform(value) - this.start) / this.length, 0, 1);
  }

  /** @param {Float64Array} values @param {ImageData} picture */
  paint(values, { data }) {
    const palette = new Uint32Array(
      Uint8Array.from([...this.colours, page.no_data].flatMap((rgb) => [...rgb, 255])).buffer,
    );
    const pixels = new Uint32Array(data.buffer);
    for (let i = 0; i < values.length; ++i) {
      pixels[i] =
        palette[Number.isNaN(values[i]) ? 256 : Math.round(255 * this.position(values[i]))];
    }
  }

  /** @param {Float64Array[]} maps */
  noteClipping(maps) {
    this.clips.low = maps.some((map) => map.some((value) => value < this.low));
    this.clips.high = maps.some((map) => map.some((value) => value > this.high));
    return this;
  }

  /** @param {number} value */
  label(value) {
    const sign =
      value === this.high && this.clips.high
        ? "≥"
        : value === this.low && this.clips.low
          ? "≤"
          : "";
    return sign + this.text(value);
  }

  /** Round values at which the colour bar may have a tick. */
  ticks() {
    if (!this.log) return roundTicks(this.low, this.high);
    const first = Math.ceil(Math.log10(this.least));
    return [
      0,
      ...Array.from({ length: 16 }, (_, i) => [10 ** (first + i), -(10 ** (first + i))]).flat(),
    ];
  }

  /** @param {CanvasRenderingContext2D} context @param {number} left @param {number} width */
  drawBar(context, left, width) {
    const taken = /** @type {number[]} */ ([]);
    for (const value of [this.low, this.high, ...this.ticks()]) {
      const x = left + width * this.position(value);
      if (taken.some((other) => Math.abs(other - x) < 20 + 9 * this.label(this.high).length))
        continue;
      context.textAlign = /** @type {CanvasTextAlign} */ (
        ["left", "right"][taken.length] ?? "center"
      );
      context.fillText(this.label(value), x, 31);
      context.fillRect(Math.min(x, left + width - 1), 14, 1, 4);
      taken.push(x);
    }
    context.save();
    this.colours.forEach((rgb, i) => {
      context.fillStyle = `rgb(${rgb})`;
      context.fillRect(left + (i * width) / 256, 0, width - (i * width) / 256, 14);
    });
    context.restore();
  }
}

/** @param {HTMLCanvasElement} canvas @param {Scale[]} scales */
export function drawColourBars(canvas, scales) {
  const context = freshContext(canvas);
  const each = (canvas.clientWidth - 70) / scales.length;
  scales.forEach((scale, i) => scale.drawBar(context, i * each, each - 20));
  canvas.ariaLabel = "";
  if (scales.length === 0) return;
  context.textAlign = "left";
  context.fillText("no data", canvas.clientWidth - 50, 12);
  context.fillStyle = `rgb(${page.no_data})`;
  context.fillRect(canvas.clientWidth - 70, 0, 14, 14);
  canvas.ariaLabel = scales
    .map((scale) => `From ${scale.label(scale.low)} to ${scale.label(scale.high)}`)
    .join("; ");
}
