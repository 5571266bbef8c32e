import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { useServers } from "../support/pool.ts";
import { createTrial, endsOf, LEASE_MS, supervisorsOn, trialTest } from "../support/pool-trial.ts";

const servers = useServers();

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
