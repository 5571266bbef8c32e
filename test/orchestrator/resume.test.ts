import { spawn } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { agents, bash, delegate, hold, requestsOf, userTexts } from "../support/calls.ts";
import { expectWhole, only } from "../support/journal.ts";
import { call, fault, httpError, usage } from "../support/model.ts";
import { forEachTable } from "../support/process-tables.ts";
import { createWorld } from "../support/world.ts";

const tree = {
  Lead: [
    [delegate("Finished"), delegate("Running"), delegate("Queued")],
    ({ results }) => results.map((text) => text.split("\n")[0]).join(),
  ],
  Finished: ["a"],
  Running: [bash("echo once >> log; touch held; exec env -i TEST_WORLD=$TEST_WORLD sleep 300"), "b"],
  Queued: ["c"],
};

async function interrupted(script = tree) {
  const world = await createWorld(script, { settings: { limits: { concurrency: 1 } } });
  const run = world.start("run", "--json", "Lead");
  await run.event("process.started");
  await expect.poll(() => world.exists("held")).toBe(true);
  return { world, run };
}

async function expectResumed(world) {
  expect(await world.brood("resume")).toMatchObject({ status: 0, stdout: "a,b,c\n" });
  expect([world.read("log"), world.model.requests.length, world.leftovers()]).toEqual(["once\n", 6, []]);
  expectWhole(await world.journal());
}

forEachTable(() => {
  test.each(["SIGINT", "SIGHUP", "SIGKILL"])("after %s nothing runs, and resume finishes the tree", async (signal) => {
    const { world, run } = await interrupted();
    run.kill(signal);
    await run.exited;
    await expect.poll(world.leftovers).toEqual([]);
    await expectResumed(world);
  });

  test("when all die together, resume ends the command that they left, and nothing else", async () => {
    const { world, run } = await interrupted();
    const bystander = spawn("sleep", ["300"], { cwd: world.cwd, detached: true });
    onTestFinished(() => bystander.kill());
    const pids = [run.pid, ...only(run.events(), "attempt.started").map(({ pid }) => pid)];
    for (const signal of ["SIGSTOP", "SIGKILL"]) for (const pid of pids) process.kill(pid, signal);
    await run.exited;
    await expect.poll(() => world.leftovers().map(({ command }) => command)).toContain("sleep 300");
    await expectResumed(world);
    expect([bystander.exitCode, bystander.signalCode]).toEqual([null, null]);
  });
});

test("of two resumes at once, one wins", async () => {
  const { world, run } = await interrupted({ ...tree, Queued: [hold(), "c"] });
  run.kill("SIGKILL");
  await run.exited;
  const both = [world.brood("resume"), world.brood("resume")];
  expect(await Promise.race(both)).toMatchObject({ status: 2, stderr: expect.stringContaining("is live") });
  world.write("go", "");
  expect((await Promise.all(both)).map(({ status }) => status).sort()).toEqual([0, 2]);
});

test("a spent budget lets the running call finish, holds across a resume, and gives way to a larger one", async () => {
  const step = (turn) => [bash(`sleep 0.3; echo ${turn} >> log`), usage({ input: 100_000, output: 0 })];
  const world = await createWorld(({ turn }) => (turn < 3 ? step(turn) : "done"));
  const { status, outcome } = await world.run("Spend", "--max-cost", "0.4");
  expect([status, outcome.cause, world.read("log")]).toEqual([3, "budget", "0\n1\n"]);
  expect([(await world.brood("resume")).status, world.model.requests.length]).toEqual([3, 2]);
  expect((await world.brood("resume", "--max-cost", "1")).stdout).toBe("done\n");
  expect(world.read("log")).toBe("0\n1\n2\n");
});

test("a server that gives no usage still spends a budget of tokens", async () => {
  const world = await createWorld(({ turn }) => [bash(`echo ${turn}`), usage(null)], {
    settings: { limits: { tokens: 3000 } },
  });
  expect((await world.run("Spend")).outcome).toMatchObject({ cause: "budget", usage: { input: 0, cost: null } });
});

