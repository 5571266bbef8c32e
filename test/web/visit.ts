import { afterAll, expect, onTestFinished } from "vitest";
import { launchBrowser } from "../support/browser.ts";

let browser: ReturnType<typeof launchBrowser> | undefined;
afterAll(async () => (await browser)?.close());

export async function serve(world, ...flags) {
  const server = world.start("web", "--port", "0", ...flags);
  const [address] = await server.printed(/^http\S+(?=\n)/);
  return { server, url: new URL(address) };
}

/** Signs a new browser profile in. At the test's end the page must have thrown nothing, and asked no other server. */
export async function visit(url, path) {
  browser ??= launchBrowser();
  const context = await (await browser).newContext();
  context.setDefaultTimeout(60_000);
  const page = await context.newPage();
  const [origins, errors] = [new Set(), []];
  context.on("request", (request) => origins.add(new URL(request.url()).origin));
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => /Failed to load resource/.test(message.text()) || errors.push(message.text()));
  onTestFinished(async () => {
    await context.close();
    expect([[...origins], errors]).toEqual([[url.origin], []]);
  });
  await page.goto(new URL(`${path ?? "/"}${url.search}`, url).href);
  return Object.assign(page, {
    open: (path) => page.goto(url.origin + path),
    shows: (text, within = "main") => page.locator(within).getByText(text).first().waitFor(),
    click: (name) => page.getByRole("button", { name, exact: true }).first().click(),
    follow: (name) => page.getByRole("link", { name }).first().click(),
    confirm: (name) => page.getByRole("dialog").getByRole("button", { name, exact: true }).click(),
  });
}

export async function detach(world, task, ...flags) {
  const { status, stdout, stderr } = await world.brood("run", task, "--detach", ...flags);
  expect(status, stderr).toBe(0);
  return stdout.trim();
}
