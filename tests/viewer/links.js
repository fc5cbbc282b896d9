// From the verdict to the code in one click, and back. All of it fits a laptop's screen.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { spawnSync } from "node:child_process";

import { settled } from "./browser.js";
import {
  fixture,
  load,
  marched,
  openView,
  panel,
  positionOf,
  press,
  root,
  showsText,
  viewing,
  workshop,
} from "./viewing.js";

const withSources = ["report.json", "--sources", "-I", root];
const scrollTop = (page) => page.locator("#details").evaluate((box) => box.scrollTop);
const fits = (box) => box.scrollWidth <= box.clientWidth && box.scrollHeight <= box.clientHeight;

viewing("a finding opens its line, and Back returns", withSources, "", async (page) => {
  const [{ file, line }] = marched.cost.findings;
  await page.locator("article h3 button").first().click();
  const row = page.locator("tr.marked");
  const text = fs.readFileSync(path.resolve(root, file), "utf8").split("\n")[line - 1];
  assert.equal(await row.locator("pre").textContent(), text);
  const [box, pane] = [await row.boundingBox(), await page.locator("#details").boundingBox()];
  assert.ok(box.y > pane.y && box.y + box.height < pane.y + pane.height);
  assert.ok((await row.locator("pre").boundingBox()).width > 550);

  await page.locator("#details").evaluate((own) => (own.scrollTop = 123));
  await openView(page, "Which line", "Accesses");
  await page.goBack();
  await row.waitFor();
  await settled(page);
  assert.equal(await scrollTop(page), 123);
  await page.goBack();
  await showsText(page, "#details article", "gain");
  await showsText(page, "#map-title", "Modelled memory time");
});

viewing("a caller is a link too", [load("run-v1.json")], "#tab=code", async (page) => {
  const caller = page.locator("td .place", { hasText: "<" }).first().getByRole("button").nth(1);
  const [, line] = (await caller.innerText()).split(":");
  await caller.click();
  await showsText(page, "tr.marked td", new RegExp(`^${line}$`));
  await openView(page, "Which line", "Instructions");
  await showsText(page, "#details", "bank conflicts");
});

viewing(
  "no view is wider than the pane, and no line number breaks",
  [marched],
  "",
  async (page) => {
    assert.equal(await page.locator("#tabs button").count(), 4);
    for (const question of await page.locator("#tabs button").allInnerTexts()) {
      await openView(page, question);
      for (const view of await page.locator("#views button").allInnerTexts()) {
        await openView(page, question, view);
        const misfits = await page
          .locator("#details .wide, #details .place > *")
          .evaluateAll((all) =>
            all.filter((one) =>
              one.matches(".wide") ? one.scrollWidth > one.clientWidth : one.offsetHeight > 24,
            ),
          );
        assert.equal(misfits.length, 0, view);
        assert.doesNotMatch(await page.innerText("body"), /µs|\b1 lanes|-0\.0%/, view);
      }
    }
  },
);

viewing("the readout fits, and a click pins the pixel", [marched], "", async (page) => {
  await panel(page, 0).hover();
  await showsText(page, "#readout", /memory time [\d.]+ ns.*L1 hit rate \d.*L2 hit rate/s);
  assert.ok(await page.locator("#readout").evaluate(fits));
  await panel(page, 0).click();
  await page.mouse.move(0, 0);
  const [, x, y] = /(\d+), (\d+)/.exec(
    await page.locator("#details h3", { hasText: "Pixel" }).innerText(),
  );
  const requests = marched.pixels.requests[96 * y + Number(x)].toLocaleString("en-US");
  await showsText(page, "#details tr", new RegExp(`^Requests${requests}$`));
});

viewing(
  "a region's counts are exact, and all its rows are lines",
  [marched],
  "#region=96x64%2B0%2B0&tab=region",
  async (page) => {
    const bytes = (32 * marched.totals.dram_sectors).toLocaleString("en-US");
    await showsText(page, "#details tfoot", bytes);
    assert.doesNotMatch(await page.innerText("#details table"), /with no map/);
  },
);

