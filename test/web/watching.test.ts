import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { listRunFolders } from "../../orchestrator/store/folders.ts";
import { expectAccessible } from "../support/browser.ts";
import { bash, delegate, hold } from "../support/calls.ts";
import { call, fault, httpError, tries } from "../support/model.ts";
import { needs } from "../support/needs.ts";
import { createWorld } from "../support/world.ts";
import { detach, serve, visit } from "./visit.ts";

const test = needs("chromium");

test("all runs are listed as they come, with those that need a person first", async () => {
  const world = await createWorld({
    Asking: [call("ask", { question: "Red or blue?" }), "done"],
    Working: [hold(), "done"],
    Failing: [httpError(400, "picture too large")],
    "": ["done"],
  });
  const page = await visit((await serve(world)).url);
  await page.shows("No runs yet");
  expect(page.url()).not.toContain("token");
  await expectAccessible(page);

  await detach(world, "Asking");
  await detach(world, "Working");
  for (const task of ["Damaged", "Failing", "Finished"]) await world.brood("run", task);
  const titles = () => page.locator("main h2, .runs a").allTextContents();
  await expect
    .poll(titles)
    .toEqual(["Needs you", "Asking", "Running", "Working", "Earlier", "Finished", "Failing", "Damaged"]);
  await page.shows("Red or blue?");
  expect(await page.title()).toBe("(1) All runs · Brood");

  await page.getByLabel("Only trouble").check();
  await expect.poll(titles).toEqual(["Needs you", "Asking", "Earlier", "Failing"]);
  await page.keyboard.press("/");
  await page.keyboard.type("fail");
  await expect.poll(titles).toEqual(["Earlier", "Failing"]);
  await page.reload();
  await expect.poll(titles).toEqual(["Earlier", "Failing"]);

  const damaged = listRunFolders(world.store)[2];
  writeFileSync(join(damaged.folder, "journal.db"), "not a journal, though long enough to be read as one");
  const other = await visit((await serve(world)).url);
  await other.shows("This run cannot be read");
  await expectAccessible(other);
  await other.follow("This run cannot be read");
  await other.shows(`Run ${damaged.id} is damaged`);
});

