// The way from the frame to a line and a ray, and what the maps do not show.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import { settled } from "./browser.js";
import {
  fixture,
  marched,
  microseconds,
  openView,
  panel,
  press,
  root,
  showsText,
  viewing,
  workshop,
} from "./viewing.js";

const small = ["--size", "32x24", "--voxels", "24"];
workshop.run("wavefront_cpu", "--out", "wavefront", ...small);
workshop.run("texture_raycaster_cpu", "--out", "textures", ...small);
const [wavefront, textures] = ["wavefront/report.json", "textures/report.json"];

const mostExpensive = (parts) => parts.reduce((a, b) => (b.seconds > a.seconds ? b : a));
const line = mostExpensive(marched.cost.lines);
const lineName = `${path.basename(line.file)}:${line.line}`;
const chooseMetric = (page, id) =>
  page.getByLabel("Metric", { exact: true }).selectOption({ label: id });

viewing(
  "the page opens on one large map, above small ones that open",
  [marched],
  "",
  async (page) => {
    await showsText(page, "#map-title", "Modelled memory time");
    assert.ok((await panel(page, 0).boundingBox()).width > 600);
    const titles = await page.locator("#thumbnails button").allInnerTexts();
    assert.equal(titles[0], "Rendered frame");
    assert.match(titles.slice(1, 3).join(), /^Modelled memory time.*Idle/i);
    assert.equal(titles[3], mostExpensive(marched.cost.buffers).name);
    await press(page, `Map: ${titles[3]}`);
    await showsText(page, "#map-title", titles[3]);
    await press(page, "Fit");
    await page.waitForURL(/high=/);
    assert.ok(
      await page.locator("#maps").evaluate((pane) => pane.scrollHeight <= pane.clientHeight + 1),
    );
  },
);

viewing("sources are in the page only on request", [marched], "#tab=source", async (page) => {
  await showsText(page, "#details", "--sources puts it in");
  assert.doesNotMatch(await page.content(), /#include/);
});

viewing(
  "a line of the source leads to its own map",
  ["report.json", "--sources", "-I", root],
  "#tab=source",
  async (page) => {
    await page.getByLabel("File").selectOption({
      label: await page.locator(`option[title="${line.file}"]`).textContent(),
    });
    const text = fs.readFileSync(path.resolve(root, line.file), "utf8").split("\n")[line.line - 1];
    const row = page.locator("table.source tbody tr").nth(line.line - 1);
    assert.equal(await row.locator("pre").textContent(), text);
    assert.ok((await row.locator("pre").boundingBox()).width > 300);
    await row.getByRole("button").click();
    await showsText(page, "#map-title", lineName);
    await showsText(page, "figcaption", microseconds(line.seconds));
  },
);

viewing("a region shows its lines", [marched], "#region=96x64%2B0%2B0&tab=region", async (page) => {
  await showsText(page, "#details tbody tr", lineName + microseconds(line.seconds));
  await showsText(page, "#details", "Branching rate that pixels met");
  await showsText(page, "#details th", "Sectors × pixels");
});

viewing(
  "a ray's timeline has the lanes of its warp",
  ["report.json", "--trace", "olbvh_raymarcher_cpu.trace", "--pixel", "37,30"],
  "#tab=ray",
  async (page) => {
    const { cost } = marched.pixels;
    const peak = cost.indexOf(Math.max(...cost));
    const pixels = (await page.getByLabel("Pixel").locator("option").allTextContents()).join();
    assert.match(pixels, new RegExp(`^37, 30.*${peak % 96}, ${Math.floor(peak / 96)}`));
    await showsText(
      page,
      "#details [role=status]",
      /Cycle 0: .*load .*rays( \+|, in the sector at) \d+, DRAM; 32 lanes/,
    );
    await page.locator("canvas.timeline").hover();
    await showsText(page, "#details [role=status]", /Cycle [1-9]/);
  },
);

viewing("each buffer has strips along its addresses", [marched], "#tab=addresses", async (page) => {
  const { bytes, addresses } = marched.allocations.find(({ name }) => name === "vertices");
  const unread = 100 - (100 * addresses.read_bytes.reduce((a, b) => a + b)) / bytes;
  await showsText(page, "#details h3", new RegExp(`^vertices .* ${unread.toFixed(1)}% never read`));
  assert.equal(await page.getByRole("img", { name: /^vertices: / }).count(), 4);
});

viewing(
  "maps say what they leave out, and passes have maps and stores",
  [wavefront],
  "#metric=dram-bytes&tab=passes",
  async (page) => {
    await showsText(page, ".caveat", /Leaves out [\d.]+%: no pixel in shadows/);
    await showsText(page, "#details th", "Stored sectors");
    await press(page, "generate");
    await showsText(page, "#map-title", "generate");
  },
);

viewing(
  "a difference says that its figure has work that the maps lack",
  [wavefront, wavefront],
  "#report=1&base=0&metric=dram-bytes",
  async (page) => {
    const caveats = await page.locator(".caveat").allTextContents();
    assert.match(caveats[2], /^The figure includes the work/);
  },
);

const counter = workshop
  .read(textures)
  .counters.find(
    ({ name }) => !workshop.read(wavefront).counters.some((other) => other.name === name),
  );
viewing(
  "what a report lacks is no data",
  [wavefront, textures],
  "#report=1&base=0",
  async (page) => {
    await chooseMetric(page, `Counter: ${counter.name}`);
    await showsText(page, ".caveat", /No data: .* has no such map/);
    const figures = await page.locator("figcaption span:last-child").allTextContents();
    assert.deepEqual([figures[0], figures[2]], ["–", "–"]);
    await panel(page, 1).focus();
    await page.keyboard.press("a");
    await showsText(page, "#details p", `Counter: ${counter.name}`);
  },
);

viewing("the readout begins with the map's metric", [textures], "#metric=l2", async (page) => {
  await panel(page, 0).hover();
  await showsText(page, "#readout", /^Pixel \d+, \d+: L2 hit rate/);
});

viewing(
  "a clipped scale says so, and Peak leads to the highest pixel",
  [marched],
  "#metric=cost",
  async (page) => {
    assert.match(await page.locator("#colour-bar").getAttribute("aria-label"), /≥/);
    await press(page, "Peak");
    const peak = marched.pixels.cost.indexOf(Math.max(...marched.pixels.cost));
    await showsText(page, "#readout", `Pixel ${peak % 96}, ${Math.floor(peak / 96)}:`);
  },
);

const halved = fixture((report) => {
  report.labels = { run: "halved" };
  report.allocations[0].totals.requests /= 2;
});
viewing(
  "a difference names its runs, and has a unit and a table",
  [fixture(), halved],
  "#metric=l1",
  async (page) => {
    await page.getByLabel("Difference from").selectOption({ index: 1 });
    await showsText(page, "figcaption", /run = halved minus .*0.0 points/);
    await openView(page, "What changed");
    await showsText(page, "#details td", "-50.0%");
    await panel(page, 0).focus();
    await page.keyboard.press("a");
    await settled(page);
    assert.doesNotMatch(await page.innerText("#report-title"), /halved/);
  },
);
