// Saves the maps as they are on the screen, with their captions and colour bar.
import { byId, element, freshContext } from "./dom.js";
import { shown } from "./maps.js";
import { state } from "./state.js";

/** Draws text at its natural width, and cuts it with an ellipsis if there is too little room.
 * @param {CanvasRenderingContext2D} context @param {string} text
 * @param {number} x @param {number} y @param {number} room */
function write(context, text, x, y, room) {
  let cut = text;
  for (let kept = text.length; kept > 0 && context.measureText(cut).width > room; --kept)
    cut = `${text.slice(0, kept - 1)}…`;
  context.fillText(cut, x, y);
}

export function savePng() {
  const [margin, heading] = [12, 36];
  const grid = byId("panels");
  const bar = /** @type {HTMLCanvasElement} */ (byId("colour-bar"));
  const width = grid.clientWidth + 2 * margin;
  const height = heading + grid.scrollHeight + margin + bar.clientHeight;
  const canvas = element("canvas");
  const context = freshContext(canvas, width, height);
  context.save();
  context.fillStyle = getComputedStyle(document.body).backgroundColor;
  context.fillRect(0, 0, width, height);
  context.restore();

  const runs = [...new Set(shown.panels.map(({ report }) => report.caption))];
  const missing = new Set(shown.panels.flatMap(({ report }) => report.missing || []));
  const origin = grid.getBoundingClientRect();
  for (const panel of shown.panels) {
    const box = panel.canvas.getBoundingClientRect();
    const [x, y] = [margin + box.x - origin.x, heading + box.y - origin.y + grid.scrollTop];
    const figureWidth = context.measureText(panel.figure).width;
    context.drawImage(panel.canvas, x, y, box.width, box.height);
    write(context, panel.caption, x, y - 5, box.width - figureWidth - 8);
    context.fillText(panel.figure, x + box.width - figureWidth, y - 5);
    write(context, panel.note, x, y + box.height + 12, box.width);
  }
  context.drawImage(bar, margin, height - bar.clientHeight, bar.clientWidth, bar.clientHeight);
  context.font = "bold 15px system-ui, sans-serif";
  write(
    context,
    [...missing, `${byId("map-title").textContent} — ${runs.join("; ")}`].join(". "),
    margin,
    24,
    width - 2 * margin,
  );
  element("a", {
    href: canvas.toDataURL("image/png"),
    download: `dvrprof-${state.metric}.png`,
  }).click();
}
