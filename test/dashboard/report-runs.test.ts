import { readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect } from "vitest";
import { call, httpError, tries } from "../support/model.ts";
import { needs } from "../support/needs.ts";
import { createWorld } from "../support/world.ts";
import { expectUsable, rows, visit } from "./report-page.ts";

const test = needs("chromium");
const bash = (command) => call("bash", { command });

async function ok(world, ...args) {
  const { status, stdout, stderr } = await world.brood(...args);
  expect(status, stderr).toBe(0);
  return stdout;
}
const open = async (world) => visit(await ok(world, "report", "-o", "-"));
const inStore = (world, pattern) =>
  join(
    world.store,
    readdirSync(world.store, { recursive: true }).find((path) => pattern.test(path)),
  );

/** By the heading of each place: its files with their changed lines. */
const changesOf = (page) =>
  page
    .locator(".work")
    .evaluateAll((works) =>
      Object.fromEntries(
        works.map((work) => [
          work.querySelector("h3").textContent.replace(/brood\/\w+/, "brood/RUN"),
          Array.from(work.querySelectorAll(".file summary code, ins, del, .touched code"), ({ textContent }) =>
            textContent.trim(),
          ).join(" "),
        ]),
      ),
    );

test("after a partial undo, what is shown as undone is what was taken back", async () => {
  const world = await createWorld([bash("echo 1 > x"), bash("echo 2 > x"), "Done"], { git: true });
  const { events } = await world.run("Lead");
  await ok(world, "undo", "last", "--after", String(events.findLast(({ type }) => type === "tool.started").seq));
  expect(await changesOf(await open(world))).toEqual({ "In the project's folder": "x +1", Undone: "x -1 +2" });
});

