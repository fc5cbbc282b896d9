// The viewer keeps what the user has chosen, and says why when it cannot.
import assert from "node:assert/strict";

import { settled } from "./browser.js";
import { fixture, marched, openView, panel, press, showsText, viewing } from "./viewing.js";

viewing(
  "a click, a double click and a slip keep the region",
  [marched, marched],
  "#region=9x9%2B1%2B1&tab=region",
  async (page) => {
    await panel(page, 1).click();
    await panel(page, 0).dblclick();
    const { x, y } = await panel(page, 0).boundingBox();
    await page.mouse.move(x + 100, y + 200);
    await page.mouse.down();
    await page.mouse.move(x + 102, y + 201);
    await page.mouse.up();
    await openView(page, "Where", "Region");
    assert.match(await page.innerText("#details h3"), /^9x9\+1\+1/);
  },
);

viewing(
  "a table keeps its order, and a tab starts at its top",
  [marched],
  "#tab=allocations",
  async (page) => {
    const names = () => page.locator("#details tbody td:first-child").allInnerTexts();
    await press(page, "L1 hit rate");
    const sorted = await names();
    await press(page, "vertices");
    await settled(page);
    assert.deepEqual(await names(), sorted);
    assert.equal(await page.textContent("th[aria-sort=descending]"), "L1 hit rate");
    for (const title of await page
      .locator("td[title]")
      .evaluateAll((all) => all.map((cell) => cell.title)))
      assert.doesNotMatch(title, /\.\d{9}/);
    await showsText(page, "#details th", "Stored sectors");

    const details = page.locator("#details");
    await openView(page, "Which line", "Accesses");
    await settled(page);
    assert.ok(await details.evaluate((box) => (box.scrollBy(0, 80), box.scrollTop > 0)));
    await openView(page, "What limits it", "Time");
    await settled(page);
    assert.equal(await details.evaluate((box) => box.scrollTop), 0);
  },
);

viewing(
  "a capital A selects all, and Esc ends a selection",
  [marched],
  "#metric=l1",
  async (page) => {
    await panel(page, 0).focus();
    await page.keyboard.press("Shift+A");
    await showsText(page, "#details", "96x64+0+0");
    for (const key of ["Shift+ArrowRight", "Shift+ArrowDown", "Escape", "Shift+ArrowRight"])
      await page.keyboard.press(key);
    await showsText(page, "#details h3", /^\d+x1\+/);
  },
);

const evicted = fixture(({ allocations: [first] }) => {
  first.l1_misses.evicted = 20;
  first.evicted_by = Object.fromEntries(
    Array.from({ length: 12 }, (_, i) => [`a buffer with a long name ${i}`, 2]),
  );
});
viewing(
  "the table of evictions fits, and keeps the focus",
  [evicted],
  "#tab=misses",
  async (page) => {
    const table = page.locator("#details .wide").nth(1);
    assert.ok(await table.evaluate((box) => box.scrollWidth <= box.clientWidth));
    await table.locator("tbody button").first().focus();
    await page.keyboard.press("Enter");
    await showsText(page, "#map-title", evicted.allocations[0].name);
    await settled(page);
    assert.ok(await table.evaluate((box) => box.contains(document.activeElement)));
  },
);

viewing(
  "a low end above the high one gets a notice",
  [fixture()],
  "#metric=l1&low=60&high=20",
  (page) => showsText(page, "#notice", "Low must be below High"),
);

viewing("the margin of a map has no pixel", [fixture()], "#metric=l1", async (page) => {
  await panel(page, 0).hover({ position: { x: 20, y: 3 } });
  await settled(page);
  assert.doesNotMatch(await page.innerText("#readout"), /Pixel/);
});
