// Uses the page of `dvrprof run --live`. tests/run/live_test.py runs it, in a folder that has the
// program of live.cu, as: node live.js PROGRAMS
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { after, test } from "node:test";

import { startBrowser } from "./browser.js";

const browser = await startBrowser();
after(() => browser.close());

const sees = (page, selector, text) => page.locator(selector, { hasText: text }).first().waitFor();

/** The colours of a panel along the middle row of the frame, at the middles of its 8 strips. */
const stripsOf = (page, panel) =>
  page.evaluate((index) => {
    const canvas = document.querySelectorAll("figure canvas")[index];
    const at = (strip) =>
      canvas
        .getContext("2d")
        .getImageData((canvas.width * (strip + 0.5)) / 8, canvas.height / 2, 1, 1).data;
    return Array.from({ length: 8 }, (_, strip) => [...at(strip).slice(0, 3)]);
  }, panel);

function watching(name, capture, variables, body) {
  test(name, async (context) => {
    const options = [
      "run",
      "--live",
      "--capture",
      capture,
      "--gpu",
      "t4",
      "-o",
      `${capture}.dvrprof`,
    ];
    const command = spawn(
      `${process.argv[2]}/dvrprof`,
      [...options, "--", "./program", "read_back"],
      {
        env: { ...process.env, DVRPROF_RING_BYTES: "4M", ...variables },
        stdio: ["pipe", "ignore", "pipe"],
      },
    );
    context.after(() => command.kill());
    const [url] = /http:\S+/.exec(await once(command.stderr, "data"));
    const page = await browser.newPage({ viewport: { width: 1366, height: 768 } });
    page.setDefaultTimeout(90000);
    const problems = [];
    page.on("pageerror", (error) => problems.push(error.message));
    await page.goto(url);
    await sees(page, "p", "Waiting");

    let camera = 0;
    const drawing = setInterval(() => command.stdin.write(`1 ${camera} 64\n`), 100);
    context.after(() => clearInterval(drawing));
    await sees(page, "#live-state", "Live");
    await body(page, async (column) => {
      camera = column;
      while ((await stripsOf(page, 0))[0][2] !== column) await page.waitForTimeout(50);
    });
    assert.deepEqual([problems, await page.innerText("#notice")], [[], ""]);
    clearInterval(drawing);
    command.stdin.end();
    await sees(page, "#live-state", "The program has ended");
    await page.close();
  });
}

async function freeze(page) {
  await page.keyboard.press("f");
  await sees(page, "#live-state", "Frozen");
}

watching(
  "the render, the map and the chart follow, and saved frames are compared",
  "emulator",
  {},
  async (page, moveTo) => {
    for (const column of [16, 40]) {
      await moveTo(column);
      const greens = (await stripsOf(page, 1)).map(([, green]) => green);
      assert.equal(greens.indexOf(Math.max(...greens)), column / 8);
      await freeze(page);
      const name = await page.locator("#saved label:has(:checked)").innerText();
      assert.ok(fs.existsSync(name));
      await sees(page, "#report-title", `frame ${/\d+/.exec(name)}`);
      await page.keyboard.press("f");
      await sees(page, "#live-state", "Live");
    }
    assert.match(
      await page.getAttribute("#frame-times", "aria-label"),
      /^Modelled time of frames 2 to/,
    );
    for (const box of await page.locator("#saved input").all()) await box.check();
    await sees(page, "figcaption", /frame \d+ minus frame \d+/);
    await sees(page, "#tabs [aria-pressed=true]", "What changed");
    const changes = (await stripsOf(page, 2)).map(([red, , blue]) => red - blue);
    assert.deepEqual(
      [changes.indexOf(Math.min(...changes)), changes.indexOf(Math.max(...changes))],
      [2, 5],
    );
  },
);

watching(
  "a frame that is only timed says so, and a key profiles the next",
  "instrumented",
  { DVRPROF_TEST_CLOCKS: "1" },
  async (page, moveTo) => {
    await moveTo(24);
    await sees(page, "#verdict", /measured\.\s*Limit: unknown until a frame is profiled/);
    await sees(page, "#map-title", "Measured time");
    await freeze(page);
    await sees(page, "#verdict", /measured.*modelled/);
  },
);
