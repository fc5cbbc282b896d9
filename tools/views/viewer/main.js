// The viewer's entry point. On a change of state, redraws only the views that depend on it.
import { showControls } from "./controls.js";
import { page } from "./data.js";
import { showDetails } from "./details.js";
import { byId } from "./dom.js";
import { followProgram } from "./live.js";
import { drawPanels, showMaps } from "./maps.js";
import { loadFromUrl, onChange, state, update } from "./state.js";
import { showThumbnails } from "./thumbnails.js";

/** @param {unknown} error */
function showError(error) {
  byId("notice").textContent = `The page could not be shown: ${error}`;
}

let hasImages = false;

/** The views that the last change of state is drawing. @type {Promise<void>[]} */
let drawing = [];

/** @param {() => Promise<void>} show */
const draw = (show) => drawing.push(show().catch(showError));

function showReports() {
  byId("missing").textContent = page.reports
    .filter(({ missing }) => missing)
    .map(({ missing, caption }) => `${missing} (${caption}).`)
    .join("\n");
  showControls();
}

onChange((changed) => {
  drawing = [];
  const followsReport = state.base >= 0 || state.allocation === "each";
  const needsImages = state.overlay > 0 && !hasImages;
  if (
    changed("metric", "allocation", "colours", "log", "low", "high", "base", "across") ||
    (followsReport && changed("report")) ||
    needsImages
  ) {
    hasImages = state.overlay > 0;
    draw(showMaps);
  } else {
    drawPanels();
  }
  if (changed("metric", "allocation")) draw(showThumbnails);
  if (
    changed("tab", "report", "base", "of_base", "file", "line", "ray", "pixel") ||
    (state.tab !== "ray" && changed("metric", "allocation")) ||
    (state.tab === "region" && changed("region"))
  ) {
    draw(showDetails);
  }
});
window.onhashchange = loadFromUrl;
new ResizeObserver(drawPanels).observe(byId("panels"));
showReports();
loadFromUrl();
if (page.live) {
  followProgram(async (changes) => {
    showReports();
    update(changes, true);
    await Promise.all(drawing);
  });
}