test("a live run shows its tree, its streams and its trouble, and every screen is accessible", async () => {
  const world = await createWorld(
    {
      Lead: [[delegate("Stream a reply"), delegate("Run a command"), delegate("Publish")], "done"],
      Stream: [["Half of **an answer**", fault("stall")]],
      Run: [tries(httpError(503, "busy for now"), bash("echo quince > fruit.txt")), hold("echo first line"), "done"],
      Publish: [bash("npm publish"), "done"],
    },
    { git: true, settings: { permissions: { ask: ["bash(npm *)"] } } },
  );
  const run = await detach(world, "Lead");
  const page = await visit((await serve(world)).url);
  await page.follow("Lead");
  for (const [agent, state] of [
    ["1", "waiting"],
    ["1.1", "model"],
    ["1.2", "first line"],
    ["1.3", "blocked"],
  ])
    await page.shows(state, `tr[data-agent="${agent}"]`);
  await expectAccessible(page);

  await page.getByLabel("Only trouble").check();
  await expect.poll(() => page.locator("tr[data-agent] .agent b").allTextContents()).toEqual(["1.2", "1.3"]);

  await page.open(`/runs/${run}/agents/1.1`);
  await page.shows("an answer", ".streaming strong");
  await page.follow("1.2");
  await page.shows("first line", ".live");
  await expectAccessible(page);

  for (const [tab, text] of [
    ["changes", "+quince"],
    ["cost", "scripted/model"],
    ["trouble", "busy for now"],
    ["search?q=QUINCE", "Found in 1 step"],
  ]) {
    await page.open(`/runs/${run}/${tab}`);
    await page.shows(text);
    await expectAccessible(page);
  }
  await page.click("Suspend");
  await expectAccessible(page);
  await page.keyboard.press("Escape");

  await page.follow("echo quince");
  const started = (await world.journal()).find(
    ({ type, args }) => type === "tool.started" && args.command?.includes("quince"),
  );
  expect(new URL(page.url()).pathname).toBe(`/runs/${run}/agents/1.2/steps/${started.seq}`);
  await page.reload();
  await page.shows("echo quince > fruit.txt", ".target dd");

  await page.open(`/runs/${run}/agents/1.2/steps/99999`);
  await page.shows("no step 99999");
  expect(await page.locator(".target").count()).toBe(0);
  await page.open(`/runs/${run}/agents/7`);
  await page.shows(/no agent "?7/);
  await page.open("/nowhere");
  await page.shows("no such address");
});

test("an agent's text stays text", async () => {
  const markup = '<img src="x" onerror="document.title = 1"><script>document.title = 1</script>';
  const answer = `${markup}\n\n![picture](http://127.0.0.1:1/a.png) [link](javascript:alert(1)) [own](/api/runs) \u202etxt.exe`;
  const world = await createWorld(
    [[answer, bash(`echo '${markup}' | tee '<b>.txt'`)], call("ask", { question: answer }), answer],
    { git: true },
  );
  const run = await detach(world, markup);
  const page = await visit((await serve(world)).url);
  for (const path of [
    "/",
    `/runs/${run}`,
    `/runs/${run}/agents/1`,
    `/runs/${run}/changes`,
    `/runs/${run}/search?q=onerror`,
  ]) {
    await page.open(path);
    await page.shows("<script>");
    expect(await page.locator('main :is(img, script, a[href^="javascript"], a[href^="/api"])').count(), path).toBe(0);
    expect(await page.locator("main").textContent(), path).not.toContain("\u202e");
  }
});

/** A connection to the page that the test can cut, or leave open with nothing passing. */
async function startLink(url) {
  const sockets = new Set();
  let isUp = true;
  const server = createServer((near) => {
    if (!isUp) return near.destroy();
    const far = connect(url.port, url.hostname);
    near.pipe(far).pipe(near);
    for (const socket of [near, far]) sockets.add(socket.on("error", () => {}));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const stop = (how) => {
    isUp = false;
    for (const socket of sockets) socket[how]();
  };
  onTestFinished(() => {
    stop("destroy");
    server.close();
  });
  return { url: Object.assign(new URL(url), { port: server.address().port }), stop, mend: () => (isUp = true) };
}

test.for(["destroy", "unpipe"])(
  "after a lost connection (%s) the page says so, comes back and misses nothing",
  async (how) => {
    const world = await createWorld([hold(), bash("echo while away"), "All done"]);
    const run = await detach(world, "Lead");
    const link = await startLink((await serve(world)).url);
    const page = await visit(link.url, `/runs/${run}/agents/1`);
    await page.shows("touch held");
    await page.getByLabel("Message for agent 1").fill("Typed meanwhile");
    link.stop(how);
    await page.shows("Not connected", "header");
    world.write("go", "");
    await world.brood("wait");
    link.stop("destroy");
    link.mend();

    await page.shows("All done");
    await page.shows("echo while away");
    expect(await page.getByText("Not connected").count()).toBe(0);
    await page.shows("your text was not sent");
    await page.reload();
    expect(await page.getByLabel("Message for agent 1").inputValue()).toBe("Typed meanwhile");
  },
);

test("after the server's restart, one sign-in brings every tab back", async () => {
  const world = await createWorld(["All done"]);
  await world.run("Lead");
  const { server, url } = await serve(world);
  const page = await visit(url, "/runs/last");
  await page.shows("All done");
  server.kill("SIGTERM");
  await server.exited;
  const next = await serve(world, "--port", url.port);
  await page.shows("has a new token", "header");
  await (await page.context().newPage()).goto(next.url.href);
  await page.getByText("Not connected").waitFor({ state: "detached" });
});

test("the page follows a supervisor's death and the resume, and says when a run is pruned", async () => {
  const world = await createWorld([hold(), "All done"]);
  const run = await detach(world, "Lead");
  const page = await visit((await serve(world)).url, `/runs/${run}`);
  await page.shows("touch held");
  process.kill((await world.journal())[0].pid, "SIGKILL");
  await page.shows("The supervisor died");
  await world.brood("resume");
  await page.shows("All done");
  await world.brood("prune", "--older-than", "1ms");
  await page.shows(`There is no run "${run}"`);
});

test("a long conversation is paged, follows its end, and holds still for a reader", async () => {
  const reads = (from) => Array.from({ length: 100 }, (_, index) => call("ls", { path: `folder-${from + index}-` }));
  const world = await createWorld([reads(0), reads(100), hold(), reads(200), "All done"]);
  const run = await detach(world, "The task");
  const page = await visit((await serve(world)).url, `/runs/${run}/agents/1`);
  const topOf = (text) =>
    page
      .locator("summary")
      .getByText(text)
      .evaluate((element) => element.getBoundingClientRect().top);
  await page.shows("touch held");
  expect(await topOf("touch held")).toBeLessThan(720);

  await page.mouse.move(800, 400);
  await page.mouse.wheel(0, -400);
  await page.getByRole("button", { name: "Latest" }).waitFor();
  const top = await topOf("folder-180-");
  world.write("go", "");
  await page.getByRole("button", { name: /later step/ }).waitFor();
  expect(await topOf("folder-180-")).toBe(top);

  while ((await page.locator(".message").count()) === 0) {
    const earlier = await page.getByRole("button", { name: /earlier step/ }).textContent();
    await page.click(earlier);
    await page.getByRole("button", { name: earlier, exact: true }).waitFor({ state: "detached" });
    expect(await page.locator(".steps > li").count()).toBeLessThanOrEqual(150);
  }
  await page.shows("folder-0-");
  await page.click("↓ Latest");
  await page.shows("All done");

  await page.open(`/runs/${run}/search?q=folder`);
  await page.getByRole("link", { name: "folder-150-" }).scrollIntoViewIfNeeded();
  const scrolled = await page.evaluate(() => scrollY);
  await page.follow("folder-150-");
  await page.shows("folder-150-", ".target");
  await page.goBack();
  await expect.poll(() => page.evaluate(() => scrollY)).toBe(scrolled);
});
