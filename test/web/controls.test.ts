import { expect } from "vitest";
import { bash, delegate, hold, recoveriesIn, requestsOf, userTexts } from "../support/calls.ts";
import { only } from "../support/journal.ts";
import { call } from "../support/model.ts";
import { needs } from "../support/needs.ts";
import { createWorld } from "../support/world.ts";
import { detach, serve, visit } from "./visit.ts";

const test = needs("chromium");

async function open(world, path, task, ...flags) {
  const run = await detach(world, task, ...flags);
  return visit((await serve(world)).url, `/runs/${run}${path}`);
}

test("a question is answered by keyboard alone, and each approval takes a click of its own", async () => {
  const world = await createWorld(
    [
      call("ask", { question: "Red or blue?" }),
      [bash("touch a"), bash("touch b")],
      bash("touch c"),
      bash("touch d"),
      "All done",
    ],
    { settings: { permissions: { ask: ["bash(touch *)"] } } },
  );
  const page = await open(world, "", "Lead");
  await page.shows("Red or blue?", ".pending");
  await expect
    .poll(async () => {
      await page.keyboard.press("Tab");
      return page.evaluate(() => document.activeElement.ariaLabel);
    })
    .toBe("Your answer to agent 1");
  await page.keyboard.type("Blue");
  await page.keyboard.press("Control+Enter");

  const approval = (name) => page.locator("article", { hasText: `touch ${name}` });
  await approval("b").waitFor();
  await approval("a").getByRole("button", { name: "Allow", exact: true }).dblclick({ delay: 200 });
  await approval("a").waitFor({ state: "detached" });
  await page.click("Deny");
  await approval("c").getByRole("button", { name: "Always allow bash(touch *)" }).click();
  await page.shows("All done");
  expect(only(await world.journal(), "request.closed").map(({ answer }) => answer)).toEqual([
    "Blue",
    "allow",
    "deny",
    "always",
  ]);
  expect(["a", "b", "c", "d"].filter(world.exists)).toEqual(["a", "c", "d"]);
});

test("an answer that was being typed stays when its question closes", async () => {
  const world = await createWorld([call("ask", { question: "Red or blue?" }), "All done"]);
  const page = await open(world, "", "Lead");
  await page.getByLabel("Your answer to agent 1").fill("A long thought");
  await page.follow("Brood");
  await world.brood("answer", "last", only(await world.journal(), "request.opened")[0].request, "Red");
  await page.goBack();
  await page.shows("your text was not sent");
  expect(await page.getByLabel("Your answer").inputValue()).toBe("A long thought");
  await page.click("Discard");
  await page.locator(".pending").waitFor({ state: "detached" });
});

test("an agent is steered, paused, interrupted, restarted and aborted", async () => {
  const world = await createWorld({
    Lead: [delegate("Child"), "The lead went on"],
    Child: ({ turn }) => bash(`echo turn ${turn}; sleep 600`),
  });
  const page = await open(world, "", "Lead");
  await page.follow("1.1");
  await page.shows("turn 0", ".live");

  await page.getByLabel("Message for agent 1.1").fill("Mind the tests");
  await page.click("Steer");
  await page.shows("Mind the tests", ".unread");
  await page.click("Pause");
  await page.shows("pauses next");
  await page.click("Interrupt");
  await page.getByLabel("What it should do instead").fill("Try again");
  await page.keyboard.press("Escape");
  await page.click("Interrupt");
  await page.confirm("Interrupt");
  await page.shows("paused", "h1");
  await page.click("Unpause");
  await page.shows("turn 1", ".live");
  expect(userTexts(requestsOf(world, "Child").at(-1)).join()).toMatch(/Mind the tests.*Try again/s);

  await page.click("Restart");
  await page.getByLabel("Another model").fill("nowhere/model");
  await page.confirm("Restart");
  await page.shows("nowhere", "dialog .refused");
  await page.getByLabel("Another model").fill("scripted/other");
  await page.confirm("Restart");
  await page.shows("turn 2", ".live");
  expect(requestsOf(world, "Child").at(-1).model).toBe("other");

  await page.click("Abort");
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  expect(only(await world.journal(), "agent.ending")).toEqual([]);
  await page.click("Abort");
  await page.confirm("Abort");
  await page.shows("aborted", "h1");
  expect((await world.brood("wait")).stdout).toBe("The lead went on\n");
  expect(recoveriesIn(await world.journal())).toEqual(["user restart"]);
});

