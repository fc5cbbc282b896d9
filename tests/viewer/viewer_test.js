// Uses the viewer with the pointer and the keys. See viewing.js for how to run it.
import assert from "node:assert/strict";
import fs from "node:fs";

import "./answers.js";
import "./figures.js";
import "./links.js";
import "./manners.js";
import "./privacy.js";
import { settled } from "./browser.js";
import {
  colourOf,
  fixture,
  load,
  marched,
  microseconds,
  openView,
  pageData,
  panel,
  positionOf,
  press,
  showsText,
  totals,
  viewing,
  workshop,
} from "./viewing.js";

viewing(
  "colours follow the value, the range and the overlay",
  [fixture()],
  "#metric=l1",
  async (page) => {
    const { colours, no_data } = await pageData(page);
    assert.deepEqual(await colourOf(page, 0, 0, 0), colours.uniform[191]);
    assert.deepEqual(await colourOf(page, 0, 0, 1), colours.uniform[0]);
    assert.deepEqual(await colourOf(page, 0, 1, 1), no_data);
    await page.getByLabel("High").pressSequentially("50");
    await page.keyboard.press("Tab");
    assert.deepEqual(await colourOf(page, 0, 2, 0), colours.uniform[128]);
    await page.getByLabel("Image", { exact: true }).fill("1");
    assert.deepEqual(await colourOf(page, 0, 2, 0), [0, 0, 255]);
    await press(page, "Map: Rendered frame");
    assert.deepEqual(await colourOf(page, 0, 1, 0), [0, 255, 0]);
  },
);

const large = fixture(
  (report) => (report.pixels.warp_requests = [2 ** 45 + 1, 4, 2 ** 33, 4, 4, 0]),
);
viewing("hovering gives a pixel's exact counts", [large], "#metric=l1", async (page) => {
  await panel(page, 0).hover({ position: await positionOf(page, 0, 2, 0) });
  await showsText(page, "#readout", /Pixel 2, 0.*L1 hit rate 25.0% \(1\/4\)/s);
  await panel(page, 0).click({ position: await positionOf(page, 0, 2, 0) });
  await showsText(page, "#details td", "(4/8,589,934,592)");
});

viewing("a dragged rectangle adds up its pixels", [fixture()], "#metric=l1", async (page) => {
  const [sourcePosition, targetPosition] = [
    await positionOf(page, 0, 2, 1),
    await positionOf(page, 0, 1, 0),
  ];
  await panel(page, 0).dragTo(panel(page, 0), { sourcePosition, targetPosition });
  await showsText(page, "#details", "2x2+1+0: 50.0%");
  assert.deepEqual(await totals(page), [8, 25, 37.5, 0, 64, 64]);
});

viewing(
  "the keys select, and the whole frame's traffic is that of the totals",
  [marched],
  "",
  async (page) => {
    await panel(page, 0).focus();
    for (const key of ["Shift+ArrowRight", "Shift+ArrowDown"]) await page.keyboard.press(key);
    await showsText(page, "#details", /x\d+\+48\+32/);
    await page.keyboard.press("a");
    await showsText(page, "#details", "96x64+0+0: 100.0%");
    const { sectors, l1_hits, dram_sectors } = marched.totals;
    assert.deepEqual((await totals(page)).slice(-2), [32 * (sectors - l1_hits), 32 * dram_sectors]);
  },
);

viewing(
  "zoom is linked, and the URL brings the view back",
  [fixture()],
  "#metric=l1&allocation=each",
  async (page) => {
    await page.getByLabel("Colours").selectOption("afmhot");
    await panel(page, 1).hover({ position: await positionOf(page, 1, 0, 0) });
    // The wheel is driven in the device's pixels.
    await page.mouse.wheel(0, -300 * (await page.evaluate(() => devicePixelRatio)));
    await page.waitForURL(/colours=afmhot&zoom=2/);
    await page.mouse.move(0, 0);
    const pictures = () =>
      page
        .locator("#panels canvas, #colour-bar")
        .evaluateAll((all) => all.map((canvas) => canvas.toDataURL()));
    assert.deepEqual(await colourOf(page, 0, 0.9, 0), [255, 0, 0]);
    const before = await pictures();
    await page.reload();
    await settled(page);
    assert.deepEqual(await pictures(), before);

    const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Save PNG")]);
    const png = fs.readFileSync(await download.path());
    assert.ok(png.readUInt32BE(16) > (await page.locator("#panels").boundingBox()).width);
  },
);

