import { expect, test } from "vitest";
import { bash, hold, requestsOf } from "../support/calls.ts";
import { expectWhole, only } from "../support/journal.ts";
import { httpError, tries } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

const flow = (body) => ({
  files: { "flow.ts": `export default async ({ task, delegate }: Record<string, never>) => { ${body} };` },
});

test("a workflow resumes with its finished steps, and sees a failed one as a result", async () => {
  const world = await createWorld(
    { Plan: ["the-plan"], Build: [hold(), "built"], Doubt: [httpError(400, "no")] },
    flow(`
      const plan = await delegate({ key: "plan", task: "Plan " + task });
      return Promise.all([delegate({ key: "build", task: "Build " + plan.result }), delegate({ key: "doubt", task: "Doubt" })]);`),
  );
  const run = world.start("run", "--json", "--workflow", "flow.ts", "a shed");
  await run.event("tool.started");
  run.kill("SIGINT");
  expect((await run.exited).status).toBe(130);
  const { stdout } = await world.brood("resume");
  expect(JSON.parse(stdout)).toMatchObject([
    { status: "succeeded", result: "built", agent: "2" },
    { status: "failed", cause: "bad_request", agent: "3" },
  ]);
  expect(requestsOf(world, "Plan")).toHaveLength(1);
  expectWhole(await world.journal());
});

test.each([
  [
    "throws",
    'delegate({ key: "a", task: "Linger" }); await delegate({ key: "b", task: "Quick" }); throw new Error("gave up");',
    /gave up/,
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

test("resuming a failed workflow continues the step that it stopped at, and not one that it had dealt with", async () => {
  const world = await createWorld(
    { First: [httpError(400)], Second: [tries(httpError(400), "mended")] },
    flow(`
      delegate({ key: "never awaited", task: "" });
      await delegate({ key: "first", task: "First" });
      const { status, result } = await delegate({ key: "second", task: "Second" });
      if (status !== "succeeded") throw new Error(result);
      return result;`),
  );
  expect(await world.run("Go", "--workflow", "flow.ts")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("warning: delegate() needs"),
  });
  expect((await world.brood("resume")).stdout).toBe("mended\n");
  expect(requestsOf(world, "First")).toHaveLength(1);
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
