import { expect, test } from "vitest";
import { agents, bash, delegate, hold, requestsOf, userTexts, write } from "../../support/calls.ts";
import { only } from "../../support/journal.ts";
import { fault, tries } from "../../support/model.ts";
import { createWorld } from "../../support/world.ts";
import { AWAIT_GO, detach, finished, isRunning, job, statesOf, succeed, toldTo } from "./live.ts";

test("an interrupt stops the calls, begins no later one, and spares the worker, its job and its child", async () => {
  const world = await createWorld({
    Lead: [
      job("sleep 701"),
      [delegate("Child"), hold("echo so-far"), write("never.txt")],
      [bash("touch go"), agents("wait")],
      "done",
    ],
    Child: [bash(AWAIT_GO), "child-answer"],
  });
  const run = world.start("run", "--json", "Lead");
  await expect.poll(() => world.exists("held")).toBe(true);
  await run.event("tool.started", { agent: "1.1" });
  await succeed(world, "interrupt", "last", "1", "Skip that");

  const events = await finished(world, run);
  const [, , after] = requestsOf(world, "Lead");
  expect(after.results).toEqual([
    "Agent 1.1 goes on in the background: the wait ended because a person interrupted it.",
    "so-far\n[Stopped, with all that it started: A person interrupted this call]",
    "This call was interrupted before it began.",
  ]);
  expect(userTexts(after).at(-1)).toBe("Skip that");
  expect(world.exists("never.txt")).toBe(false);
  expect(only(events, "attempt.started")).toHaveLength(2);
  expect(only(events, "job.ended")).toMatchObject([{ status: "stopped", reason: "its agent had ended" }]);
  expect(toldTo(world, "Lead")).toContain("child-answer");
});

test("an interrupted request is no failure, and is made again", async () => {
  const world = await createWorld([tries(["Half", fault("stall")], "whole")]);
  const run = world.start("run", "--json", "Talk");
  await expect.poll(() => world.model.requests.length).toBe(1);
  await succeed(world, "interrupt", "last", "1");
  const events = await finished(world, run);
  expect(only(events, "model.ended").map(({ status }) => status)).toEqual(["interrupted", "ok"]);
  expect([only(events, "recovery"), events.at(-1).result, world.model.requests[0].signal.aborted]).toEqual([
    [],
    "whole",
    true,
  ]);
});

test("an interrupt withdraws an approval, which is not a denial", async () => {
  const world = await createWorld([bash("touch made"), ({ results }) => results[0]], {
    settings: { permissions: { ask: ["bash"] } },
  });
  const run = await detach(world, "Make");
  await run.event("request.opened");
  await succeed(world, "interrupt", "last", "1");
  const events = await finished(world, run);
  expect([events.at(-1).result, world.exists("made")]).toEqual(["A person interrupted this call", false]);
  expect(only(events, "request.closed")).toHaveLength(1);
});

test("an interrupted check has not passed, is not simply run again, and uses up no retry", async () => {
  const world = await createWorld(["first", write("fixed"), "second"]);
  const run = world.start("run", "--json", "Work", "--verify", "[ -e fixed ] || sleep 702");
  await expect.poll(() => isRunning(world, "sleep 702")).toBe(true);
  await succeed(world, "interrupt", "last", "1");
  expect(only(await finished(world, run), "recovery")).toEqual([]);
  expect(toldTo(world, "Work")).toMatch(/A person interrupted the check of your work/);
});

test("an agent whose worktree's set-up is interrupted goes on, with the person's message", async () => {
  const world = await createWorld(
    { Lead: [delegate("Child", { isolation: "worktree" }), "done"], Child: ["ok"] },
    { git: true, files: { a: "" }, settings: { worktreeSetup: "sleep 709" } },
  );
  const run = world.start("run", "--json", "Lead");
  await expect.poll(() => isRunning(world, "sleep 709")).toBe(true);
  await succeed(world, "interrupt", "last", "1.1", "Do without it");
  expect(only(await finished(world, run), "agent.ended")).toMatchObject([{ status: "succeeded" }, {}]);
  expect(toldTo(world, "Child")).toMatch(/Do without it.*interrupted the set-up/s);
});

