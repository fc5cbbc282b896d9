// Opens what `dvrprof view` writes in a browser, as a file and with no network.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";

/** Says why, and ends the program, if the browser or Playwright is missing. */
export async function startBrowser(name = "chromium") {
  const playwright = await import("playwright-core").catch(() => null);
  const executablePath = process.env.PATH.split(":")
    .map((folder) => path.join(folder, name))
    .find((file) => fs.existsSync(file));
  if (!playwright || !executablePath) {
    console.log(`SKIPPED: the viewer's tests need ${name}, and \`npm ci\``);
    process.exit(77);
  }
  if (name === "firefox")
    return playwright.firefox.launch({ executablePath, channel: "moz-firefox" });
  return playwright.chromium.launch({
    executablePath,
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
}

export const settled = (page) =>
  page.waitForFunction(() => !document.querySelector('[aria-busy="true"]'), null, {
    timeout: 20000,
  });

/** `page.problems` gathers errors, dialogs and requests for anything but the page. */
export async function openFile(browser, file, fragment = "", density = 1) {
  const page = await browser.newPage({
    viewport: { width: 1366, height: 768 },
    deviceScaleFactor: density,
  });
  page.setDefaultTimeout(15000);
  page.problems = [];
  page.on("pageerror", (error) => page.problems.push(error.message));
  page.on("dialog", (dialog) => page.problems.push(dialog.message()));
  page.on("console", (message) => message.type() === "error" && page.problems.push(message.text()));
  page.on(
    "request",
    (request) => request.isNavigationRequest() || page.problems.push(request.url()),
  );
  await page.goto(pathToFileURL(file) + fragment);
  await settled(page);
  return page;
}

/** A scratch folder, and the programs that write to it. */
export class Workshop {
  folder = fs.mkdtempSync(path.join(os.tmpdir(), "dvrprof-viewer-"));
  pages = 0;

  constructor(programs) {
    this.programs = programs;
    process.on("exit", () => fs.rmSync(this.folder, { recursive: true }));
  }

  run(program, ...options) {
    execFileSync(path.resolve(this.programs, program), options, {
      cwd: this.folder,
      stdio: "pipe",
      env: { ...process.env, DVRPROF_GPU: "t4", DVRPROF_TRACE: `${program}.trace` },
    });
  }

  march() {
    this.run(
      "olbvh_raymarcher_cpu",
      "--detail",
      "0.3",
      "--size",
      "96x64",
      "--gpu",
      "t4",
      "--out",
      ".",
    );
    return this.read("report.json");
  }

  read(file) {
    return JSON.parse(fs.readFileSync(path.join(this.folder, file)));
  }

  /** Takes the arguments of `dvrprof view`, where a report may stand for its file. Returns the page's path. */
  view(...given) {
    const options = given.map((option, i) => {
      if (typeof option === "string") return option;
      fs.writeFileSync(path.join(this.folder, `${i}.json`), JSON.stringify(option));
      return `${i}.json`;
    });
    const output = path.join(this.folder, `${++this.pages}.html`);
    this.run("dvrprof", "view", ...options, "-o", output);
    return output;
  }
}
