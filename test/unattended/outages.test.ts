import { expect, onTestFinished, test } from "vitest";
import { listen } from "../../library/scripted-model/server.ts";
import { bash, delegate, hold, write } from "../support/calls.ts";
import { expectWhole, only } from "../support/journal.ts";
import { killAll, statusOf, untilQuiet, watchdogsOf } from "../support/keep-alive.ts";
import { httpError, tries } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

const DOWN = httpError(503, "Down");

/** It has an hour to wait. The server is down for this many requests. */
async function waitingRun(failures = 1) {
  let requests = 0;
  const script = () => (requests++ < failures ? DOWN : "Done");
  const world = await createWorld(script, { git: true, settings: { retry: { attempts: 1, maxDelay: "1h" } } });
  const id = (await world.brood("run", "Go", "--keep-alive")).stdout.trim();
  const wait = world.start("wait");
  await wait.printed(/Down.*\n.*resumes in (59m|1h)/);
  return { world, id, wait };
}

test("a batch is resumed after each outage, at the time that the server named, and prints each line once", async () => {
  const later = httpError(429, "Slow down", { headers: { "retry-after-ms": 1200 } });
  const settings = { retry: { attempts: 1, maxDelay: "50ms" } };
  const world = await createWorld(
    { A: ["One"], B: [tries(later, DOWN, "Two")] },
    { settings, files: { tasks: "A\nB\n" } },
  );
  await world.brood("batch", "tasks", "--keep-alive", "--concurrency", "1");
  const { status, stdout } = await world.brood("wait");
  expect([status, stdout.match(/One|Two/g)]).toEqual([0, ["One", "Two"]]);
  const [, first, second] = world.model.requests;
  expect(second.time - first.time).toBeGreaterThanOrEqual(1200);
  expectWhole(await world.journal());
  await untilQuiet(world);
});

test("a reply that was on its way when the outage began does not cost another task its work", async () => {
  const [asked, failed] = [Promise.withResolvers(), Promise.withResolvers()];
  const retried = async () => {
    failed.resolve();
    await expect.poll(() => world.exists("replied")).toBe(true);
    return DOWN;
  };
  const script = async ({ task, turn, retries }) => {
    if (task.includes("Quick")) return retries > 0 ? retried() : asked.promise.then(() => DOWN);
    asked.resolve();
    return turn > 0 ? DOWN : failed.promise.then(() => bash("touch replied; sleep 1"));
  };
  const settings = { retry: { attempts: 2, baseDelay: "10ms" } };
  const world = await createWorld(script, { settings, files: { tasks: "Slow\nQuick\n" } });
  expect((await world.brood("batch", "tasks")).status).toBe(3);
  expect(only(await world.journal(), "agent.ended")).toEqual([]);
});

test.for([
  ["lets a running call finish", (world) => world.write("go", ""), "ok", "server"],
  ["gives way to a person's suspend", (world) => world.brood("suspend"), "interrupted", "user"],
  ["gives way to an abort", (world) => world.brood("abort", "last"), "interrupted", "user"],
])("an outage %s, and the wait is on no other agent's clock", async ([, act, status, cause]) => {
  const stuck = async () => {
    await expect.poll(() => world.exists("held")).toBe(true);
    return DOWN;
  };
  const tasks = '{"task":"Build"}\n{"task":"Stuck","agent":"brief"}\n';
  const agents = { brief: { description: "d", prompt: "p", timeouts: { agent: "2s" } } };
  const settings = { retry: { attempts: 1 }, agents };
  const world = await createWorld({ Build: [hold()], Stuck: [stuck] }, { settings, files: { "tasks.jsonl": tasks } });
  const batch = world.start("batch", "tasks.jsonl");
  await batch.printed(/suspended once its running requests and calls have finished/);
  await act(world);
  await batch.exited;
  const events = await world.journal();
  expect([only(events, "tool.ended"), events.at(-1)]).toMatchObject([[{ status }], { cause }]);
  expect(only(events, "agent.ended").map(({ cause }) => cause)).not.toContain("timeout");
});

