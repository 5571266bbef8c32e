import { expect } from "vitest";
import { bash, requestsOf, userTexts } from "../support/calls.ts";
import { expectWhole, only, parseLines } from "../support/journal.ts";
import { call } from "../support/model.ts";
import { poolTest, useServers } from "../support/pool.ts";
import { startProxies } from "../support/proxy.ts";
import { createBatchWorld, meeting, numberOf } from "./batch-support.ts";

const servers = useServers();

async function succeeds(world, ...args) {
  const exit = await world.brood(...args);
  expect(exit.status, exit.stderr).toBe(0);
  return exit;
}

const WRITE_A_FILE = 'echo done > "task-$BROOD_TASK"';

async function expectWorkKept(world, run) {
  for (const agent of ["1", "2"]) await succeeds(world, "merge", run, agent);
  expect([world.read("task-1"), world.read("task-2")]).toEqual(["done\n", "done\n"]);
}

poolTest("each slice's requests have ids of their own, and `always` holds in all slices", async () => {
  const meet = meeting(2);
  const step = ({ turn }) => (turn ? "done" : meet().then(() => call("read", { path: "tasks.txt" })));
  const world = await createBatchWorld(servers, 3, step, { settings: { permissions: { ask: ["read"] } } });
  await world.machines(["north", "south"]);
  const run = await world.send("batch", "tasks.txt", "--read-only", "--concurrency", "1");
  const asked = async () => only(await world.journal(run), "request.opened").map(({ request }) => request);
  await expect.poll(async () => (await asked()).sort()).toEqual(["r1-1", "r2-1"]);
  await succeeds(world, "answer", run, "r2-1", "always");
  await succeeds(world, "wait", run);
  expect(await asked()).toHaveLength(2);
  expect(only(await world.journal(run), "tool.ended", { status: "ok" })).toHaveLength(3);
});

poolTest("a pause and a suspension reach every slice, and a steer its own, live or not", async () => {
  const released = Promise.withResolvers();
  const step = (request) => released.promise.then(() => (/Psst/.test(userTexts(request).join()) ? "heard" : "no"));
  const world = await createBatchWorld(servers, 4, step);
  await world.machines(["north", "south"]);
  const run = await world.send("batch", "tasks.txt", "--read-only", "--concurrency", "1");
  await expect.poll(() => world.model.requests.length).toBe(2);
  await succeeds(world, "steer", run, "1", "Psst");
  expect((await world.brood("steer", run, "4", "Psst")).stderr).toMatch(/Task 4 of run \w+ has no agent yet/);
  await succeeds(world, "pause", run);
  await succeeds(world, "suspend", run);
  expect(await world.status(run)).toMatchObject({ status: "suspended", cause: "user" });
  await succeeds(world, "steer", run, "2", "Psst");

  released.resolve();
  await succeeds(world, "resume", run, "--detach");
  await expect.poll(async () => only(await world.journal(run), "slice.started").length).toBe(4);
  expect(world.model.requests).toHaveLength(2);
  await succeeds(world, "unpause", run);
  const { stdout } = await succeeds(world, "wait", run);
  expect(parseLines(stdout).map(({ result }) => result)).toEqual(["heard", "heard", "no", "no"]);
  expectWhole(await world.journal(run));
});

poolTest("a batch whose machines are gone can be suspended, exported and finished elsewhere, or aborted", async () => {
  let isGone = false;
  const world = await createBatchWorld(servers, 3, (request) => {
    if (request.turn === 0) return bash(`echo ${numberOf(request)} >> "task-$BROOD_TASK"`);
    return isGone ? "done" : { fault: "silent" };
  });
  const [north] = await world.machines(["north"]);
  const run = await world.send("batch", "tasks.txt", "--concurrency", "2");
  await expect.poll(() => world.model.requests.length).toBe(4);
  await north.destroy();
  isGone = true;
  await expect.poll(async () => (await world.status(run)).status).toBe("queued");
  expect((await world.brood("merge", run)).stderr).toMatch(/waits for a machine, so nothing was changed/);
  await succeeds(world, "suspend", run);
  expectWhole(await world.journal(run));

  await succeeds(world, "export", run, "-o", "../batch.brood");
  await succeeds(world, "abort", run);
  const lines = parseLines((await world.brood("wait", run)).stdout);
  expect(lines.map(({ agent, status }) => `${agent} ${status}`)).toEqual(["1 aborted", "2 aborted", "null aborted"]);

  const copy = (await succeeds(world, "import", "../batch.brood")).stdout.trim();
  expect(parseLines((await succeeds(world, "resume", copy)).stdout)).toHaveLength(3);
  await succeeds(world, "merge", copy);
  expect([1, 2, 3].map((number) => world.read(`task-${number}`))).toEqual(["1\n", "2\n", "3\n"]);
  expect(requestsOf(world, "Task").filter(({ turn }) => turn === 0)).toHaveLength(3);
});

