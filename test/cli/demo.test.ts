import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { expectWhole, only, parseLines } from "../support/journal.ts";
import { createWorld } from "../support/world.ts";

test("the demo fixes a failing test through three levels of agents, a stall and a crash", async () => {
  const world = await createWorld({}, { settings: { permissions: { deny: ["bash(*)"] }, limits: { depth: 1 } } });
  const { status, stdout, stderr } = await world.brood("demo", "--json");
  expect(status, stderr).toBe(0);
  const events = parseLines(stdout);
  expectWhole(events);

  const ends = only(events, "agent.ended", { status: "succeeded" });
  expect(ends.map(({ agent }) => agent).sort()).toEqual(["1", "1.1", "1.2", "1.3", "1.3.1", "1.4"]);
  expect(only(events, "tool.ended", { agent: "1", tool: "bash" }).map(({ status }) => status)).toEqual(["error", "ok"]);
  expect(only(events, "recovery", { agent: "1.2", cause: "stall", action: "retry" })).not.toEqual([]);
  expect(only(events, "recovery", { agent: "1.4", cause: "crash", action: "restart" })).toHaveLength(1);
  expect(only(events, "tool.started", { tool: "edit" })).toHaveLength(1);

  expect(stderr).toMatch(/only the model is scripted.*Try next/s);
  expect(world.model.requests, "the user's own model").toEqual([]);
  expect(await world.journal("last")).toEqual(events);
  expect(existsSync(events[0].cwd)).toBe(false);
  expect(world.leftovers()).toEqual([]);
});

test("the demo fails when the fix does not make the tests pass", async () => {
  const world = await createWorld();
  const demo = world.start("demo", "--json");
  const { cwd } = await demo.event("run.started");
  await demo.event("agent.created", { agent: "1.1" });
  world.write(join(cwd, "test/more.test.js"), 'throw new Error("Another bug");');

  expect((await demo.exited).status).toBe(1);
  expect(only(demo.events(), "agent.ended", { agent: "1.4" })).toMatchObject([{ status: "failed" }]);
});

test("Ctrl-C stops the demo and removes its folder", async () => {
  const demo = (await createWorld()).start("demo", "--json");
  const { cwd } = await demo.event("run.started");
  await demo.event("model.started");
  demo.kill("SIGINT");
  expect((await demo.exited).status).toBe(130);
  expect(existsSync(cwd)).toBe(false);
});
