import { expect, test } from "vitest";
import { createRunFolder } from "../../orchestrator/store/folders.ts";
import { RunWriter } from "../../orchestrator/store/run-writer.ts";
import { bash, delegate, hold, requestsOf } from "../support/calls.ts";
import { expectWhole, only } from "../support/journal.ts";
import { call, usage } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

// What happens in the moments in which a run is stopping, or has just died.

test("an abort while a spent budget waits for a call also ends the agents that have no worker", async () => {
  const world = await createWorld({
    Lead: [[delegate("Spend", { background: true }), hold()]],
    Spend: [[call("ls", {}), usage({ input: 1_000_000, output: 0 })]],
  });
  const run = world.start("run", "--json", "Lead", "--max-cost", "1");
  await run.event("tool.ended", { tool: "ls" });
  await world.brood("restart", "last", "1.1");
  await world.brood("abort", "last");
  expect((await run.exited).status).toBe(1);
  expect(only(run.events(), "agent.ended").map(({ agent }) => agent)).toEqual(["1.1", "1"]);
  expectWhole(run.events());
});

test("a call that is allowed after its supervisor died runs at the resume", async () => {
  const world = await createWorld([bash("echo once >> log"), ({ results }) => results[0]], {
    settings: { permissions: { ask: ["bash(echo *)"] } },
  });
  await world.brood("run", "--detach", "Ask first");
  await expect.poll(async () => only(await world.journal(), "request.opened")).toHaveLength(1);
  process.kill((await world.journal())[0].pid, "SIGKILL");
  await expect.poll(world.leftovers).toEqual([]);
  expect((await world.brood("answer", "last", "r1", "allow")).status).toBe(0);
  expect((await world.brood("resume")).stdout).not.toContain("interrupted");
  expect(world.read("log")).toBe("once\n");
  expectWhole(await world.journal());
});

test("a step whose worktree is still being prepared when its workflow returns never starts", async () => {
  const workflow = `
    import { existsSync } from "node:fs";
    import { setTimeout as sleep } from "node:timers/promises";
    export default async ({ delegate }) => {
      delegate({ key: "slow", task: "Slow to stop" });
      while (!existsSync("held")) await sleep(20);
      delegate({ key: "late", task: "Late", isolation: "worktree" });
      return "done";
    };`;
  const world = await createWorld(
    { "Slow to stop": [hold("trap '' TERM")], Late: ["Too late"] },
    { git: true, files: { "workflow.mjs": workflow } },
  );
  const { outcome, events } = await world.run("Go", "--workflow", "workflow.mjs");
  expect([outcome.status, only(events, "agent.created").length, requestsOf(world, "Late")]).toEqual(["failed", 1, []]);
});

test("an abort that a crash cut short takes no message, and then records the call that never began", async () => {
  const world = await createWorld();
  const writer = RunWriter.create(createRunFolder(world.store, world.cwd));
  const [run, attempt, request] = ["1", "2", "3"].map((digit) => digit.repeat(16));
  const model = { agent: "1", span: request, model: "scripted/model" };
  const reply = { model: model.model, parts: [{ type: "call", id: "late", name: "ls", args: {} }] };
  const where = { project: world.cwd, cwd: world.cwd, flags: {}, budget: { tokens: null, cost: null } };
  for (const event of [
    { type: "run.started", span: run, traceId: run + run, pid: 0, plan: { kind: "task", task: "Go" }, ...where },
    { type: "agent.created", agent: "1", name: "lead", task: "Go", parent: null, parentToolCallId: null },
    { type: "attempt.started", agent: "1", span: attempt, parentSpan: run, pid: 0 },
    { type: "model.started", ...model, parentSpan: attempt, purpose: "reply" },
    { type: "model.ended", ...model, status: "ok", reply },
    { type: "attempt.ended", agent: "1", span: attempt, status: "interrupted" },
    { type: "run.aborting" },
  ])
    writer.record(event);
  await writer.close();

  expect(await world.brood("resume", "--message", "More")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("being aborted"),
  });
  expect((await world.brood("abort", "last")).status).toBe(0);
  const events = await world.journal();
  expectWhole(events);
  expect(only(events, "tool.started")).toMatchObject([{ toolCallId: "late", parentSpan: attempt }]);
});
