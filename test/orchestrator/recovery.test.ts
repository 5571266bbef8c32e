import { expect, test } from "vitest";
import { bash, delegate, hold, recoveriesIn, requestsOf, userTexts } from "../support/calls.ts";
import { expectWhole, only } from "../support/journal.ts";
import { call, cutOff, fault, httpError, reasoning, tries } from "../support/model.ts";
import { forEachTable } from "../support/process-tables.ts";
import { createWorld } from "../support/world.ts";

const Lead = [delegate("Child"), ({ results }) => results[0]];

async function finished(world, run) {
  const { status, stderr } = await run.exited;
  expect(status, stderr).toBe(0);
  expectWhole(run.events());
  expect(world.leftovers()).toEqual([]);
  return run.events();
}

test("each fault of a stream costs one request, and no call runs twice", async () => {
  const second = bash("echo second >> log");
  const faults = ["silent", "pings", "reset", "end", "error"].map((kind) => [second, fault(kind)]);
  const world = await createWorld([bash("echo first >> log"), tries(...faults, second), "done"], {
    settings: { timeouts: { modelSilence: "1s", modelProgress: "2s" } },
  });
  const { events } = await world.run("Log");
  expect(recoveriesIn(events)).toEqual(
    ["stall", "stall", "network", "network", "server"].map((cause) => `${cause} retry`),
  );
  expect(world.read("log")).toBe("first\nsecond\n");
  expect(
    only(events, "model.started")
      .map(({ timeoutMs }) => timeoutMs)
      .slice(1, 4),
  ).toEqual([1000, 2000, 2000]);
});

forEachTable(() => {
  test("a killed worker's finished call stands, its read runs again, and its command is reported as interrupted", async () => {
    const world = await createWorld({
      Lead,
      Child: [[delegate("Leaf"), bash("echo done >> log"), hold("echo begun >> log")], "ok"],
      Leaf: [bash("until [ -e go ]; do sleep 0.02; done"), "leaf-answer"],
    });
    const run = world.start("run", "--json", "Lead");
    await run.event("tool.ended", { tool: "bash" });
    await run.event("tool.started", { agent: "1.1.1" });
    await expect.poll(() => world.exists("held")).toBe(true);
    process.kill((await run.event("attempt.started", { agent: "1.1" })).pid, "SIGKILL");
    await run.event("attempt.started", { agent: "1.1" }, 2);
    world.write("go", "");

    const events = await finished(world, run);
    expect(only(events, "recovery")).toMatchObject([
      { agent: "1.1", cause: "crash", action: "restart", message: expect.stringContaining("SIGKILL") },
    ]);
    expect(world.read("log").split("\n").sort()).toEqual(["", "begun", "done"]);
    expect(requestsOf(world, "Child")[1].results).toEqual([
      expect.stringContaining("leaf-answer"),
      "[No output.]",
      expect.stringContaining("interrupted"),
    ]);
    const [first, replayed] = only(events, "tool.started", { agent: "1.1", tool: "delegate" });
    expect(replayed.toolCallId).toBe(first.toolCallId);
    expect(only(events, "attempt.started", { agent: "1.1.1" })).toHaveLength(1);
  });
});

test("a frozen worker is replaced, until the limit of restarts", async () => {
  const world = await createWorld(
    {
      Lead,
      Child: async ({ retries }) => {
        process.kill((await run.event("attempt.started", { agent: "1.1" }, retries + 1)).pid, "SIGSTOP");
        return fault("silent");
      },
    },
    {
      settings: {
        agents: { general: { description: "d", prompt: "p", timeouts: { heartbeat: "2s" }, retry: { restarts: 1 } } },
      },
    },
  );
  const run = world.start("run", "--json", "Lead");
  const events = await finished(world, run);
  expect(recoveriesIn(events)).toEqual(["frozen restart"]);
  expect(events.at(-1).result).toMatch(/Cause: frozen/);
});

test("time in which the machine slept is no timeout", async () => {
  const limit = "2s";
  const world = await createWorld([hold(), "done"], {
    settings: { timeouts: { heartbeat: limit, tool: limit, agent: "3s", run: "3s" } },
  });
  const run = world.start("run", "--json", "Sleep");
  await expect.poll(() => world.exists("held")).toBe(true);
  const pids = [run.pid, (await run.event("attempt.started")).pid];
  for (const pid of pids) process.kill(pid, "SIGSTOP");
  await new Promise((wake) => setTimeout(wake, 3500)); // The sleep is the fault under test.
  world.write("go", "");
  for (const pid of pids) process.kill(pid, "SIGCONT");
  const events = await finished(world, run);
  expect([recoveriesIn(events), only(events, "tool.ended")[0].status]).toEqual([[], "ok"]);
});

