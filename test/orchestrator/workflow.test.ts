import { expect, test } from "vitest";
import { bash, hold, requestsOf } from "../support/calls.ts";
import { expectWhole, only } from "../support/journal.ts";
import { fault, httpError, tries } from "../support/model.ts";
import { forEachTable } from "../support/process-tables.ts";
import { createWorld } from "../support/world.ts";

const flow = (body) => ({
  files: { "flow.ts": `export default async ({ task, delegate }: Record<string, never>) => { ${body} };` },
});

test("a workflow resumes with its finished steps, and can catch a failed one", async () => {
  const world = await createWorld(
    { Plan: ["the-plan"], Build: [hold(), "built"], Doubt: [httpError(400, "no")] },
    flow(`
      const plan = await delegate({ key: "plan", task: "Plan " + task });
      return Promise.all([delegate({ key: "build", task: "Build " + plan.result }), delegate({ key: "doubt", task: "Doubt" }).catch((error) => ({ ...error }))]);`),
  );
  const run = world.start("run", "--json", "--workflow", "flow.ts", "a shed");
  await run.event("tool.started");
  run.kill("SIGINT");
  expect((await run.exited).status).toBe(130);
  const { stdout } = await world.brood("resume");
  expect(JSON.parse(stdout)).toMatchObject([
    { status: "succeeded", result: "built", agent: "2" },
    { status: "failed", cause: "bad_request", agent: "3", result: "400 no" },
  ]);
  expect(requestsOf(world, "Plan")).toHaveLength(1);
  expectWhole(await world.journal());
});

test("what a workflow prints or is still writing when it returns is not lost", async () => {
  const world = await createWorld(
    {},
    flow(`
      const file = (await import("node:fs")).createWriteStream("list");
      for (let n = 0; n < 20000; n++) { console.log("line %d of a long and ordinary log", n); file.write("ab\\n"); }
      file.end();
      return "done";`),
  );
  const { status, stderr } = await world.brood("run", "--workflow", "flow.ts", "Go");
  expect([status, stderr.match(/^line \d+ of a long and ordinary log$/gm).length]).toEqual([0, 20_000]);
  expect(world.read("list")).toHaveLength(60_000);
});

test.each([
  [
    "throws",
    'delegate({ key: "a", task: "Linger" }); await delegate({ key: "b", task: "Quick" }); throw new Error("gave up");',
    /gave up/,
  ],
  [
    "returns before it comes to a step",
    '["flow.ts"].forEach(async (key) => { await (await import("node:fs/promises")).readFile(key); await delegate({ key, task: "Linger" }) });',
    /its step "flow.ts".* Await every step/,
  ],
  [
    "uses a key twice",
    'await delegate({ key: "a", task: "Quick" }); await delegate({ key: "a", task: "Other" });',
    /"a" is used for two different tasks/,
  ],
  [
    "throws from a timer",
    'setTimeout(() => { throw new Error("stray") }); await delegate({ key: "a", task: "Linger" });',
    /stray/,
  ],
  [
    "leaves a rejection unhandled",
    'delegate({ key: "b", task: "Quick" }).then(({ result }) => JSON.parse(result)); await delegate({ key: "a", task: "Linger" });',
    /JSON/,
  ],
  ["gives no key", 'await delegate({ task: "Quick" });', /key/],
  ["returns before its step", 'delegate({ key: "a", task: "Linger" }); return "done";', /step "a" was at work/],
  ["never looks at a refusal", 'delegate({ key: "a" }); await delegate({ key: "b", task: "Quick" });', /refused.*task/],
  ["can never settle", "await new Promise(() => {});", /nothing is left to settle/],
  ["exits", "process.exit(0);", /process exited with status 0/],
  [
    "loops on one key",
    'for (let n = 0; n < 10_001; n++) delegate({ key: "a", task: "Quick" }); await new Promise(() => {});',
    /own key/,
  ],
])("a workflow that %s fails the run, and leaves no agent at work", async (_, body, message) => {
  const world = await createWorld({ Quick: ["ok"], Linger: [bash("sleep 300")] }, flow(body));
  const { status, outcome, events } = await world.run("Go", "--workflow", "flow.ts");
  expect([status, outcome.message]).toEqual([1, expect.stringMatching(message)]);
  expect(only(events, "agent.ended")).toHaveLength(only(events, "agent.created").length);
});