const changed = structuredClone(marched);
changed.cost.lines[0].seconds += 1;
changed.pixels.cost = changed.pixels.cost.map((cost) => 2 * cost);
changed.allocations[0].totals.requests += 1;
changed.atomics.sectors = changed.allocations[0].atomics.sectors = 7;
viewing("a change has lines, units and both regions", [marched, changed], "", async (page) => {
  await openView(page, "What changed");
  await showsText(page, "#details tr", /^\w+\.cuh:\d+.*s1.00 s\+/);
  await showsText(page, "#details td", /^from 0$/);
  assert.doesNotMatch(await page.innerText("#details"), /[-+]0\.0\b/);
  assert.match(await page.locator("#colour-bar").getAttribute("aria-label"), /From -[\d.]+ .s to/);

  await panel(page, 2).focus();
  await page.keyboard.press("a");
  await page.locator("#details h3", { hasText: "96x64+0+0" }).nth(1).waitFor();
});

for (const [name, titles] of [
  ["loops-v1.json", ["Loop"]],
  ["all-hooks-v1.json", ["Pass", "Counter", "Branch"]],
]) {
  viewing(`a change has ${titles}`, [load(name), load(name)], "", async (page) => {
    await openView(page, "What changed");
    for (const title of titles) await showsText(page, "#details th", new RegExp(`^${title}$`));
  });
}

const noHits = fixture(({ allocations }) => allocations[0].pixels.l2_hits.fill(0));
viewing("an empty map has no peak", [noHits], "#metric=l2", async (page) => {
  await press(page, "Peak");
  await showsText(page, "#notice", "no peak");
});

viewing(
  "what is never read is grey, along an axis",
  ["half.json"],
  "#tab=addresses",
  async (page) => {
    const colour = await page
      .getByRole("img", { name: "data: Never read" })
      .evaluate((own) => [...own.getContext("2d").getImageData(own.width - 1, 0, 1, 1).data]);
    assert.deepEqual(colour.slice(0, 3), JSON.parse(await page.textContent("#page-data")).no_data);
    await showsText(page, ".axis", "16.4k bytes");
  },
);

viewing("a pinned pixel with no ray gets the command", [fixture()], "#tab=ray", async (page) => {
  await panel(page, 0).click({ position: await positionOf(page, 0, 2, 1) });
  await showsText(page, "#details", "--pixel 2,1");
});

viewing(
  "a ray lists its accesses, skips idle steps, and mixes no colours",
  ["long.json", "--trace", "long.trace", "--pixel", "1,0", "--pixel", "0,0"],
  "#tab=ray&pixel=0,0",
  async (page) => {
    assert.match(await page.getByLabel("Pixel").inputValue(), /^0, 0/);
    assert.equal(await page.locator("#details tbody tr").count(), 8);
    const canvas = page.locator("canvas.timeline");
    const colours = await canvas.evaluate((own) => {
      const { data } = own
        .getContext("2d")
        .getImageData(9, 13 * devicePixelRatio, own.width - 18, 1);
      return new Set(new Uint32Array(data.buffer)).size;
    });
    assert.equal(colours, 1);
    await canvas.focus();
    await page.keyboard.press("ArrowRight");
    await showsText(page, "#details tbody tr:nth-child(2).current", "load data");
  },
);

test("--sources names a file that it cannot find", () => {
  const report = JSON.stringify(marched).replaceAll("traversal.cuh", "lost.cuh");
  fs.writeFileSync(path.join(workshop.folder, "lost.json"), report);
  const { stderr } = spawnSync(
    path.resolve(workshop.programs, "dvrprof"),
    ["view", "lost.json", "--sources", "-o", "lost.html"],
    { cwd: workshop.folder },
  );
  assert.match(String(stderr), /lost\.cuh: /);
});
