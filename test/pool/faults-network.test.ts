import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { useServers } from "../support/pool.ts";
import { createTrial, endsOf, LEASE_MS, supervisorsOn, trialTest } from "../support/pool-trial.ts";

const servers = useServers();

const CUTS = [
  { from: ["database"], how: "reset", end: "crash" },
  { from: ["database"], how: "silent", end: "crash" },
  { from: ["temporal"], how: "reset", end: "handover" },
  { from: ["temporal"], how: "silent", end: "handover" },
  { from: ["database", "temporal"], how: "reset", end: "crash" },
  { from: ["database", "temporal"], how: "silent", end: "crash" },
];

for (const { from, how, end } of CUTS) {
  trialTest(
    `a machine that is cut off from ${from.join(" and ")} (${how}) stops its command, and works again later`,
    async () => {
      const trial = await createTrial(servers);
      const [north, held] = [await trial.machine("north", { isProxied: true }), trial.holdCommand()];
      const run = await trial.send("run", "Work");
      await held.reached();
      for (const server of from) north[server].cut(how);
      const south = await trial.machine("south");
      await held.reached("south");
      expect(held.isRunningOn(north)).toBe(false);
      for (const server of from) north[server].heal();
      south.program.kill("SIGTERM");
      held.open();
      expect((await south.program.exited).status).toBe(0);
      expect(endsOf(await trial.expectDone(run, { mayRepeat: true }))[0]).toBe(end);
      expect((await trial.ok("wait", await trial.send("run", "Greet"))).stdout).toBe("hello\n");
    },
  );
}

trialTest(
  "an append whose answer is lost is sent again, and so is a checkpoint, and nothing is stored twice",
  async () => {
    const trial = await createTrial(servers);
    const north = await trial.machine("north", { isProxied: true });
    const statements = [
      /"type":"run\.started"/,
      /INSERT INTO brood\.run_files/,
      /"type":"tool\.ended"/,
      /"type":"run\.ended"/,
    ];
    const lost = (async () => {
      for (const statement of statements) await north.database.loseAnswerTo(statement);
    })();
    const run = await trial.send("run", "Work");
    await lost;
    expect(endsOf(await trial.expectDone(run))).toEqual(["succeeded"]);
  },
);

for (const name of ["postgres", "temporal"]) {
  trialTest(`${name} restarts, at once and after more than a lease, and a reader lives through it`, async () => {
    const trial = await createTrial(servers);
    const [north, request, command] = [await trial.machine("north"), trial.holdRequest(), trial.holdCommand()];
    const run = await trial.send("run", "Work");
    const reader = trial.start("events", run, "--follow");
    const waiter = trial.start("wait", run);
    await Promise.all([request.reached(), reader.event("tool.ended")]);
    await servers[name].stop();
    request.open();
    await servers[name].start();
    await command.reached();

    await servers[name].stop();
    if (name === "postgres")
      await expect.poll(() => [supervisorsOn(north), command.isRunningOn(north)]).toEqual([[], false]);
    else await sleep(LEASE_MS + 1000); // Nothing shows that Temporal's time for a heartbeat is up.
    await servers[name].start();
    await trial.untilEvent(run, "run.ended");
    command.open();
    expect(await waiter.exited).toMatchObject({ status: 0, stdout: "done\n" });
    await reader.exited;
    const events = await trial.expectDone(run, { mayRepeat: true });
    expect(reader.events().map(({ seq }) => seq)).toEqual(events.map(({ seq }) => seq));
    // With only Temporal away, no supervisor is lost.
    if (name === "temporal") expect(endsOf(events)).not.toContain("crash");
  });
}

trialTest("a machine that can reach neither server still stops at SIGTERM", async () => {
  const trial = await createTrial(servers);
  const [north, held] = [await trial.machine("north", { isProxied: true }), trial.holdCommand()];
  await trial.send("run", "Work");
  await held.reached();
  for (const server of [north.database, north.temporal]) server.cut("silent");
  north.program.kill("SIGTERM");
  await expect.poll(north.processes, { timeout: 10 * LEASE_MS }).toEqual([]);
  expect((await north.program.exited).status).toBe(0);
});
