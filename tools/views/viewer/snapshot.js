// Saves the maps as they are on the screen, with their captions and colour bar.
import { byId, element, freshContext } from "./dom.js";
import { shown } from "./maps.js";
import { state } from "./state.js";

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
    context.fillText(panel.caption, x, y - 5, box.width - figureWidth - 8);
    context.fillText(panel.figure, x + box.width - figureWidth, y - 5);
    context.fillText(panel.note, x, y + box.height + 12, box.width);
  }
  context.drawImage(bar, margin, height - bar.clientHeight, bar.clientWidth, bar.clientHeight);
  context.font = "bold 15px system-ui, sans-serif";
  context.fillText(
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
