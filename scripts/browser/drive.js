// Drives the report of the end-to-end tests in headless Chromium: node drive.js PAGE TEXT
// The page has 12 samples, and in 6 of them a distractor holds TEXT. CHROMIUM names the browser, if it is not on PATH.
"use strict";

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

async function drive(page, hostile) {
  const text = (selector) => page.locator(selector).first().textContent();
  const count = (selector) => page.locator(selector).count();
  assert.equal(await text("#count"), "12 of 12 samples");

  await page.keyboard.press("/");
  await page.keyboard.type("PLAIN");
  assert.equal(await count("#list tr"), 6);
  await page.getByRole("button", { name: "<b>8" }).click();
  assert.equal(await text("#title"), "<b>8");
  assert.equal(await count("#code mark"), 0);
  await page.keyboard.press("j");
  assert.equal(await text("#title"), "<b>9");
  await page.fill("#search", "no such text");
  assert.equal(await page.isVisible("#sample"), false);

  await page.locator("#increase button", { hasText: "doubt" }).click();
  assert.equal(await text("#count"), "6 of 12 samples");
  assert.equal(await text("#code"), `return a b c d =doubt ${hostile} e f`);
  assert.equal(await text("#code mark.increase:not(.cleared)"), `=doubt ${hostile}`);
  assert.match(await text("#status"), /^Step 1 of 3: 0.300 → 0.600 .*isolated to 1 of 4 units.*confirmed/);
  await page.keyboard.press("ArrowRight");
  assert.match(await text("#status"), /^Step 2 of 3/);
  assert.deepEqual([await count("#code .gone"), await count("#code .now"), await count("#trace circle")], [4, 2, 4]);
  await page.click("#back");
  await page.click("#back");
  assert.match(await text("#status"), /^The original/);
  assert.equal(await text("#minimal"), "return");

  await page.click("#example");
  await page.getByRole("button", { name: "largest" }).click();
  assert.equal(await text("#list td:last-child"), "0.000");

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.click("#theme");
  assert.notEqual(await background(), light);
}

async function main([file, hostile]) {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });
  try {
    const [page, address, complaints] = [await browser.newPage(), pathToFileURL(file).href, []];
    page.on("console", (message) => complaints.push(message.text()));
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("request", (request) => request.url() === address || complaints.push(request.url()));
    await page.goto(address);
    await drive(page, hostile);
    assert.deepEqual(complaints, []);
  } finally {
    await browser.close();
  }
}

main(process.argv.slice(2)).catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
