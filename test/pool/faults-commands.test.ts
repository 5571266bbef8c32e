import { expect } from "vitest";
import { requestsOf, userTexts } from "../support/calls.ts";
import { only } from "../support/journal.ts";
import { useServers } from "../support/pool.ts";
import { createTrial, endsOf, startHeld, trialTest } from "../support/pool-trial.ts";

const servers = useServers();
const ASKS = { settings: { permissions: { ask: ["bash(touch *)"] } } };

const steersSeenBy = (trial, task) =>
  userTexts(requestsOf(trial, task).at(-1))
    .join("\n")
    .match(/Steer \w+/g);

trialTest(
  "a steer takes effect once on a live, a stopped and a just orphaned run, whatever answer is lost",
  async () => {
    const { trial, north, held, run } = await startHeld(servers);
    const lost = north.database.loseAnswerTo(/SET is_taken = true/);
    await trial.ok("steer", run, "1.1", "Steer live");
    await lost;
    const lostAgain = north.database.loseAnswerTo(/SET answer/);
    await trial.ok("steer", run, "1.1", "Steer again");
    await lostAgain;
    await trial.ok("suspend", run);
    await trial.ok("steer", run, "1.1", "Steer stopped");
    await trial.ok("resume", run, "--detach");
    await trial.untilEvent(run, "run.started", {}, 2);
    await north.destroy();
    await Promise.all([trial.ok("steer", run, "1.1", "Steer orphaned"), trial.machine("south")]);
    held.open();
    await trial.expectDone(run, { notices: ["suspended", "succeeded"], mayRepeat: true });
    expect(steersSeenBy(trial, "Child")).toEqual(["Steer live", "Steer again", "Steer stopped", "Steer orphaned"]);
  },
);

trialTest(
  "a steer whose supervisor dies before it answers says that it cannot tell, and is not sent twice",
  async () => {
    const { trial, north, held, run } = await startHeld(servers);
    const steer = trial.start("steer", run, "1.1", "Steer unsure");
    await north.database.holdBack(/SET answer/);
    await north.destroy();
    expect(await steer.exited).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("shows whether it took the command"),
    });
    held.open();
    await trial.machine("south");
    await trial.expectDone(run, { mayRepeat: true });
    expect(steersSeenBy(trial, "Child")).toEqual(["Steer unsure"]);
  },
);

trialTest("a question is told once across a takeover, and is answered while the run has no machine", async () => {
  const trial = await createTrial(servers, ASKS);
  const north = await trial.machine("north");
  const run = await trial.send("run", "Touch");
  const { request } = await trial.untilEvent(run, "request.opened");
  const noted = "SELECT FROM brood.side_files WHERE path = 'notices' AND position('\"to\":' IN content) > 0";
  await expect.poll(() => trial.sql(noted)).toHaveLength(1);
  expect((await trial.ok("status", run)).stdout).not.toMatch(/notice/i);
  await north.destroy();
  await trial.ok("answer", run, request, "allow");
  await trial.machine("south");
  const events = await trial.expectOver(run, { notices: ["asks", "succeeded"], mayRepeat: true });
  expect([only(events, "request.closed").length, only(events, "tool.ended", { status: "ok" }).length]).toEqual([1, 1]);
});

trialTest("a queued run refuses a steer, and a suspend or an abort keeps every machine from starting it", async () => {
  const trial = await createTrial(servers);
  const [suspended, aborted] = [await trial.send("run", "Work"), await trial.send("run", "Greet")];
  expect(await trial.brood("steer", suspended, "1", "Early")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("has not begun"),
  });
  await trial.ok("suspend", suspended);
  await trial.ok("abort", aborted);
  await trial.machine("north");
  await trial.expectOver(suspended, { notices: ["suspended"] });
  await trial.expectOver(aborted, { notices: ["aborted"] });
  expect(trial.model.requests).toEqual([]);
  await trial.ok("resume", suspended, "--detach");
  await trial.expectDone(suspended, { notices: ["suspended", "succeeded"] });
});

trialTest("an abort of a stopped run has its spans sent from here, and is told once by a machine", async () => {
  const { trial, run } = await startHeld(servers);
  await trial.ok("suspend", run);
  await trial.ok("abort", run);
  expect(endsOf(await trial.expectOver(run, { notices: ["suspended", "aborted"] }))).toEqual(["user", "user"]);
});

trialTest("an abort from a machine that has no collector loses no span", async () => {
  const { trial, north, run } = await startHeld(servers);
  await north.destroy();
  const env = Object.fromEntries(
    Object.keys(trial.env).flatMap((name) => (name.startsWith("OTEL_") ? [[name, undefined]] : [])),
  );
  await trial.ok("abort", run, { env });
  expect(await trial.status(run)).toMatchObject({ status: "aborted" });
  await trial.machine("south");
  await trial.expectOver(run, { notices: ["aborted"], mayRepeat: true });
});
