// The strip of small maps below the large one. A click opens one.
import { loadImage, page } from "./data.js";
import { byId, element, refill } from "./dom.js";
import { measure } from "./metrics.js";
import { automaticScale } from "./scale.js";
import { currentReport, state, update } from "./state.js";

/** @typedef {{title: string, metric: string, allocation: string, picture: ImageBitmap}} Thumbnail */

/** @param {Profile} report @param {string} choice A map, as `plot --map` names it. */
async function mapThumbnail(report, choice) {
  const metric = page.metrics.find(
    ({ id, of_allocation }) => id === choice || (of_allocation && choice.startsWith(`${id}:`)),
  );
  if (!metric) return [];
  const allocation = metric.id === choice ? null : choice.slice(metric.id.length + 1);
  const { values } = await measure(report, metric, allocation);
  const data = new ImageData(report.width, report.height);
  automaticScale(metric, [values], false, "uniform").paint(values, data);
  return [
    {
      title: metric.name || (allocation === null ? metric.title : `${allocation}: ${metric.title}`),
      metric: metric.id,
      allocation: allocation === null ? "all" : `:${allocation}`,
      picture: await createImageBitmap(data),
    },
  ];
}

/** @param {Profile} report @returns {Promise<Thumbnail[]>} */
async function thumbnailsOf(report) {
  const picture = await loadImage(report);
  const maps = await Promise.all(report.overview.map((choice) => mapThumbnail(report, choice)));
  const image = picture && { title: "Rendered frame", metric: "image", allocation: "all", picture };
  return [...(image ? [image] : []), ...maps.flat()];
}

/** @param {Thumbnail} thumbnail */
function button({ title, metric, allocation, picture }) {
  const scale = Math.min(96 / picture.width, 56 / picture.height) * devicePixelRatio;
  const [width, height] = [picture.width, picture.height].map((side) => Math.ceil(side * scale));
  const canvas = element("canvas", { width, height });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  Object.assign(context, { imageSmoothingEnabled: scale < 1, imageSmoothingQuality: "high" });
  context.drawImage(picture, 0, 0, width, height);
  const isShown =
    state.metric === metric && (allocation === "all" || state.allocation === allocation);
  return element(
    "button",
    {
      type: "button",
      ariaLabel: `Map: ${title}`,
      ariaPressed: String(isShown),
      onclick: () => update({ metric, allocation }),
    },
    canvas,
    title,
  );
}

/** @type {WeakMap<Profile, Promise<Thumbnail[]>>} */
const made = new WeakMap();

/** Several reports stand side by side, which leaves no room for the strip. */
export async function showThumbnails() {
  const strip = byId("thumbnails");
  strip.hidden = page.reports.length > 1;
  if (strip.hidden) return;
  strip.ariaBusy = "true";
  const report = currentReport();
  const thumbnails = made.get(report) ?? thumbnailsOf(report);
  made.set(report, thumbnails);
  refill(strip, (await thumbnails).map(button));
  strip.ariaBusy = "false";
}