viewing(
  "a logarithmic scale gives the colours of dvrprof plot",
  [fixture((report) => (report.pixels.requests = [3, 2, 1, 0, 0, 0]))],
  "#metric=requests&log=true",
  async (page) => {
    const { colours } = await pageData(page);
    workshop.run("dvrprof", "plot", "0.json", "--map", "requests", "--log", "-o", "log.png");
    const png = [...fs.readFileSync(`${workshop.folder}/log.png`)];
    const plotted = await page.evaluate(async (bytes) => {
      const picture = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
      const context = new OffscreenCanvas(picture.width, picture.height).getContext("2d");
      context.drawImage(picture, 0, 0);
      const { data } = context.getImageData(0, 0, picture.width, picture.height);
      const areas = {};
      for (let i = 0; i < data.length; i += 4)
        areas[data.slice(i, i + 3)] = (areas[data.slice(i, i + 3)] ?? 0) + 1;
      return areas;
    }, png);
    // The scale has four decades, and ends at 4.
    for (const [x, requests] of [3, 2, 1].entries()) {
      const colour = await colourOf(page, 0, x, 0);
      assert.deepEqual(
        colour,
        colours.uniform[Math.round(255 * (1 + Math.log10(requests / 4) / 4))],
      );
      assert.ok(plotted[colour] > 1000, `${colour}`);
    }
  },
);

viewing(
  "a saved picture cuts a long caption, and does not squeeze it",
  [fixture((report) => (report.labels = { scene: "long ".repeat(80) })), fixture()],
  "",
  async (page) => {
    await page.evaluate(() => {
      const { fillText } = CanvasRenderingContext2D.prototype;
      window.written = [];
      CanvasRenderingContext2D.prototype.fillText = function (text, x, y, ...squeezed) {
        window.written.push({
          text,
          squeezed,
          fits: x + this.measureText(text).width <= this.canvas.width / devicePixelRatio,
        });
        fillText.call(this, text, x, y);
      };
    });
    await Promise.all([page.waitForEvent("download"), press(page, "Save PNG")]);
    const captions = (await page.evaluate(() => window.written)).filter(({ text }) =>
      text.includes("long"),
    );
    assert.equal(captions.length, 2);
    for (const { text, squeezed, fits } of captions)
      assert.deepEqual([text.at(-1), squeezed, fits], ["…", [], true]);
  },
);

viewing(
  "the verdict and the cost are shown as modelled",
  [marched],
  "#metric=cost",
  async (page) => {
    await showsText(page, "#map-title", "Modelled memory time");
    await showsText(
      page,
      "#verdict",
      /Time: [\d.]+ us of memory time, modelled for t4.*Limit: unknown/s,
    );
    await showsText(page, "#details h3", /gain: .*% of the memory time/);
    await openView(page, "What limits it", "Time");
    await showsText(page, "#details th", "Modelled memory time");
    await showsText(page, "#details td", "the bandwidth of DRAM");
    const { seconds } = marched.cost.buffers.find(({ name }) => name === "vertices");
    await showsText(page, "#details", `vertices${microseconds(seconds)}`);
  },
);

viewing("findings and tables set the map", ["report.json", "--sources"], "", async (page) => {
  await page.getByRole("button", { name: "The elements of node aabbs" }).click();
  await showsText(page, "#map-title", "node aabbs: Bytes from L2");
  await page.waitForURL(/region=24x16/);
  await page.getByLabel("Metric", { exact: true }).selectOption("l1");
  for (const tab of ["Traffic", "Misses", "L1 size"]) {
    await openView(page, "Which buffer", tab);
    await page
      .getByRole("button", { name: tab === "Misses" ? "vertices" : "scalars", exact: true })
      .first()
      .click();
    await showsText(page, "#map-title", tab === "Misses" ? "vertices: L1" : "scalars: L1");
  }
  await openView(page, "Which line", "Accesses");
  await showsText(page, "td code", marched.sites.find((site) => site.totals.sectors).code);
});

const sweep = ["10", "2", "0.5"].flatMap((step) =>
  ["1", "0"].map((alpha) =>
    fixture(
      (report) =>
        (report.labels = {
          alpha,
          step,
        }),
    ),
  ),
);
viewing("reports are arranged by their labels, as numbers", sweep, "", async (page) => {
  const areas = await page
    .locator("figure")
    .evaluateAll((all) => all.map((figure) => figure.style.gridArea));
  assert.deepEqual(areas, ["1 / 1", "1 / 2", "2 / 1", "2 / 2", "3 / 1", "3 / 2"]);
  assert.match(await page.locator("figcaption").nth(2).innerText(), /alpha = 0, step = 2/);
});

