import { expect } from "vitest";
import { signal } from "../../system/processes.ts";
import { only } from "../support/journal.ts";
import { useServers } from "../support/pool.ts";
import { createTrial, endsOf, supervisorsOn, trialTest } from "../support/pool-trial.ts";

const servers = useServers();

/** `arm` gives the moment at which the first machine is to die, or a hold that is opened once it has. */
async function loseMachine(arm) {
  const trial = await createTrial(servers);
  const north = await trial.machine("north", { isProxied: true });
  const point = arm(trial, north);
  const run = await trial.send("run", "Work");
  await (point.reached?.() ?? point);
  await north.destroy();
  point.open?.();
  await trial.machine("south");
  const events = await trial.expectDone(run, { mayRepeat: true });
  return { trial, events };
}

trialTest("a machine is killed with its disk at a model request", async () => {
  const { trial, events } = await loseMachine((trial) => trial.holdRequest());
  expect(endsOf(events)).toEqual(["crash", "succeeded"]);
  expect(trial.calls()).toEqual(["one north", "two north", "three south", "four south"]);
});

trialTest("a machine is killed with its disk in a command, whose half-made change goes with it", async () => {
  const { trial } = await loseMachine((trial) => trial.holdCommand());
  expect(trial.calls()).toEqual(["one north", "two north", "three north", "three south", "four south"]);
  expect(trial.read("../half")).toBe("south\n");
});

trialTest(
  "a machine is killed with its disk in a merge, with the files changed and only the intent stored",
  async () => {
    const { trial, events } = await loseMachine((_, north) =>
      north.database.holdBack(/"seq":\d+,[^{}]*"type":"changes\.merged"/),
    );
    const [, moved] = only(events, "run.started");
    expect(only(events, "changes.applying")[0].seq).toBeLessThan(moved.seq);
    expect(only(events, "changes.merged").map(({ seq }) => seq > moved.seq)).toEqual([true]);
    expect(trial.calls()).toEqual(["one north", "two north", "three north", "four south"]);
  },
);

trialTest("a machine is killed with its disk after a merge, and before the end of its call", async () => {
  const { trial } = await loseMachine((_, north) =>
    north.database.holdBack(/"type":"tool\.ended"[^\n]*"tool":"agents"/),
  );
  expect(trial.calls()).toEqual(["one north", "two north", "three north", "four south"]);
});

trialTest("a machine is killed with its disk between a checkpoint and its event", async () => {
  const { trial, events } = await loseMachine(async (trial, north) => {
    await north.database.holdBack(/"type":"tool\.ended"/);
    expect(await trial.sql("SELECT FROM brood.run_files")).not.toEqual([]);
  });
  expect(only(events, "tool.ended")[0].status).toBe("interrupted");
  expect(trial.calls().slice(0, 2)).toEqual(["one north", "one south"]);
});

trialTest(
  "a machine is killed after the run's end and before its export, and another sends the spans and the notice",
  async () => {
    const trial = await createTrial(servers);
    const north = await trial.machine("north", { isProxied: true });
    const ending = Promise.withResolvers();
    north.database.watch((text) => /"type":"run\.ended"/.test(text) && ending.resolve(north.signalAll("SIGSTOP")));
    const run = await trial.send("run", "Work");
    await ending.promise;
    await north.destroy();
    await trial.untilEvent(run, "run.ended");
    expect([trial.notices, trial.collector.named("invoke_workflow")]).toEqual([[], []]);
    await trial.machine("south");
    expect(endsOf(await trial.expectDone(run, { mayRepeat: true }))).toEqual(["succeeded"]);
  },
);

trialTest("only the supervisor is killed: its machine ends its command, and takes the run again", async () => {
  const trial = await createTrial(servers);
  const [north, held] = [await trial.machine("north"), trial.holdCommand()];
  const run = await trial.send("run", "Work");
  await held.reached();
  const [first] = north.processes().filter(({ command }) => command.includes("/gate"));
  signal(supervisorsOn(north)[0].pid, "SIGKILL");
  await trial.untilEvent(run, "run.started", {}, 2);
  expect(north.processes().map(({ pid }) => pid)).not.toContain(first.pid);
  held.open();
  expect(endsOf(await trial.expectDone(run, { mayRepeat: true }))).toEqual(["crash", "succeeded"]);
  expect(north.program.output.stderr).toContain(`The supervisor of run ${run} was killed by SIGKILL`);
});

trialTest("only `pool work` is killed: its supervisor hands over, and leaves nothing", async () => {
  const trial = await createTrial(servers);
  const [north, held] = [await trial.machine("north"), trial.holdCommand()];
  const run = await trial.send("run", "Work");
  await held.reached();
  north.program.kill("SIGKILL");
  await expect.poll(north.processes).toEqual([]);
  held.open();
  await trial.machine("south");
  expect(endsOf(await trial.expectDone(run))).toEqual(["handover", "succeeded"]);
});
