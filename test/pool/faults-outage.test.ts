import { expect } from "vitest";
import { only } from "../support/journal.ts";
import { httpError } from "../support/model.ts";
import { useServers } from "../support/pool.ts";
import { createTrial, endsOf, LEASE_MS, trialTest } from "../support/pool-trial.ts";

const servers = useServers();

async function startOutage(...flags) {
  const script = {
    Ask: () => httpError(429, "Slow down", { headers: { "retry-after": "3600" } }),
  };
  const trial = await createTrial(servers, { script });
  await trial.machine("north");
  const run = await trial.send("run", "Ask", ...flags);
  await trial.untilEvent(run, "run.ended");
  return { trial, run };
}

trialTest("a model's outage suspends a run", async () => {
  const { trial, run } = await startOutage();
  expect(await trial.expectOver(run, { notices: ["suspended"] })).toContainEqual(
    expect.objectContaining({ type: "run.ended", status: "suspended" }),
  );
  expect(await trial.status(run)).toMatchObject({ status: "suspended" });
});

trialTest("--keep-alive waits out an outage in the workflow, with no process, and tells of it once", async () => {
  let failures = 0;
  const script = {
    Ask: () => (failures++ < 2 ? httpError(429, "Slow down", { headers: { "retry-after": "3" } }) : "back"),
  };
  const settings = { retry: { attempts: 1, maxDelay: "1s" } };
  const trial = await createTrial(servers, { script, settings });
  await trial.machine("north", { settings });
  const run = await trial.send("run", "Ask", "--keep-alive");
  expect((await trial.ok("wait", run)).stdout).toBe("back\n");
  const events = await trial.expectOver(run, { notices: ["suspended", "succeeded"] });
  const [[end], [, start]] = [only(events, "run.ended"), only(events, "run.started")];
  expect(Date.parse(start.time) - Date.parse(end.time)).toBeGreaterThan(2000);
});

trialTest("a person's suspend in that wait stands, and is told", async () => {
  const { trial, run } = await startOutage("--keep-alive");
  await trial.untilIdle();
  expect((await trial.rowOf(run)).due - Date.now()).toBeGreaterThan(3000_000);
  await trial.ok("suspend", run);
  await trial.expectOver(run, { notices: ["suspended", "suspended"] });
  expect(trial.notices[1].text).toContain("A person suspended the run");
});

trialTest("a wait that would pass --timeout is given up, with the reason", async () => {
  const { trial, run } = await startOutage("--keep-alive", "--timeout", "10m");
  expect((await trial.brood("wait", run)).stderr).toContain("would reach its time limit");
  await trial.expectOver(run, { notices: ["suspended"] });
});

trialTest("--timeout counts across takeovers", async () => {
  const trial = await createTrial(servers);
  const [north, held] = [await trial.machine("north"), trial.holdRequest()];
  const limitMs = 3 * LEASE_MS;
  const run = await trial.send("run", "Work", "--timeout", `${limitMs}ms`);
  await held.reached();
  await north.destroy();
  await trial.machine("south");
  await trial.brood("wait", run);
  const events = await trial.expectOver(run, { notices: ["suspended"], mayRepeat: true });
  expect(endsOf(events)).toEqual(["crash", "timeout"]);
  expect(Date.parse(events.at(-1).time) - Date.parse(only(events, "run.started")[1].time)).toBeLessThan(limitMs);
});