test("a hung command is ended at the tool's limit, and an agent at its own, with all below it", async () => {
  const world = await createWorld(
    {
      Lead: [bash("echo so-far; sleep 300"), delegate("Child", { agent: "hasty" }), "done"],
      Child: [delegate("Leaf")],
      Leaf: () => fault("silent"),
    },
    {
      settings: {
        timeouts: { tool: "1s" },
        agents: { hasty: { description: "d", prompt: "p", timeouts: { agent: "4s" } } },
      },
    },
  );
  const { events } = await world.run("Lead");
  expect(world.model.requests[1].results[0]).toMatch(/so-far.*timed out/s);
  expect(only(events, "agent.ended").slice(0, 2)).toMatchObject([
    { agent: "1.1.1", status: "aborted" },
    { agent: "1.1", status: "failed", cause: "timeout" },
  ]);
});

test("Retry-After holds back another agent on the same model", async () => {
  const world = await createWorld({
    Lead: [[delegate("Limited"), delegate("Other")], "done"],
    Limited: [
      tries(async () => {
        await run.event("tool.started", { agent: "1.2" });
        return httpError(429, "Slow down", { headers: { "retry-after": "2" } });
      }, "ok"),
    ],
    Other: [hold(), "ok"],
  });
  const run = world.start("run", "--json", "Lead");
  const refused = await run.event("model.ended", { status: "error" });
  world.write("go", "");
  const events = await finished(world, run);
  expect(
    Date.parse(only(events, "model.started", { agent: "1.2" })[1].time) - Date.parse(refused.time),
  ).toBeGreaterThanOrEqual(2000);
});

test("an agent that Retry-After holds back from its first request is in backoff too", async () => {
  const world = await createWorld(
    {
      Lead: [[delegate("Limited"), delegate("Late")]],
      Limited: [httpError(429, "Slow down", { headers: { "retry-after": "300" } })],
    },
    { settings: { limits: { concurrency: 1 } } },
  );
  const run = world.start("run", "--json", "Lead");
  await run.event("recovery", { agent: "1.1" });
  await world.brood("abort", "last", "1.1");
  await run.event("attempt.started", { agent: "1.2" });
  const { agents } = JSON.parse((await world.brood("status", "--json")).stdout);
  expect(agents.map(({ state }) => state)).toEqual(["waiting", "aborted", "backoff"]);
});

test("a fallback model takes over for good, without the first one's reasoning", async () => {
  const world = await createWorld(
    [[reasoning("hm"), call("ls")], ({ model }) => (model === "model" ? httpError(500) : call("ls")), "done"],
    {
      api: "anthropic",
      settings: { retry: { attempts: 2, fallbackModels: ["scripted/spare"] } },
    },
  );
  const { events } = await world.run("Go");
  expect(world.model.requests.map(({ model }) => model)).toEqual(["model", "model", "model", "spare", "spare"]);
  expect(recoveriesIn(events)).toEqual(["server retry", "server fallback"]);
  expect(JSON.stringify(world.model.requests.at(-1).body.messages)).not.toContain("thinking");
});

test.each([
  ["the lead's model is an outage", "scripted/model", { status: "suspended", cause: "auth" }],
  [
    "another model fails only that child",
    "scripted/other",
    { status: "succeeded", result: expect.stringContaining("Cause: auth") },
  ],
])("a child's wrong key for %s", async (_, model, outcome) => {
  const world = await createWorld(
    { Lead, Child: [httpError(401)] },
    { settings: { agents: { general: { description: "d", prompt: "p", model } } } },
  );
  expect((await world.run("Lead")).outcome).toMatchObject(outcome);
});

test("a server that has never answered is given up after three requests, by its address", async () => {
  const world = await createWorld([]);
  await world.model.close();
  const { events, status, stderr } = await world.run("Go");
  expect([status, only(events, "model.started").length]).toEqual([3, 3]);
  expect(stderr).toContain(new URL(world.model.url).host);
});

test("a cycle of two turns is nudged and then stopped; changing results are no loop", async () => {
  const world = await createWorld(
    {
      Lead: [[delegate("Circle"), delegate("Poll")], "done"],
      Circle: ({ turn }) => bash(turn % 2 ? "echo tock" : "echo tick"),
      Poll: ({ turn }) => (turn < 8 ? bash("echo >> polls; wc -l polls") : "ok"),
    },
    { settings: { limits: { repeats: 3 } } },
  );
  const { events } = await world.run("Lead");
  expect(only(events, "recovery")).toMatchObject([{ agent: "1.1", cause: "loop", action: "nudge" }]);
  expect(only(events, "agent.ended", { agent: "1.1" })[0].cause).toBe("loop");
  expect(requestsOf(world, "Circle")).toHaveLength(12);
});

test("an agent near its last turn is told so once", async () => {
  const world = await createWorld(({ turn }) => bash(`echo ${turn}`), { settings: { limits: { turns: 5 } } });
  const { outcome } = await world.run("Count");
  expect([outcome.cause, world.model.requests.length]).toEqual(["turns", 5]);
  expect(world.model.requests.map((request) => userTexts(request).length)).toEqual([1, 1, 1, 2, 2]);
});

test.each([
  ["is joined to the rest", [["one ", cutOff], ["two ", cutOff], "three"], { result: "one two three" }],
  ["fails when it stays so", () => ["more", cutOff], { status: "failed", cause: "length" }],
])("an answer that is cut off %s", async (_, script, outcome) => {
  expect((await (await createWorld(script)).run("Write")).outcome).toMatchObject(outcome);
});
