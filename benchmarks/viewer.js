// node benchmarks/viewer.js PAGE.html: times how long a page takes to open, with its maps drawn.
import { openFile, startBrowser } from "../tests/viewer/browser.js";

const browser = await startBrowser();
for (let run = 0; run < 5; ++run) {
  const page = await openFile(browser, process.argv[2]);
  console.log(`${Math.round(await page.evaluate(() => performance.now()))} ms`);
  await page.close();
}
await browser.close();