test("a pause outlasts the agent's answer, and the parent that continues it is told", async () => {
  const answer = Promise.withResolvers();
  const world = await createWorld({
    Lead: [delegate("Child"), agents("send", "1.1", "More"), "waiting", "done"],
    Child: [() => answer.promise, "second"],
  });
  const run = world.start("run", "--json", "Lead");
  await run.event("model.started", { agent: "1.1" });
  await succeed(world, "pause", "last", "1.1");
  answer.resolve("first");
  expect((await run.event("tool.ended", { tool: "agents" })).result).toContain("a person has paused it");
  await expect.poll(async () => (await statesOf(world))[1]).toBe("paused");
  await succeed(world, "suspend", "last");
  expect((await world.brood("resume", "--detach")).stderr).toContain("brood unpause");
  expect(requestsOf(world, "Child")).toHaveLength(1);
  await succeed(world, "unpause", "last", "1.1");
  expect(await succeed(world, "wait", "last")).toContain("done");
});

test("a pause holds later children too, frees the slot, stops the clock and outlives a crash", async () => {
  const world = await createWorld(
    { Lead: [[hold(), delegate("Child")], "done"], Child: ["child-answer"] },
    { settings: { limits: { concurrency: 1 }, timeouts: { agent: "1h" } } },
  );
  const first = world.start("run", "--json", "Lead");
  await expect.poll(() => world.exists("held")).toBe(true);
  await succeed(world, "pause", "last");
  world.write("go", "");
  await expect.poll(() => statesOf(world)).toEqual(["paused", "paused"]);
  first.kill("SIGKILL");
  await first.exited;

  const second = world.start("resume", "--json");
  await second.event("run.started");
  expect([await statesOf(world), world.model.requests.length]).toEqual([["paused", "paused"], 1]);
  await succeed(world, "unpause", "last", "1.1");
  await second.event("agent.ended", { agent: "1.1" });
  expect(requestsOf(world, "Lead")).toHaveLength(1);
  await succeed(world, "unpause", "last");
  await finished(world, second);
  expect(await world.brood("unpause", "last")).toMatchObject({ status: 2 });
});

test("the time of a pause counts for neither the paused agent nor the one that waits for it", async () => {
  const world = await createWorld(
    {
      Lead: [[delegate("Child"), delegate("Timer", { agent: "timer" })], "done"],
      Child: [hold(), "ok"],
      Timer: [bash("until [ -e time ]; do sleep 0.02; done; sleep 9"), "ok"],
    },
    { settings: { timeouts: { agent: "8s" }, agents: { timer: { prompt: "Wait", timeouts: { agent: "1h" } } } } },
  );
  const run = world.start("run", "--json", "Lead");
  await expect.poll(() => world.exists("held")).toBe(true);
  await succeed(world, "pause", "last", "1.1");
  world.write("go", "");
  world.write("time", "");
  await run.event("agent.ended", { agent: "1.2" });
  await succeed(world, "unpause", "last", "1.1");
  const events = await finished(world, run);
  expect(only(events, "agent.ended").map(({ status }) => status)).toEqual(["succeeded", "succeeded", "succeeded"]);
});

test("a paused batch begins no further task", async () => {
  const world = await createWorld(
    { First: [hold(), "one"], Second: ["two"] },
    { files: { "tasks.txt": "First\nSecond\n" } },
  );
  const run = world.start("batch", "tasks.txt", "--json", "--concurrency", "1");
  await expect.poll(() => world.exists("held")).toBe(true);
  await succeed(world, "pause", "last");
  world.write("go", "");
  await expect.poll(async () => (await statesOf(world)).every((state) => state === "paused")).toBe(true);
  expect(world.model.requests).toHaveLength(1);
  await succeed(world, "unpause", "last");
  await finished(world, run);
});
