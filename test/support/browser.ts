import axeCore from "axe-core";
import { chromium } from "playwright-core";
import { expect } from "vitest";
import { findProgram } from "./needs.ts";

export const launchBrowser = () =>
  chromium.launch({ executablePath: findProgram("chromium"), args: ["--disable-gpu", "--disable-quic"] });

/** By axe's rules, wide and on a phone, light and dark. Nothing may stick out at the side either. */
export async function expectAccessible(page) {
  await page.evaluate(axeCore.source);
  for (const [width, colorScheme] of [
    [390, "dark"],
    [1280, "light"],
  ]) {
    await page.setViewportSize({ width, height: 800 });
    await page.emulateMedia({ colorScheme });
    const found = await page.evaluate(async () => {
      const { violations } = await window.axe.run();
      const sticksOut = document.documentElement.scrollWidth > innerWidth;
      return { sticksOut, violations: violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`) };
    });
    expect(found, `${page.url()} at ${width}`).toEqual({ sticksOut: false, violations: [] });
  }
}
