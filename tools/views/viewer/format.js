// Numbers as text. NaN is no data.

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @param {number[]} values */
export const sum = (values) => values.reduce((a, b) => a + b, 0);

/** @param {number} part @param {number} whole */
export const percentage = (part, whole) => (whole ? (100 * part) / whole : NaN);

/** @param {number} value */
export const grouped = (value) => (Number.isNaN(value) ? "–" : value.toLocaleString("en-US"));

/** @param {number} value */
export const decimal = (value) =>
  Number.isFinite(value) ? value.toFixed(1).replace(/^-(?=0\.0$)/, "") : "–";

/** @param {number} value */
export const percent = (value) => (Number.isNaN(value) ? "–" : `${decimal(value)}%`);

/** Three digits, and k, M or G for powers of 1000. @param {number} value */
export function brief(value) {
  if (Number.isNaN(value)) return "–";
  const rounded = Number(value.toPrecision(3));
  const power = clamp(Math.floor(Math.log10(Math.abs(rounded)) / 3), 0, 5);
  return `${Number((rounded / 1000 ** power).toPrecision(3))}${["", "k", "M", "G", "T", "P"][power]}`;
}

/** For a tooltip: all of a count, or six digits. @param {number} value */
export const exact = (value) =>
  Number.isNaN(value)
    ? "no data"
    : String(Number.isInteger(value) ? value : Number(value.toPrecision(6)));

/** @param {number} value @param {(value: number) => string} text */
export const signed = (value, text) =>
  (value > 0 && /[1-9]/.test(text(value)) ? "+" : "") + text(value);

/** As the command prints it. @param {number} seconds */
export function duration(seconds) {
  if (Number.isNaN(seconds)) return "–";
  const power = clamp(
    Math.ceil(-Math.log10(Math.abs(Number(seconds.toPrecision(3))) || 1) / 3),
    0,
    3,
  );
  if (seconds === 0) return "0";
  const value = seconds * 1000 ** power;
  const digits = Math.abs(value) < 999.5 ? value.toPrecision(3) : grouped(Math.round(value));
  return `${digits} ${["s", "ms", "us", "ns"][power]}`;
}

/** @param {Rectangle} region */
export const geometry = ({ x, y, width, height }) => `${width}x${height}+${x}+${y}`;