test("a run is paused, suspended, resumed and aborted, and its server's end leaves it alone", async () => {
  const world = await createWorld(({ turn }) => hold(`echo turn ${turn}`));
  const run = await detach(world, "Lead");
  const { server, url } = await serve(world);
  const page = await visit(url, `/runs/${run}`);
  await page.shows("turn 0");
  await page.getByRole("button", { name: "Pause all" }).dblclick({ delay: 300 });
  await page.click("Unpause all");
  await page.shows("is unpaused", ".toast");

  await page.click("Suspend");
  await page.getByLabel("First let running calls finish").fill("soon");
  await page.confirm("Suspend");
  await page.shows("soon", "dialog .refused");
  await page.getByLabel("First let running calls finish").fill("");
  await page.confirm("Suspend");
  await page.shows("suspended: user", ".run-heading");

  await page.click("Resume");
  await page.getByLabel("Message for the lead").fill("And the docs");
  await page.getByLabel("limit on cost").fill("2.5");
  await page.confirm("Resume");
  await page.shows("turn 1");
  expect(userTexts(world.model.requests.at(-1)).join()).toContain("And the docs");
  expect(only(await world.journal(), "run.started").at(-1).budget.cost).toBe(2.5);

  server.kill("SIGINT");
  await server.exited;
  const again = await visit((await serve(world)).url, `/runs/${run}`);
  await again.shows("running", ".run-heading");
  await again.click("Abort run");
  await again.confirm("Abort run");
  await again.shows("aborted: user", ".run-heading");
});

test("work is merged, undone, redone and committed, and a conflict changes nothing", async () => {
  const world = await createWorld([bash("echo theirs > a.txt"), "done"], { git: true, files: { "a.txt": "base\n" } });
  await world.run("Edit", "--worktree");
  const page = await visit((await serve(world)).url, "/runs/last");
  await page.follow("Review it");
  await page.shows("+theirs");
  async function apply(name) {
    await page.click(name);
    await page.confirm(name);
    await page.shows(/^Done$/, "dialog");
    await page.confirm("Close");
  }

  world.write("a.txt", "mine\n");
  await page.click("Merge");
  await page.confirm("Merge");
  await page.shows("a.txt", "dialog .refused");
  await page.confirm("Cancel");
  expect(world.read("a.txt")).toBe("mine\n");

  world.write("a.txt", "base\n");
  for (const [name, content] of [
    ["Merge", "theirs\n"],
    ["Undo", "base\n"],
    ["Redo", "theirs\n"],
    ["Undo", "base\n"],
  ]) {
    await apply(name);
    expect(world.read("a.txt"), name).toBe(content);
  }

  await page.click("Commit to a branch");
  await page.getByLabel("Branch", { exact: true }).fill("review");
  await page.confirm("Commit to a branch");
  await page.shows("Made 1 commit on review", "dialog");
  expect(world.git("show", "review:a.txt")).toBe("theirs\n");
  await page.confirm("Close");
  await page.open("/runs/last/agents/1/changes");
  await page.shows("+theirs");
  expect(await page.getByLabel("Merge or undo").getByRole("button").allTextContents()).toEqual(["Merge", "Redo"]);
});

test("a control acts on the run that is shown, whatever a name comes to mean and wherever Back leads", async () => {
  const world = await createWorld([hold(), "done"]);
  const first = await detach(world, "First", "--name", "nightly");
  const page = await visit((await serve(world)).url, "/runs/nightly/agents/1");
  await page.waitForURL(`**/runs/${first}/agents/1`);
  const second = await detach(world, "Second", "--name", "nightly");
  await page.follow("Brood");
  await page.follow("Second");
  await page.click("Abort run");
  await page.shows(second, "dialog");
  await page.goBack();
  await page.goBack();
  await page.shows("First");
  expect(await page.getByRole("dialog").count()).toBe(0);
});

test("more windows than a browser has connections all follow the run, and a control gets through", async () => {
  const world = await createWorld([hold(), "done"], { git: true });
  const page = await open(world, "/changes", "Lead");
  const others = await Promise.all(Array.from({ length: 6 }, () => page.context().newPage()));
  for (const other of others) await other.goto(page.url());
  await page.click("Pause all");
  for (const other of others) await other.getByRole("button", { name: "Unpause all" }).waitFor();
  expect(await others.at(-1).getByText("Not connected").count()).toBe(0);
});

test("a finished batch offers no resume, and an aborted lead's needs a message", async () => {
  const world = await createWorld(
    { Tidy: ["done"], Lead: [hold(), "done"] },
    { files: { "tasks.csv": "task\nTidy\n" } },
  );
  expect((await world.brood("batch", "tasks.csv")).status).toBe(0);
  const page = await visit((await serve(world)).url, "/runs/last");
  await page.shows("succeeded", ".run-heading");
  expect(await page.getByLabel("Control the run").count()).toBe(0);
  await world.brood("abort", await detach(world, "Lead"));
  await page.open("/runs/last");
  await page.click("Continue");
  expect(await page.getByLabel("Message for the lead").getAttribute("required")).toBe("");
});
