// What the viewer's tests share. They are run as: node TEST PROGRAMS [BROWSER [DENSITY [NAMES]]]
// DENSITY is that of the pixels, and NAMES a pattern that picks among the tests of pages.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";

import { openFile, settled, startBrowser, Workshop } from "./browser.js";

const browser = await startBrowser(process.argv[3]);
after(() => browser.close());
export const workshop = new Workshop(process.argv[2]);
export const marched = workshop.march();

export const root = fileURLToPath(new URL("../..", import.meta.url));
/** A report from tests/fixtures. */
export const load = (name) => JSON.parse(fs.readFileSync(`${root}tests/fixtures/${name}`));

/** The fixture is 3x2. Its L1 hit rates are 75%, 50%, 25% above 0% and two pixels with no data. */
export function fixture(change = () => {}) {
  const report = load("report-v1.json");
  change(report);
  return report;
}

/** `reports` are the arguments of `dvrprof view`. Any of them may be a report itself. */
export function viewing(name, reports, fragment, body) {
  if (!new RegExp(process.argv[5] ?? "").test(name)) return;
  test(name, async () => {
    const page = await openFile(
      browser,
      workshop.view(...reports),
      fragment,
      Number(process.argv[4] ?? 1),
    );
    await body(page);
    assert.deepEqual(page.problems, []);
    assert.doesNotMatch(await page.innerText("#notice"), /could not/);
    await page.close();
  });
}

export const panel = (page, index) => page.locator("figure canvas").nth(index);

/** The middle of a fixture's pixel within a panel that is not zoomed. */
export async function positionOf(page, index, x, y) {
  const { width, height } = await panel(page, index).boundingBox();
  const scale = Math.min(width / 3, height / 2);
  return { x: width / 2 + (x - 1) * scale, y: height / 2 + (y - 0.5) * scale };
}

export async function colourOf(page, index, x, y) {
  await settled(page);
  return panel(page, index).evaluate(
    (canvas, { x, y }) => [
      ...canvas
        .getContext("2d")
        .getImageData(x * devicePixelRatio, y * devicePixelRatio, 1, 1)
        .data.slice(0, 3),
    ],
    await positionOf(page, index, x, y),
  );
}

export const pageData = async (page) => JSON.parse(await page.textContent("#page-data"));
export const showsText = (page, selector, text) =>
  page.locator(selector, { hasText: text }).first().waitFor({ timeout: 5000 });
export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

/** The exact values of the row of totals. */
export async function totals(page) {
  await settled(page);
  return page
    .locator("tfoot td[title]")
    .evaluateAll((cells) => cells.map((cell) => Number(cell.title)));
}

export const microseconds = (seconds) =>
  seconds < 0.9995e-6
    ? `${(seconds * 1e9).toPrecision(3)} ns`
    : `${(seconds * 1e6).toPrecision(3)} us`;

/** Opens one of the tabs, and then one of its views. */
export async function openView(page, question, view) {
  const click = (row, name) => page.locator(row).getByRole("button", { name, exact: true }).click();
  if ((await page.locator("#tabs [aria-pressed=true]").innerText()) !== question)
    await click("#tabs", question);
  if (view) await click("#views", view);
  await settled(page);
}
