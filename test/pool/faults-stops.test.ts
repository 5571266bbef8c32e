import { expect } from "vitest";
import { useServers } from "../support/pool.ts";
import { createTrial, startHeld, trialTest } from "../support/pool-trial.ts";

const servers = useServers();

for (const [action, status] of [
  ["suspend", "suspended"],
  ["abort", "aborted"],
]) {
  trialTest(`a person's ${action} that is sent during a hand-over stands`, async () => {
    const trial = await createTrial(servers);
    const [north, held] = [await trial.machine("north"), trial.holdCommand()];
    const run = await trial.send("run", "Work");
    await held.reached();
    await trial.machine("south");
    north.program.kill("SIGTERM");
    await trial.ok(action, run);
    await trial.expectOver(run, { notices: [status] });
    expect(await trial.status(run)).toMatchObject({ status });
  });

  trialTest(`a person's ${action} stands when the machine dies on its way to the end`, async () => {
    const { trial, north, run } = await startHeld(servers);
    const asked = trial.model.requests.length;
    const command = trial.start(action, run);
    await north.database.holdBack(/"type":"run\.ended"/);
    await north.destroy();
    await trial.machine("south");
    expect((await command.exited).status, command.output.stderr).toBe(0);
    await trial.expectOver(run, { notices: [status], mayRepeat: true });
    expect([(await trial.status(run)).status, trial.model.requests.length]).toEqual([status, asked]);
  });
}

trialTest("a suspend that a dying supervisor took and never stored is made again", async () => {
  const { trial, north, run } = await startHeld(servers);
  const command = trial.start("suspend", run);
  await north.database.holdBack(/"type":"resume\.cancelled"/);
  await north.destroy();
  await trial.machine("south");
  expect((await command.exited).status, command.output.stderr).toBe(0);
  await trial.expectOver(run, { notices: ["suspended"], mayRepeat: true });
});
