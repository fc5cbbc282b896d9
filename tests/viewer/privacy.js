// A page that is made without --sources holds no absolute path and no expression of a hook.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";

import { load, marched, openView, showsText, viewing, workshop } from "./viewing.js";

const home = "/home/secret user/renderer";

/** All that a page holds: its text, its data with no escapes, and its maps unpacked. */
function decode(file) {
  const text = fs.readFileSync(file, "utf8");
  const data = JSON.parse(/id="page-data">(.*?)<\/script>/s.exec(text)[1]);
  const maps = [...text.matchAll(/<!--([\w+/=]+)-->/g)].map(([, base64]) =>
    gunzipSync(Buffer.from(base64, "base64")).toString("latin1"),
  );
  assert.ok(maps.length > 0);
  return { data: JSON.stringify(data), all: [text, JSON.stringify(data), ...maps].join("\n") };
}

/** The marcher's report, with its two files of one name, and paths in every kind of text. */
const secretive = JSON.parse(JSON.stringify(marched), (key, value) => {
  if (key === "file" && value) return `${home}/${path.parse(value).name}/kernel.cuh`;
  return key === "code" && typeof value === "string" ? `secret(${value})` : value;
});
secretive.labels = {
  mesh: "/mnt/secret data/part.vtu",
  "/opt/secret/key": "-I/opt/secret/include",
};
secretive.gpu.name = "/etc/secret/gpu.json";
secretive.assumptions = ['"/srv/secret/a.raw" is 3/4 full'];
secretive.warnings = [
  `${secretive.sites[0].file}:12: DVRPROF_LOAD was given a temporary value`,
  "the trace was not saved: cannot write /var/secret folder/frame.trace: No space left on device",
  "see https://example.org/page",
];
const reports = ["secret, one/a", "secret, one/b"].map((folder) => {
  const file = path.join(workshop.folder, folder, "report.json");
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, JSON.stringify(secretive));
  return file;
});
const trace = ["--trace", path.join(workshop.folder, "olbvh_raymarcher_cpu.trace")];

test("nothing in a page has a path or an expression", () => {
  const { data, all } = decode(workshop.view(...reports, ...trace));
  for (const text of ["secret", "/home", workshop.folder]) assert.ok(!all.includes(text), text);
  for (const { code } of [...marched.sites, ...marched.branches])
    assert.ok(!code.includes("[") || !all.includes(code), code);
  assert.doesNotMatch(data, /[" =]\/\w/);
  for (const kept of [
    "part.vtu",
    "is 3/4 full",
    "frame.trace: No space",
    "https://example.org/page",
  ])
    assert.ok(data.includes(kept), kept);

  const open = decode(workshop.view(...reports, "--sources")).data;
  for (const text of [home, "secret("]) assert.ok(open.includes(text), text);
});

test("a page of dvrprof run keeps the opcodes, but not the condition of a hooked branch", () => {
  const report = load("run-v1.json");
  report.branches[0].code = "secret > 0";
  const { all } = decode(workshop.view(report));
  assert.ok(!all.includes("secret"));
  assert.match(all, /"code":"ld\.global/);
});

viewing("files and reports of one name stay apart", reports, "#tab=source", async (page) => {
  assert.deepEqual(await page.locator("figcaption span:first-child").allTextContents(), [
    "a/report.json",
    "b/report.json",
  ]);
  const files = await page.getByLabel("File").locator("option").allTextContents();
  assert.deepEqual(files.map((text) => text.split(":")[0]).sort(), [
    "march/kernel.cuh",
    "traversal/kernel.cuh",
  ]);
  await openView(page, "Which line", "Accesses");
  await showsText(page, "#details td", /^traversal\/kernel.cuh:\d+$/);
});
