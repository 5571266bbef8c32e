import { expect } from "vitest";
import { bash } from "../support/calls.ts";
import { expectWhole, only, parseLines } from "../support/journal.ts";
import { httpError } from "../support/model.ts";
import { poolTest, useServers } from "../support/pool.ts";
import { createBatchWorld, numberOf } from "./batch-support.ts";

const servers = useServers();

poolTest("a slice outlives its machine and that machine's disk, and no finished call is repeated", async () => {
  const killed = Promise.withResolvers();
  const world = await createBatchWorld(servers, 3, async ({ turn }) => {
    if (turn === 0) return bash('echo "$MACHINE" >> "task-$BROOD_TASK"');
    await killed.promise;
    return turn === 1 ? bash('echo again >> "task-$BROOD_TASK"') : "done";
  });
  const [north] = await world.machines(["north", "south"]);
  const run = await world.send("batch", "tasks.txt", "--concurrency", "1");
  await expect.poll(() => world.model.requests.filter(({ turn }) => turn === 1).length).toBe(2);
  expect(await world.status(run)).toMatchObject({ status: "running" });
  await north.destroy();
  killed.resolve();

  const waited = await world.brood("wait", run);
  expect(
    parseLines(waited.stdout).map(({ result }) => result),
    waited.stderr,
  ).toEqual(["done", "done", "done"]);
  const events = await world.journal(run);
  expectWhole(events);
  expect(only(events, "slice.ended", { cause: "crash" })).toHaveLength(1);
  expect((await world.brood("merge", run)).status).toBe(0);
  const files = [1, 2, 3].map((number) => world.read(`task-${number}`));
  expect(files.sort()).toEqual(["north\nagain\n", "south\nagain\n", "south\nagain\n"]);
});

poolTest("a task that kills every supervisor suspends its batch, and can be aborted", async () => {
  const world = await createBatchWorld(servers, 2, async (request) => {
    if (numberOf(request) === 2) return "ok";
    const [{ body }] = await world.sql(
      "SELECT body FROM brood.events WHERE batch IS NOT NULL AND body LIKE '%\"run.started\"%' ORDER BY place DESC",
    );
    process.kill(JSON.parse(body).pid, "SIGKILL");
    return { fault: "silent" };
  });
  await world.machines(["north"]);
  const run = await world.send("batch", "tasks.txt", "--read-only", "--concurrency", "1");
  expect((await world.brood("wait", run)).stderr).toMatch(/died 5 times/);
  expect(world.model.requests).toHaveLength(5);

  expect((await world.brood("abort", run, "1")).status).toBe(0);
  const resumed = await world.brood("resume", run);
  expect(
    parseLines(resumed.stdout).map(({ status }) => status),
    resumed.stderr,
  ).toEqual(["aborted", "succeeded"]);
  expectWhole(await world.journal(run));
});

poolTest("a batch that is kept alive waits out an outage as a whole, and goes on when its machine stops", async () => {
  let step = () => httpError(503, "Down");
  const settings = { retry: { baseDelay: "10ms", maxDelay: "50ms" } };
  const world = await createBatchWorld(servers, 2, () => step(), { settings });
  const [north] = await world.machines(["north"]);
  const run = await world.send("batch", "tasks.txt", "--read-only", "--concurrency", "1", "--keep-alive");
  await expect.poll(async () => only(await world.journal(run), "run.ended")[0]).toMatchObject({ cause: "server" });
  await new Promise((resolve) => {
    step = () => resolve() ?? { fault: "silent" };
  });
  step = () => "ok";
  north.program.kill("SIGTERM");
  await world.machines(["south"]);
  expect((await north.program.exited).status).toBe(0);
  expect((await world.brood("wait", run)).status).toBe(0);
  const events = await world.journal(run);
  expectWhole(events);
  expect(only(events, "slice.ended", { cause: "handover" })).toHaveLength(1);
});