test("the summary has a person's words as typed, their answers, and whom they aborted", async () => {
  const task = "Delete src/*.tmp and **lib**\n\n- keep __init__.py";
  const answer =
    "**Done**: 2*3*4 in C:\\tmp\\_x\\.git, src/*.a and lib/*.a, __init__.py, \\<b>, [at](https://example.com/__a__)";
  const world = await createWorld({
    Delete: [call("ask", { question: "Which?" }), call("delegate", { task: "Child" }), answer],
    Child: [bash("touch held; sleep 600")],
  });
  await ok(world, "run", task, "--detach");
  await expect.poll(async () => (await world.brood("answer", "last", "r1", "Also drop the tables")).status).toBe(0);
  await expect.poll(() => world.exists("held")).toBe(true);
  await ok(world, "abort", "last", "1.1");
  await ok(world, "wait");
  const page = await open(world);
  expect(await page.locator(".requests .plain").allTextContents()).toEqual([task, "Also drop the tables"]);
  const shown = page.locator("#outcome .markdown");
  expect((await shown.textContent()).trim()).toBe(answer.replace("**Done**", "Done").replace(/\[at.*/, "at"));
  expect(await shown.locator("a").getAttribute("href")).toBe("https://example.com/__a__");
  expect(await page.innerText(".troubles")).toContain("Agent 1.1 was aborted (user)");
  const { stdout } = await world.brood("report", "--format", "md");
  expect(stdout).toMatch(/in answer to agent `1`: `Also drop the tables`.*Agent 1.1 was aborted/s);
});

test("every changed file has its diff, wherever it lies and whatever changed it", async () => {
  const isolated = (task) => call("delegate", { task, isolation: "worktree" });
  const world = await createWorld(
    {
      Lead: [
        bash("sed -i s/19/21/ tax; rm old; printf '\\0\\1' > logo; echo x > brief"),
        bash("rm brief"),
        [isolated("Taken"), isolated("Left"), call("delegate", { task: "Regretted" })],
        call("agents", { action: "merge", agent: "1.1" }),
        "Finished",
      ],
      Taken: [bash("echo one > taken"), "Done"],
      Left: [bash("echo two > left"), "Done"],
      Regretted: [call("write", { path: "regret", content: "three\n" }), "Done"],
    },
    { git: true, files: { tax: "19\n", old: "gone\n" } },
  );
  await world.run("Lead");
  await ok(world, "undo", "last", "1.3");
  const page = await open(world);
  expect(await changesOf(page)).toEqual({
    "In the project's folder": "logo old -gone taken +one tax -19 +21",
    "Not merged, on brood/RUN/1.2: the work of 1.2 general": "left +two",
    Undone: "regret +three",
    "With no diff": "brief",
  });
  expect(await page.innerText(".figures")).toMatch(/Files changed\s+5/);
  expect(await page.innerText(".file:has-text('logo')")).toContain("Binary file");
  expect(await page.locator(".child a").allTextContents()).toEqual(["1.1 general", "1.2 general", "1.3 general"]);
  await expectUsable(page);
});

test("a failure links to its very call, with its whole arguments and both ends of its output", async () => {
  const command = `echo first-line; seq 30000; echo last-line; exit 1 # ${"padding ".repeat(60)}the-end`;
  const world = await createWorld({
    Lead: [call("delegate", { task: "Child" }), "The child **failed**."],
    Child: () => bash(command),
  });
  await world.run("Lead");
  const page = await open(world);
  expect(await rows(page, "#stops")).toEqual([expect.stringMatching(/Agent 1\.1 failed \(loop\) 1\.1 general \w/)]);
  for (const section of ["#stops", "#recoveries"]) {
    await page.locator(`${section} a`).first().click();
    const [args, start, result] = await page.locator(":target pre").allInnerTexts();
    expect([args, start.slice(0, 13)]).toEqual([command, "first-line\n1\n"]);
    expect(result).toContain("30000\nlast-line");
    const { y } = await page.locator("li:has(:target) summary").boundingBox();
    expect(y).toBeGreaterThan(0);
    expect(y).toBeLessThan(500);
  }
  await expectUsable(page);

  const kept = inStore(world, /[0-9a-f]{16}\.txt$/);
  world.write("private", "not-for-the-report");
  rmSync(kept);
  symlinkSync(join(world.cwd, "private"), kept);
  const without = await ok(world, "report", "-o", "-");
  expect([without.includes("The file that had it is gone"), without.includes("not-for-")]).toEqual([true, false]);
});

test("the summary has each death, suspension and later request of a run, in both formats", async () => {
  const world = await createWorld({
    Lead: [bash("touch begun; sleep 600"), tries(httpError(401, "key was revoked"), "First answer"), "Second answer"],
  });
  const first = world.start("run", "Lead");
  await expect.poll(() => world.exists("begun")).toBe(true);
  first.kill("SIGKILL");
  await first.exited;
  expect((await world.brood("resume")).status).toBe(3);
  await ok(world, "resume");
  await ok(world, "resume", "last", "--message", "Now remove the cache");

  const page = await open(world);
  expect(await page.innerText("#outcome")).toMatch(/Task.*Lead.*Later request.*Now remove the cache.*Second answer/s);
  expect(await rows(page, "#stops")).toEqual([
    expect.stringMatching(/The supervisor died \(crash\) 1 lead Recorded/),
    expect.stringMatching(/The run was suspended \(auth\) 1 lead .*key was revoked/),
  ]);
  await page.locator("#stops a").first().click();
  expect(await page.innerText("li:has(:target)")).toMatch(/sleep 600\s+interrupted/);
  await page.locator("#stops a").last().click();
  expect(await page.innerText(":target")).toMatch(/failed \(auth\)/);
  await expectUsable(page);
  expect(await ok(world, "report", "--format", "md")).toMatch(
    /Later requests.*Now remove the cache.*Earlier stops.*suspended: `auth: .*key was revoked.*supervisor died/s,
  );
});

test("a batch's tasks are listed, failures first, and a file is written only from a sound journal", async () => {
  const world = await createWorld(
    { One: ["**Fine**"], Two: [httpError(400, "picture too large")] },
    { files: { tasks: "One\nTwo\n" } },
  );
  await world.brood("batch", "tasks");
  expect(await world.brood("report", "-o", "run.html")).toMatchObject({ status: 0, stdout: "" });
  const written = world.read("run.html");
  expect(await ok(world, "report", "-o", "-")).toBe(written);
  const page = await visit(written);
  expect(await rows(page, "#tasks")).toEqual([
    expect.stringMatching(/^2 Two ✕ failed: bad_request .*picture too large/),
    expect.stringMatching(/^1 One ✓ succeeded Fine /),
  ]);
  await expectUsable(page);

  const refused = await world.brood("report", "-o", "missing/run.html");
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining("missing/run.html (ENOENT)") });
  const journal = new DatabaseSync(inStore(world, /journal\.db$/));
  journal.exec("UPDATE events SET body = '{' WHERE seq = (SELECT max(seq) - 1 FROM events)");
  journal.close();
  expect(await world.brood("report", "-o", "run.html")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("damaged"),
  });
  expect(world.read("run.html")).toBe(written);
});