const better = fixture(({ allocations }) => {
  allocations[0].name = "cells";
  allocations[0].pixels.l1_hits = [1, 2, 3, 0, 0, 0];
});
viewing(
  "a difference map, of reports whose allocations differ",
  [fixture(), better],
  "#metric=l1&report=1&base=0",
  async (page) => {
    const { colours, no_data } = await pageData(page);
    for (const x of [0, 1, 2])
      assert.deepEqual(await colourOf(page, 2, x, 0), colours.diverging[[0, 128, 255][x]]);
    await page.getByLabel("Allocation", { exact: true }).selectOption("cells");
    assert.deepEqual(await colourOf(page, 0, 0, 0), no_data);
    assert.deepEqual(await colourOf(page, 1, 0, 0), colours.uniform[64]);
  },
);

viewing(
  "frames of different sizes have no difference",
  [fixture(), marched],
  "#report=1&base=0",
  async (page) => {
    await showsText(page, "#notice", "differ in size");
    await showsText(page, "#warnings", "3x2 and 96x64");
  },
);

viewing(
  "a URL that makes no sense shows the usual view",
  [fixture()],
  "#metric=x&report=7&zoom=a&base=0.5&region=9x9%2B9%2B9&tab=region",
  async (page) => {
    await showsText(page, "#map-title", "Bytes from L2");
    await showsText(page, "#details", "Drag a rectangle");
  },
);

for (const text of ["</script><!--<img src=x onerror=alert(1)>&amp;\"'", "__proto__"]) {
  const report = fixture((report) => {
    const [[site], [allocation]] = [report.sites, report.allocations];
    site.code =
      site.allocations[0].name =
      allocation.name =
      report.scopes[0].name =
      report.warnings[0] =
        text;
    report.labels = { [text]: text };
    allocation.evicted_by = { [text]: 1 };
  });
  viewing(`${text} stays text`, [report, fixture(), "--sources"], "", async (page) => {
    await showsText(page, "figcaption", `${text} = ${text}`);
    for (const view of ["Traffic", "Accesses", "Scopes", "Misses", "L1 size"]) {
      await openView(
        page,
        ["Accesses", "Scopes"].includes(view) ? "Which line" : "Which buffer",
        view,
      );
      await showsText(page, "#details td", text);
    }
    assert.equal(await page.locator("img").count(), 0);
  });
}

viewing(
  "passes, counters, branches and textures have tables that lead to their maps",
  [load("all-hooks-v1.json"), fixture()],
  "",
  async (page) => {
    await showsText(page, "#description", "textures are estimates");
    await openView(page, "Which buffer", "Traffic");
    await showsText(page, "#details", "texture (texture)");
    await openView(page, "What limits it", "Passes");
    await showsText(page, "#details", "second");
    await openView(page, "What limits it", "Counters");
    await press(page, "calls");
    await showsText(page, "#map-title", "Counter: calls");
    await showsText(page, "figure", "96");
    await openView(page, "Which line", "Branches");
    await press(page, "map");
    await showsText(page, "#map-title", "Divergence: unit.cu");
    await showsText(page, "figure", "100.0%");
    await page.getByLabel("Report").selectOption({ index: 1 });
    await openView(page, "What limits it");
    assert.equal(await page.getByRole("button", { name: "Counters" }).count(), 0);
  },
);

const withLoop = () => load("loops-v1.json");

viewing(
  "a loop has a map, predictions, and a curve for each report",
  [withLoop(), withLoop(), fixture()],
  "",
  async (page) => {
    await openView(page, "Which line", "Loops");
    await press(page, "sample");
    await showsText(page, "#map-title", "Utilisation: sample");
    await showsText(page, "figure", "39.5%");
    await showsText(page, "#details", "L = 5, P = 0.557.1%237");
    const curves = page
      .getByRole("img", { name: "sample: iterations by idle lanes" })
      .locator("polyline");
    assert.equal(await curves.count(), 2);
    assert.equal((await curves.first().getAttribute("points")).split(" ").length, 32);
  },
);

viewing(
  "a report of dvrprof run has instructions, bank conflicts, callers and local memory",
  [load("run-v1.json")],
  "#metric=instructions",
  async (page) => {
    await showsText(page, "#map-title", "Instructions");
    await openView(page, "Which buffer", "Traffic");
    await showsText(page, "#details", "local memory");
    await openView(page, "Which line", "Instructions");
    await showsText(page, "#details", /worked.cu:\d+ < worked.cu:\d+/);
    await showsText(page, "#details td", /^32.0$/);
  },
);
