// The page's figures beside those that were worked out. scenes.cpp has the frames.
import assert from "node:assert/strict";
import fs from "node:fs";

import { settled } from "./browser.js";
import { marched, openView, microseconds, showsText, viewing, workshop } from "./viewing.js";

for (const scene of ["caches", "long", "stretches", "fetch", "half", "sampled", "empty"]) {
  workshop.run("viewer_scenes", scene);
  fs.renameSync(`${workshop.folder}/viewer_scenes.trace`, `${workshop.folder}/${scene}.trace`);
}
const withTrace = (scene, pixel) => [
  `${scene}.json`,
  "--trace",
  `${scene}.trace`,
  "--pixel",
  pixel,
];
const figures = (page) => page.locator("figcaption span:last-child").allTextContents();

workshop.run("viewer_scenes", "timed");

viewing("measured time comes first", ["timed.json"], "#tab=cost", async (page) => {
  await showsText(page, "#map-title", /^Measured time$/);
  await showsText(page, "#details", "march.cu:7 ~");
  assert.doesNotMatch(await page.content(), /someone/);
  await page.locator("#details").getByText("32x1+32+0").click();
  await showsText(page, "#details p", "Measured time 6.00 us");
});

viewing(
  "a change in measured time is given, and noise is none",
  ["timed.json", "timed.json"],
  "#tab=changes&report=1&base=0",
  (page) => showsText(page, "#details", "8.00 us to 8.00 us (no change beyond the spread)"),
);

const clouds = [24, 48].map((voxels) => {
  workshop.run("wavefront_cpu", "--out", `cloud${voxels}`, "--size", "32x24", "--voxels", voxels);
  return workshop.read(`cloud${voxels}/report.json`);
});

for (const [metric, secondsOf] of [
  ["cost", ({ cost }) => cost.seconds],
  ["pass:shadows", ({ cost }) => cost.passes[0].seconds],
  ["buffer:density", ({ cost }) => cost.buffers[0].seconds],
]) {
  viewing(
    `the captions of ${metric} have the work with no pixel`,
    clouds,
    `#metric=${metric}&report=1&base=0`,
    async (page) => {
      const [before, after] = clouds.map(secondsOf);
      const change = `+${microseconds(after - before)} (+${(100 * (after / before - 1)).toFixed(1)}%)`;
      assert.deepEqual(await figures(page), [microseconds(before), microseconds(after), change]);
      await showsText(page, ".caveat", "no pixel in shadows");
    },
  );
}

viewing("the map of a branch leaves out nothing", [clouds[0]], "#tab=branches", async (page) => {
  await page.getByRole("button", { name: "map", exact: true }).click();
  await showsText(page, "#map-title", "Divergence");
  assert.equal(await page.locator(".caveat").count(), 0);
});

viewing(
  "each lane of a ray has the colour of its own cache",
  withTrace("caches", "19,0"),
  "#tab=ray",
  async (page) => {
    const canvas = page.locator("canvas.timeline");
    await canvas.focus();
    await showsText(
      page,
      "#details [role=status]",
      /load data; 8 lanes, and this pixel's is idle$/,
    );
    for (const key of ["ArrowRight", "ArrowRight"]) await page.keyboard.press(key);
    await showsText(page, "#details [role=status]", "data, in the sector at 8192, DRAM; 32 lanes");
    const colours = await canvas.evaluate((own) =>
      [3, 11, 27].map((lane) => {
        const y = (9 * lane + 4) * devicePixelRatio;
        return own
          .getContext("2d")
          .getImageData(own.width - 10, y, 1, 1)
          .data.slice(0, 3)
          .join();
      }),
    );
    assert.deepEqual(colours, ["47,163,122", "240,194,75", "240,96,77"]);
  },
);

viewing(
  "a long ray's totals have all its steps",
  withTrace("long", "0,0"),
  "#tab=ray",
  async (page) => {
    await showsText(page, "#details p", /idle for (49\.9|50\.0)%.*first 50,000 of 100,000 steps/);
  },
);

viewing(
  "a pixel has all its stretches",
  withTrace("stretches", "0,0"),
  "#tab=ray",
  async (page) => {
    assert.equal(await page.getByLabel("Pixel").locator("option").count(), 20);
    await showsText(page, "#details p", "All 20 stretches");
  },
);

viewing(
  "a line with a fetch and a store names both",
  ["fetch.json", "--sources"],
  "#tab=lines",
  async (page) => {
    await showsText(page, "td code", "secret_out[x]; texture, x");
  },
);

viewing(
  "only a whole frame says what is never read",
  ["half.json", "sampled.json"],
  "#tab=addresses",
  async (page) => {
    await showsText(page, "#details h3", /^data .* 50.0% never read/);
    await showsText(page, "#details h3", /^count .* atomics read it too/);
    await page.getByLabel("Report").selectOption({ index: 1 });
    await showsText(page, "#details h3", /^data .* only a sample/);
    assert.doesNotMatch(await page.innerText("#details"), /never read/i);
  },
);

const whole = { ...marched, cost: { ...marched.cost, unseen: [] } };
for (const [what, other] of [
  ["a frame's time", whole],
  ["an incomplete report", { ...marched, complete: false }],
]) {
  viewing(
    `memory time is not set against ${what}`,
    [marched, other],
    "#metric=cost&report=1&base=0&tab=changes",
    async (page) => {
      await showsText(page, "#notice", "no difference map");
      assert.equal((await figures(page)).length, 2);
      await showsText(page, "#details", "So no change");
      assert.doesNotMatch(await page.innerText("#details"), /\d us/);
    },
  );
}

viewing("beside a frame's time, memory time keeps its name", [marched, whole], "", async (page) => {
  const time = microseconds(marched.cost.seconds);
  assert.deepEqual(await figures(page), [`${time} of memory time`, time]);
});

for (const [start, report] of [
  ["INCOMPLETE", { ...marched, complete: false }],
  ["EMPTY", "empty.json"],
]) {
  viewing(`a page begins with ${start}`, [report], "", async (page) => {
    assert.match(await page.innerText("body"), new RegExp(`^${start}: `));
    await openView(page, "What limits it");
    await settled(page);
    assert.doesNotMatch(await page.innerText("body"), /nothing worth changing/);
  });
}