test("a run that waits is shown so, is spared by prune, and takes a steer to a person's resume", async () => {
  const { world, id, wait } = await waitingRun();
  const status = await statusOf(world);
  expect(status).toMatchObject({ status: "suspended", cause: "server", keptAlive: true });
  expect(Date.parse(status.resumesAt) - Date.now()).toBeGreaterThan(50 * 60_000);
  expect((await world.brood("ls", "--live")).stdout).toMatch(/resumes in 59m/);
  expect((await world.brood("prune", "--older-than", "1ms", "--suspended")).stdout).toContain("spared 1 still live");
  expect(await world.brood("resume", "--all")).toMatchObject({ status: 0, stdout: "" });
  expect((await world.brood("steer", id, "1", "Mind the gap")).stderr).toContain("resumes in");

  expect(await world.brood("resume")).toMatchObject({ status: 0, stdout: `${id}\n` });
  expect(await wait.exited).toMatchObject({ status: 0, stdout: "Done\n" });
  expect(JSON.stringify(world.model.requests.at(-1).messages)).toContain("Mind the gap");
  await untilQuiet(world);
  expect(only(await world.journal(), "run.started")).toHaveLength(2);
});

test("a merge in the wait leaves the resume as it was due", async () => {
  const script = { Go: [delegate("Child", { isolation: "worktree" }), DOWN], Child: [write("new"), "Written"] };
  const world = await createWorld(script, { git: true, settings: { retry: { attempts: 1, maxDelay: "1h" } } });
  await world.brood("run", "Go", "--keep-alive");
  await world.start("wait").printed(/resumes in/);
  const { resumesAt } = await statusOf(world);
  expect((await world.brood("merge", "last", "1.1")).status).toBe(0);
  expect([world.exists("new"), await statusOf(world)]).toMatchObject([true, { keptAlive: true, resumesAt }]);
});

test("a detached run records that its last spans did not arrive", async () => {
  const collector = await listen(async ({ response }) => void response.writeHead(503).end());
  onTestFinished(collector.close);
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" };
  const world = await createWorld(["Done"], { env });
  await world.brood("run", "Go", "--detach");
  await untilQuiet(world);
  expect((await world.journal()).at(-1)).toMatchObject({
    type: "warning",
    message: expect.stringContaining("brood trace"),
  });
  expect(await world.brood("wait")).toMatchObject({ status: 0, stdout: "Done\n" });
});

test.for([
  ["suspend", (world) => world.brood("suspend"), 3, { status: "suspended", cause: "user" }],
  ["abort", (world) => world.brood("abort", "last"), 1, { status: "aborted" }],
  ["SIGTERM", (world) => process.kill(watchdogsOf(world)[0], "SIGTERM"), 143, { cause: "signal" }],
])("%s in the wait is final", async ([, stop, exitStatus, end]) => {
  const { world, wait } = await waitingRun();
  await stop(world);
  expect((await wait.exited).status).toBe(exitStatus);
  await untilQuiet(world);
  expect(await statusOf(world)).toMatchObject({ ...end, keptAlive: false });
  expect((await world.brood("resume", "--all")).stdout).toBe("");
});

test("--no-keep-alive resumes in the foreground, and the watchdog leaves", async () => {
  const { world, wait } = await waitingRun(2);
  expect((await world.brood("resume", "--no-keep-alive")).status).toBe(3);
  expect((await wait.exited).status).toBe(3);
  await untilQuiet(world);
  expect((await world.brood("resume")).stdout).toBe("Done\n");
});

test("after a reboot, resume --all takes up a run that waited, but not its imported copy, which is not kept alive", async () => {
  const { world, id } = await waitingRun();
  await killAll(world);
  await world.brood("export", id, "-o", "../run.brood");
  const imported = await world.brood("import", "../run.brood");
  expect(imported.stderr).toContain("--keep-alive");
  expect((await world.brood("resume", "--all")).stdout).toBe(`${id}\n`);
  expect((await world.brood("wait", id)).stdout).toBe("Done\n");
  expect((await world.brood("resume", imported.stdout.trim(), "--trust-run")).stdout).toBe("Done\n");
});

test.for([
  ["a refused key", httpError(401, "Bad key"), [], "auth"],
  ["an outage that would outlast the time limit", DOWN, ["--timeout", "10m"], "timeout"],
])("%s is final", async ([, reply, flags, cause]) => {
  const world = await createWorld(() => reply, { settings: { retry: { attempts: 1, maxDelay: "1h" } } });
  await world.brood("run", "Go", "--keep-alive", ...flags);
  expect(await world.brood("wait")).toMatchObject({ status: 3, stderr: expect.stringContaining(`(${cause})`) });
  await untilQuiet(world);
});