poolTest("an abort ends the agents of a live slice and of a dead one, and keeps their work", async () => {
  const world = await createBatchWorld(servers, 3, ({ turn }) => bash(turn ? "sleep 600" : WRITE_A_FILE));
  const [north] = await world.machines(["north", "south"]);
  const run = await world.send("batch", "tasks.txt", "--concurrency", "1");
  await expect.poll(async () => only(await world.journal(run), "tool.started")).toHaveLength(4);
  await north.destroy();
  await succeeds(world, "abort", run);
  const lines = parseLines((await world.brood("wait", run)).stdout);
  expect(lines.map(({ agent, status }) => `${agent} ${status}`)).toEqual(["1 aborted", "2 aborted", "null aborted"]);
  expectWhole(await world.journal(run));
  await expectWorkKept(world, run);
});

poolTest("a resume finishes an abort that was cut short, and starts no task", async () => {
  let isGone = false;
  const world = await createBatchWorld(servers, 2, () => (isGone ? "ok" : { fault: "silent" }));
  const [north] = await world.machines(["north"]);
  const run = await world.send("batch", "tasks.txt", "--read-only", "--concurrency", "1");
  await expect.poll(() => world.model.requests.length).toBe(1);
  north.signalAll("SIGSTOP");
  isGone = true;
  const abort = world.start("abort", run);
  await expect.poll(() => world.sql("SELECT FROM brood.batches WHERE stop IS NOT NULL")).toHaveLength(1);
  abort.kill("SIGKILL");
  await north.destroy();
  await expect.poll(async () => (await world.status(run)).status).toBe("queued");
  await succeeds(world, "resume", run, "--detach");
  await world.machines(["south"]);
  const lines = parseLines((await world.brood("wait", run)).stdout);
  expect(lines.map(({ status }) => status)).toEqual(["aborted", "aborted"]);
  expect(await world.status(run)).toMatchObject({ status: "aborted" });
  expect(world.model.requests).toHaveLength(1);
});

poolTest.for(["abort", "resume"])("%s finishes the abort of a suspended batch that was cut short", async (command) => {
  const world = await createBatchWorld(servers, 2, ({ turn }) => (turn ? { fault: "silent" } : bash(WRITE_A_FILE)));
  await world.machines(["north"]);
  const run = await world.send("batch", "tasks.txt", "--concurrency", "2");
  await expect.poll(() => world.model.requests.length).toBe(4);
  await succeeds(world, "suspend", run);

  const { database, pool } = await startProxies(servers, world.pool);
  world.write("../proxied.json", JSON.stringify({ pool }));
  const abort = world.start("abort", run, "--config", "../proxied.json");
  database.watch((text) => text.includes('"agent.ended"') && abort.kill("SIGKILL"));
  expect(await abort.exited).toMatchObject({ signal: "SIGKILL" });
  await expect.poll(async () => only(await world.journal(run), "agent.ended")).toHaveLength(1);

  await succeeds(world, command, run, ...(command === "resume" ? ["--detach"] : []));
  const lines = parseLines((await world.brood("wait", run)).stdout);
  expect(lines.map(({ status }) => status)).toEqual(["aborted", "aborted"]);
  const events = await world.journal(run);
  expect(only(events, "agent.ended")).toHaveLength(2);
  expectWhole(events);
  await expectWorkKept(world, run);
});