test("a reply that is cut off spends the budget, also with its supervisor, and a refused request does not", async () => {
  const replies = [httpError(500), ["x".repeat(4000), fault("reset")], fault("silent")];
  const world = await createWorld(() => replies.shift(), { settings: { limits: { tokens: 40_000 } } });
  const run = world.start("run", "--json", "word ".repeat(20_000));
  await expect.poll(() => replies).toEqual([]);
  run.kill("SIGKILL");
  await run.exited;
  expect([(await world.brood("resume")).status, world.model.requests.length]).toEqual([3, 3]);
  const counted = (await world.journal()).filter(({ type }) => type === "model.ended").map(({ estimate }) => estimate);
  expect(counted).toMatchObject([undefined, { output: expect.closeTo(1000, -1) }, { output: 0 }]);
  expect((await world.brood("prune", "--older-than", "0s")).stdout).toMatch(
    /Deleted 0.*spared 1 suspended.*--suspended/,
  );
});

test("the run's time limit suspends it", async () => {
  const world = await createWorld([hold(), "done"]);
  expect(await world.run("Wait", "--timeout", "1s")).toMatchObject({
    status: 3,
    outcome: { status: "suspended", cause: "timeout" },
  });
});

test("a failed run resumes on another model; a finished one needs a message; a fork leaves it as it was", async () => {
  const world = await createWorld([
    bash("echo once >> log"),
    ({ model }) => (model === "better" ? "first" : httpError(400)),
    "second",
  ]);
  const { events } = await world.run("Work");
  const { run } = events[0];
  expect((await world.brood("resume", "--model", "scripted/better")).stdout).toBe("first\n");
  expect(await world.brood("resume")).toMatchObject({ status: 2, stderr: expect.stringContaining("--message") });
  expect((await world.brood("resume", "--message", "And then?")).stdout).toBe("second\n");

  const before = await world.journal(run);
  const at = String(only(events, "tool.started")[0].seq);
  expect((await world.brood("fork", run, "--at", at, "--message", "Otherwise")).stdout).toBe("first\n");
  expect(world.model.requests.at(-1).messages.map(({ text }) => text)).toEqual([
    "Work",
    "",
    expect.stringContaining("interrupted"),
    "Otherwise",
  ]);
  expect([await world.journal(run), world.read("log")]).toEqual([before, "once\n"]);
  expectWhole(before);
});

test("a steer ends a wait for children, who go on in the background", async () => {
  const world = await createWorld({
    Lead: [delegate("Child"), [bash("touch go"), agents("wait")], ({ results }) => results[1]],
    Child: [hold(), "child-answer"],
  });
  const run = world.start("run", "--json", "Lead");
  await run.event("tool.started", { agent: "1.1" });
  expect((await world.brood("steer", "last", "1", "Hurry")).status).toBe(0);
  await run.exited;
  const steered = requestsOf(world, "Lead")[1];
  expect([steered.results[0], userTexts(steered)]).toEqual([expect.stringContaining("background"), ["Lead", "Hurry"]]);
  expect(run.events().at(-1).result).toContain("child-answer");
});

test("a question outlives the supervisor, and is answered while the run is suspended", async () => {
  const world = await createWorld([call("ask", { question: "Which port?" }), ({ results }) => results[0]]);
  await world.brood("run", "--detach", "Ask");
  await expect.poll(async () => only(await world.journal(), "request.opened")).toHaveLength(1);
  process.kill((await world.journal())[0].pid, "SIGKILL");
  await expect.poll(world.leftovers).toEqual([]);
  expect((await world.brood("answer", "last", "r1", "8443")).status).toBe(0);
  expect((await world.brood("resume")).stdout).toBe("8443\n");
  expect(only(await world.journal(), "request.opened")).toHaveLength(1);
});

test("aborting a run whose supervisor died closes every span and ends every agent", async () => {
  const { world, run } = await interrupted();
  run.kill("SIGKILL");
  await run.exited;
  expect((await world.brood("abort", "last")).status).toBe(0);
  const events = await world.journal();
  expectWhole(events);
  expect(only(events, "agent.ended").map(({ agent, status }) => `${agent} ${status}`)).toEqual([
    "1.1 succeeded",
    "1.3 aborted",
    "1.2 aborted",
    "1 aborted",
  ]);
  expect(events.at(-1)).toMatchObject({ status: "aborted", cause: "user" });
});

test("a person's compaction reaches the summary's request", async () => {
  const world = await createWorld(({ tools, turn }) =>
    tools.length === 0 ? "the-summary" : turn === 0 ? hold() : "done",
  );
  const run = world.start("run", "--json", "Work");
  await run.event("tool.started");
  expect((await world.brood("compact", "last", "1", "Keep the port")).status).toBe(0);
  world.write("go", "");
  await run.exited;
  expect(world.model.requests.map((request) => userTexts(request).at(-1))).toEqual([
    "Work",
    expect.stringMatching(/Keep the port$/),
    expect.stringContaining("the-summary"),
  ]);
});
