import { expect } from "vitest";
import { useServers } from "../support/pool.ts";
import { createTrial, endsOf, LEASE_MS, trialTest } from "../support/pool-trial.ts";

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
