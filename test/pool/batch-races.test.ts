import pg from "pg";
import { expect, onTestFinished } from "vitest";
import { ABORT, giveOrder } from "../../orchestrator/pool/batch/order.ts";
import { setTerms, stopBatch } from "../../orchestrator/pool/batch/terms.ts";
import { Database } from "../../orchestrator/pool/database.ts";
import { expectWhole, only, parseLines } from "../support/journal.ts";
import { poolTest, useServers } from "../support/pool.ts";
import { startProxies } from "../support/proxy.ts";
import { createBatchWorld, numberOf } from "./batch-support.ts";

const servers = useServers();
const SLICE_APPEND = /UPDATE brood.runs SET seq = seq \+ \$12/;
const DEAL = /SET dealt = dealt \+/;

const send = (world) => world.send("batch", "tasks.txt", "--read-only", "--concurrency", "1");

/** Resolves to the function that lets these rows go. */
async function lock(world, rows) {
  const client = new pg.Client(world.pool.database);
  await client.connect();
  onTestFinished(() => client.end());
  await client.query(`BEGIN; SELECT FROM ${rows} FOR NO KEY UPDATE`);
  return () => client.query("COMMIT");
}

const blocked = (world, text) =>
  world.sql(
    "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock' AND query ~ $1",
    [text.source],
  );

async function expectAllDone(world, run, count) {
  const isOver = "SELECT FROM brood.runs WHERE key = $1 AND due IS NULL";
  await expect.poll(() => world.sql(isOver, [run])).toHaveLength(1);
  const { status, stdout, stderr } = await world.brood("wait", run);
  expect([status, parseLines(stdout).length], stderr).toEqual([0, count]);
  expectWhole(await world.journal(run));
}

poolTest("a slice whose machine dies before its start is stored takes no task with it", async () => {
  const world = await createBatchWorld(servers, 1, () => "ok");
  const { database, pool } = await startProxies(servers, world.pool);
  let tries = 0;
  database.watch((text, link) => SLICE_APPEND.test(text) && ++tries && Object.assign(link, { isMute: true }));
  const [north] = await world.machines(["north"], { pool });
  const run = await send(world);
  await expect.poll(() => tries).toBe(2);
  await north.destroy();
  expect((await world.brood("suspend", run)).status).toBe(0);
  expect((await world.brood("resume", run, "--detach")).status).toBe(0);
  await world.machines(["south"]);
  await expectAllDone(world, run, 1);
});

poolTest("a task is run whose deal takes effect after its slice has given up on the answer", async () => {
  const world = await createBatchWorld(servers, 2, () => "ok", { lease: "20s" });
  const { database, pool } = await startProxies(servers, world.pool);
  const deals = [];
  database.watch((text, link) => DEAL.test(text) && deals.push(link));
  const run = await send(world);
  const unlock = await lock(world, "brood.tasks WHERE number = 1");
  await world.machines(["north"], { pool });
  await expect.poll(() => blocked(world, DEAL)).toHaveLength(1);
  deals[0].close();
  await expect.poll(() => deals.length).toBe(2);
  await unlock();
  await expectAllDone(world, run, 2);
  expect(world.model.requests.map(numberOf).sort()).toEqual([1, 2]);
});

poolTest("a batch that is resumed while it waits for a machine goes on", async () => {
  let isGone = false;
  const world = await createBatchWorld(servers, 2, () => (isGone ? "ok" : { fault: "silent" }));
  const [north] = await world.machines(["north"]);
  const run = await send(world);
  await expect.poll(() => world.model.requests.length).toBe(1);
  await north.destroy();
  isGone = true;
  await expect.poll(async () => (await world.status(run)).status).toBe("queued");
  expect((await world.brood("resume", run, "--detach")).status).toBe(0);
  await world.machines(["south"]);
  await expectAllDone(world, run, 2);
});

poolTest("a batch goes on whose start is made by a machine that has lost Temporal", async () => {
  const world = await createBatchWorld(servers, 2, () => "ok");
  const { database, temporal, pool } = await startProxies(servers, world.pool);
  const run = await send(world);
  await Promise.all([database.holdBack(/SET terms/), world.machines(["north"], { pool })]);
  const claimed = () => world.sql("SELECT claimed FROM brood.runs");
  const first = await claimed();
  temporal.cut("reset");
  await world.machines(["south"]);
  await expect.poll(claimed).not.toEqual(first);
  database.heal();
  await expectAllDone(world, run, 2);
});

poolTest("a statement that comes late neither stops a later start nor undoes a pause", async () => {
  const world = await createBatchWorld(servers, 1, () => ({ fault: "silent" }));
  const database = await Database.open(world.pool.database);
  onTestFinished(() => database.close());
  const epochs = () => world.sql("SELECT key, epoch FROM brood.runs ORDER BY key");
  const orders = () => world.sql("SELECT stop, is_paused FROM brood.batches");
  await world.machines(["north"]);
  const run = await send(world);
  await expect.poll(() => world.model.requests.length).toBe(1);
  const earlier = await epochs();
  expect((await world.brood("suspend", run)).status).toBe(0);
  expect((await world.brood("resume", run, "--detach")).status).toBe(0);
  await expect.poll(() => world.model.requests.length).toBe(2);
  expect((await world.brood("pause", run)).status).toBe(0);

  const [current] = await epochs();
  const stop = { cause: "timeout", message: "Too late" };
  expect(earlier).toHaveLength(2);
  for (const epoch of earlier) await stopBatch(database, epoch, stop);
  await setTerms(database, current, { terms: {}, sent: {}, isPaused: false, leftMs: null, warned: [] });
  expect(await orders()).toEqual([{ stop: null, is_paused: true }]);
  await stopBatch(database, current, stop);
  expect(await orders()).toEqual([{ stop: JSON.stringify(stop), is_paused: true }]);
});

poolTest("an abort ends an agent that a slice made just after it, and then died", async () => {
  const world = await createBatchWorld(servers, 1, () => ({ fault: "silent" }), { lease: "20s" });
  const direct = await Database.open(world.pool.database);
  onTestFinished(() => direct.close());
  const { database, pool } = await startProxies(servers, world.pool);
  const held = [];
  database.watch((text, link) => {
    if (text.includes(held.length > 0 ? '"run.aborting"' : '"agent.created"'))
      held.push(Object.assign(link, { isMute: true }));
  });
  const [north] = await world.machines(["north"], { pool });
  const run = await send(world);
  await expect.poll(() => held.length).toBe(1);
  await giveOrder(direct, run, { stop: ABORT, event: { type: "run.aborting" } });
  held[0].close();
  await expect.poll(() => held.length).toBeGreaterThan(1);
  await north.destroy();
  await world.machines(["south"]);
  await world.brood("wait", run);
  const events = await world.journal(run);
  expect(only(events, "agent.created")[0].seq).toBeGreaterThan(only(events, "run.aborting")[0].seq);
  expect(only(events, "agent.ended")).toMatchObject([{ status: "aborted" }]);
  expectWhole(events);
});
