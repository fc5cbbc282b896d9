// The chart of a running program's frame times.
import { freshContext } from "./dom.js";
import { duration } from "./format.js";

/** Its axis starts at 0. Saved frames have a mark. @param {HTMLCanvasElement} canvas @param {LiveStatus} status */
export function drawFrameTimes(canvas, { times, is_measured, saved }) {
  const context = freshContext(canvas);
  if (times.length === 0) return;
  const [left, top, right, bottom] = [58, 18, canvas.clientWidth - 4, canvas.clientHeight - 4];
  const [[first], [last, latest]] = [times[0], times[times.length - 1]];
  const most = Math.max(...times.map(([, seconds]) => seconds)) || 1;
  /** @param {[number, number]} time @returns {[number, number]} */
  const place = ([frame, seconds]) => [
    right - ((right - left) * (last - frame)) / Math.max(1, last - first),
    bottom - ((bottom - top) * seconds) / most,
  ];
  canvas.ariaLabel = `${is_measured ? "Measured" : "Modelled"} time of frames ${first} to ${last}; the last took ${duration(latest)}`;
  context.fillText(canvas.ariaLabel, left, 11);
  context.textAlign = "right";
  context.fillText(duration(most), left - 6, top + 6);
  context.fillText("0", left - 6, bottom + 2);
  context.fillRect(left, bottom, right - left, 0.5);
  context.strokeStyle = getComputedStyle(canvas).getPropertyValue("--accent");
  context.beginPath();
  for (const time of times) context.lineTo(...place(time));
  context.stroke();
  for (const time of times.filter(([frame]) => saved.some(({ number }) => number === frame))) {
    const [x, y] = place(time);
    context.fillRect(x - 3, y - 3, 6, 6);
  }
}
