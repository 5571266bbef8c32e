import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Browser } from "playwright-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { expectAccessible, launchBrowser } from "../support/browser.ts";

const folder = mkdtempSync(join(tmpdir(), "brood-report-"));
let browser: Browser | undefined;
let count = 0;

afterAll(async () => {
  await browser?.close();
  rmSync(folder, { recursive: true });
});

/** Opens a report as a file, and checks at the end that it asked for nothing else. */
export async function visit(markup) {
  const file = pathToFileURL(join(folder, `${++count}.html`));
  writeFileSync(file, markup);
  browser ??= await launchBrowser();
  const page = await browser.newPage({ offline: true });
  const [requests, complaints] = [new Set(), []];
  page.on("request", (request) => requests.add(request.url()));
  page.on("console", (message) => complaints.push(message.text()));
  onTestFinished(async () => {
    await page.close();
    expect([[...requests], complaints]).toEqual([[file.href], []]);
  });
  await page.goto(file.href);
  return page;
}

export const linesOf = async (locator) =>
  (await locator.allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());
export const rows = (page, selector) => linesOf(page.locator(`${selector} tbody tr`));

/** What reaches past the page's right edge, or is cut off by a card's. */
export const overflowing = (page) =>
  page.evaluate(() =>
    [document.documentElement, ...document.querySelectorAll(".card, .call")]
      .filter(({ scrollWidth, clientWidth }) => scrollWidth > clientWidth)
      .map(({ outerHTML }) => outerHTML.slice(0, 80)),
  );

/** With everything unfolded. */
export async function expectUsable(page) {
  await page.evaluate(() => {
    for (const details of document.querySelectorAll("details")) details.open = true;
  });
  await expectAccessible(page);
  await page.setViewportSize({ width: 390, height: 800 });
  expect(await overflowing(page)).toEqual([]);
}