test("a module that is no workflow is refused before a run is stored", async () => {
  const world = await createWorld([], { files: { "flow.ts": "export const nothing = 1;" } });
  expect(await world.brood("run", "Go", "--workflow", "flow.ts")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("export default async"),
  });
  expect((await world.brood("ls", "--json")).stdout.trim()).toBe("[]");
});

test("a workflow fails by its step, and a resume continues that and what it cut short, not what was dealt with", async () => {
  let isFixed = false;
  const world = await createWorld(
    {
      First: [httpError(400)],
      Second: [tries(httpError(400, "retired"), "fixed")],
      Slow: [() => (isFixed ? "late" : fault("silent"))],
    },
    flow(`
      await delegate({ key: "first", task: "First", background: true }).catch(() => {});
      const steps = await Promise.all(["Second", "Slow"].map((key) => delegate({ key, task: key })));
      return steps.map(({ result }) => result).join();`),
  );
  expect(await world.run("Go", "--workflow", "flow.ts")).toMatchObject({
    status: 1,
    outcome: { cause: "bad_request", message: 'The step "Second" failed: 400 retired' },
    stderr: expect.stringContaining("warning: `background` has no effect"),
  });
  isFixed = true;
  expect((await world.brood("resume")).stdout).toBe("fixed,late\n");
  expect(requestsOf(world, "First")).toHaveLength(1);
});

test("a failure may be handled late, and one that never is fails the run until a resume fixes it", async () => {
  const world = await createWorld(
    { Late: [httpError(400)], Never: [tries(httpError(400, "retired"), "fixed")], Quick: ["ok"] },
    flow(`
      const late = delegate({ key: "late", task: "Late" });
      delegate({ key: "never", task: "Never" });
      await Promise.allSettled(["Late", "Never"].map((task) => delegate({ key: task.toLowerCase(), task })));
      await delegate({ key: "quick", task: "Quick" });
      return late.catch(({ cause }) => cause);`),
  );
  expect((await world.run("Go", "--workflow", "flow.ts")).outcome.message).toBe('The step "never" failed: 400 retired');
  expect((await world.brood("resume")).stdout).toBe("bad_request\n");
});

forEachTable(() => {
  test.for([
    ["a backtracking pattern", "SIGINT", '/^(a+)+$/.test("a".repeat(99) + "b");', 130],
    ["a command", "SIGTERM", 'process.getBuiltinModule("child_process").execSync("sleep 300");', 143],
    ["a busy loop", "SIGKILL", "for (;;);", null],
  ])("a workflow that is stuck in %s ends with its supervisor at %s", async ([, signal, code, status]) => {
    const world = await createWorld([], flow(`process.getBuiltinModule("fs").writeFileSync("held", ""); ${code}`));
    const run = world.start("run", "--workflow", "flow.ts", "Go");
    await expect.poll(() => world.exists("held")).toBe(true);
    run.kill(signal);
    expect((await run.exited).status).toBe(status);
    await expect.poll(world.leftovers).toEqual([]);
  });
});

test("a step that adds a word after a late message still hands over its report", async () => {
  const world = await createWorld(
    { Report: [hold(), "The report.", "It stands."] },
    flow('return delegate({ key: "a", task: "Report" });'),
  );
  const run = world.start("run", "--workflow", "flow.ts", "Go");
  await expect.poll(() => world.exists("held")).toBe(true);
  await world.brood("steer", "last", "1", "--follow-up", "Are you sure?");
  world.write("go", "");
  expect(JSON.parse((await run.exited).stdout)).toMatchObject({
    result: "It stands.",
    earlierAnswers: ["The report."],
  });
});
