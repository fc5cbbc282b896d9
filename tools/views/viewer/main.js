// The viewer's entry point. On a change of state, redraws only the views that depend on it.
import { addControls } from "./controls.js";
import { page } from "./data.js";
import { showDetails } from "./details.js";
import { byId } from "./dom.js";
import { drawPanels, showMaps } from "./maps.js";
import { loadFromUrl, onChange, state } from "./state.js";
import { showThumbnails } from "./thumbnails.js";

/** @param {unknown} error */
function showError(error) {
  byId("notice").textContent = `The page could not be shown: ${error}`;
}

let hasImages = false;

byId("missing").textContent = page.reports
  .filter(({ missing }) => missing)
  .map(({ missing, caption }) => `${missing} (${caption}).`)
  .join("\n");
addControls();
onChange((changed) => {
  const followsReport = state.base >= 0 || state.allocation === "each";
  const needsImages = state.overlay > 0 && !hasImages;
  if (
    changed("metric", "allocation", "colours", "log", "low", "high", "base", "across") ||
    (followsReport && changed("report")) ||
    needsImages
  ) {
    hasImages = state.overlay > 0;
    showMaps().catch(showError);
  } else {
    drawPanels();
  }
  if (changed("metric", "allocation")) showThumbnails().catch(showError);
  if (
    changed("tab", "report", "base", "of_base", "file", "line", "ray", "pixel") ||
    (state.tab !== "ray" && changed("metric", "allocation")) ||
    (state.tab === "region" && changed("region"))
  ) {
    showDetails().catch(showError);
  }
});
window.onhashchange = loadFromUrl;
new ResizeObserver(drawPanels).observe(byId("panels"));
loadFromUrl();
