import { expect } from "vitest";
import { signal } from "../../system/processes.ts";
import { useServers } from "../support/pool.ts";
import { createTrial, endsOf, supervisorsOn, trialTest } from "../support/pool-trial.ts";

const servers = useServers();

const untilLeaseIsOver = (trial, run) =>
  expect.poll(() => trial.sql("SELECT FROM brood.runs WHERE key = $1 AND held_until < now()", [run])).toHaveLength(1);

trialTest(
  "a machine that thaws beside the one that has its run writes nothing, starts no call, and fences nobody",
  async () => {
    const trial = await createTrial(servers);
    const [north, request, command] = [await trial.machine("north"), trial.holdRequest(), trial.holdCommand()];
    const run = await trial.send("run", "Work");
    await request.reached();
    north.signalAll("SIGSTOP");
    request.open();
    await trial.machine("south");
    await command.reached("south");
    north.signalAll("SIGCONT");
    await expect.poll(north.processes).toHaveLength(1);
    command.open();
    expect(endsOf(await trial.expectDone(run, { mayRepeat: true }))).toEqual(["crash", "succeeded"]);
    expect(trial.calls()).toEqual(["one north", "two north", "three south", "four south"]);
  },
);

trialTest(
  "a supervisor that thaws with a call's start just stored does not run it, though nobody has taken the run",
  async () => {
    const trial = await createTrial(servers);
    const north = await trial.machine("north", { isProxied: true });
    const frozen = Promise.withResolvers();
    north.database.watch((text) => {
      if (!/"type":"tool\.started"[^\n]*echo three/.test(text)) return;
      north.database.watch(() => {});
      frozen.resolve(north.signalAll("SIGSTOP").filter(({ pid }) => pid !== north.program.pid));
    });
    const run = await trial.send("run", "Work");
    const others = await frozen.promise;
    await untilLeaseIsOver(trial, run);
    const { seq } = await trial.rowOf(run);
    for (const { pid } of others) signal(pid, "SIGCONT");
    await expect.poll(north.processes).toHaveLength(1);
    expect([trial.calls(), (await trial.rowOf(run)).seq]).toEqual([["one north", "two north"], seq]);
    north.signalAll("SIGCONT");
    await trial.expectDone(run, { mayRepeat: true });
  },
);

trialTest(
  "a machine that is frozen while idle swallows a run only for a while, and does not take it back",
  async () => {
    const trial = await createTrial(servers);
    const [north, command] = [await trial.machine("north"), trial.holdCommand()];
    // Its polls are open once it has had a run.
    await trial.ok("wait", await trial.send("run", "Greet"));
    await trial.untilIdle();
    north.signalAll("SIGSTOP");
    const run = await trial.send("run", "Work");
    await trial.machine("south");
    await command.reached("south");
    north.signalAll("SIGCONT");
    await trial.ok("wait", await trial.send("run", "Greet"));
    command.open();
    expect(endsOf(await trial.expectDone(run))).toEqual(["succeeded"]);
    expect(await trial.rowOf(run)).toMatchObject({ epoch: 2 });
  },
);

trialTest("only the supervisor is frozen: its machine ends it with its command, and the run goes on", async () => {
  const trial = await createTrial(servers);
  const [north, held] = [await trial.machine("north"), trial.holdCommand()];
  const run = await trial.send("run", "Work");
  await held.reached();
  signal(supervisorsOn(north)[0].pid, "SIGSTOP");
  await trial.untilEvent(run, "run.started", {}, 2);
  held.open();
  expect(endsOf(await trial.expectDone(run, { mayRepeat: true }))).toEqual(["crash", "succeeded"]);
});

trialTest("with every machine away for an hour, a run waits, says for what, and goes on", async () => {
  const trial = await createTrial(servers);
  const [north, held] = [await trial.machine("north"), trial.holdRequest()];
  const run = await trial.send("run", "Work");
  await held.reached();
  await north.destroy();
  held.open();
  // The hour is made by moving the database's times back. Temporal's clock stays, so its limits are looked at instead.
  const back = (column) => `${column} = ${column} - interval '1 hour'`;
  await trial.sql(
    `UPDATE brood.runs SET ${["due", "held_until"].map(back)}; UPDATE brood.machines SET ${back("alive_until")}`,
  );
  expect(await trial.status(run)).toMatchObject({ status: "queued" });
  expect((await trial.brood("status", run)).stdout).toContain("waits for a machine, and none is up");
  const history = ["workflow", "show", "-w", `brood-${run}`, "--address", trial.pool.temporal, "-o", "json"];
  const { events } = JSON.parse((await trial.spawn(["temporal", ...history]).exited).stdout);
  const { workflowExecutionTimeout, workflowRunTimeout } = events[0].workflowExecutionStartedEventAttributes;
  const { scheduleToCloseTimeout, scheduleToStartTimeout, retryPolicy } = events
    .map((event) => event.activityTaskScheduledEventAttributes)
    .find(Boolean);
  const limits = [workflowExecutionTimeout, workflowRunTimeout, scheduleToCloseTimeout, scheduleToStartTimeout];
  expect([...limits, retryPolicy.maximumAttempts].filter((limit) => Number.parseInt(limit ?? 0, 10))).toEqual([]);
  await trial.machine("south");
  await trial.expectDone(run, { mayRepeat: true });
});
