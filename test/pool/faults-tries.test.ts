import { expect } from "vitest";
import { bash } from "../support/calls.ts";
import { only } from "../support/journal.ts";
import { httpError } from "../support/model.ts";
import { useServers } from "../support/pool.ts";
import { createTrial, endsOf, LEASE_MS, supervisorsOn, trialTest } from "../support/pool-trial.ts";

const servers = useServers();

trialTest(
  "a run whose command kills each supervisor stops after five tries, is told once, and can be resumed",
  async () => {
    let isDeadly = true;
    // A command's parent is its worker, whose parent is the supervisor.
    const kill = bash("kill -9 $(cut -d' ' -f4 /proc/$PPID/stat); sleep 600");
    const trial = await createTrial(servers, { script: { Kill: () => (isDeadly ? kill : "spared") } });
    const north = await trial.machine("north");
    const run = await trial.send("run", "Kill");
    const waited = await trial.brood("wait", run);
    expect(waited.stderr).toContain("The supervisor died 5 times in a row");
    expect(endsOf(await trial.expectOver(run, { notices: ["suspended"], mayRepeat: true }))).toEqual(
      Array(5).fill("crash"),
    );
    expect(trial.notices[0].text).toContain("died 5 times");
    expect(north.program.output.stderr.match(/was killed by SIGKILL/g)).toHaveLength(5);
    isDeadly = false;
    expect((await trial.ok("resume", run)).stdout).toBe("spared\n");
    await trial.expectOver(run, { notices: ["suspended", "succeeded"], mayRepeat: true });
  },
);

trialTest("a run whose supervisors die before they record a start stops after five tries too", async () => {
  const trial = await createTrial(servers);
  const north = await trial.machine("north", { isProxied: true });
  let deaths = 0;
  north.database.watch((text, link) => {
    if (!/"type":"run\.started"/.test(text) || /"offline":true/.test(text)) return;
    link.close();
    link.isMute = true;
    deaths += supervisorsOn(north).filter(({ pid }) => process.kill(pid, "SIGKILL")).length;
  });
  const run = await trial.send("run", "Work");
  expect((await trial.brood("wait", run)).stderr).toContain("The supervisor died 5 times in a row");
  await trial.expectOver(run, { notices: ["suspended"] });
  expect([deaths, trial.model.requests]).toEqual([5, []]);
});

trialTest("a database that turns supervisors away costs the run no try", async () => {
  const trial = await createTrial(servers);
  const north = await trial.machine("north", { isProxied: true });
  const refused = (async () => {
    for (let times = 0; times < 6; times++) await north.database.loseAnswerTo(/pg_tables/);
  })();
  const run = await trial.send("run", "Greet");
  await refused;
  expect((await trial.ok("wait", run)).stdout).toBe("hello\n");
});

trialTest("hand-overs do not count as tries, and are told to nobody", async () => {
  const trial = await createTrial(servers, { settings: { permissions: { ask: ["bash(echo one*)"] } } });
  const north = await trial.machine("north");
  const run = await trial.send("run", "Work");
  const { request } = await trial.untilEvent(run, "request.opened");
  for (let starts = 1; starts <= 6; starts++) {
    process.kill((await trial.untilEvent(run, "run.started", {}, starts)).pid, "SIGTERM");
    await trial.untilEvent(run, "run.started", {}, starts + 1);
  }
  await trial.ok("answer", run, request, "allow");
  const events = await trial.expectDone(run, { notices: ["asks", "succeeded"] });
  expect(endsOf(events)).toEqual([...Array(6).fill("handover"), "succeeded"]);
  expect(north.program.output.stderr).not.toContain("The supervisor");
});

trialTest("SIGTERM lets a short command finish, and `pool work` exits 0 with nothing left", async () => {
  const trial = await createTrial(servers);
  const [north, held] = [await trial.machine("north"), trial.holdCommand()];
  const run = await trial.send("run", "Work");
  await held.reached();
  await trial.machine("south");
  north.program.kill("SIGTERM");
  await north.program.printed(/hands its runs over/);
  // The hand-over has reached the supervisor by the time that another command is answered.
  await trial.sql("SELECT pg_sleep(1)");
  held.open();
  expect((await north.program.exited).status).toBe(0);
  expect(north.processes()).toEqual([]);
  expect(endsOf(await trial.expectDone(run))).toEqual(["handover", "succeeded"]);
  expect(trial.calls()).toEqual(["one north", "two north", "three north", "four south"]);
});

async function startOutage(...flags) {
  const model = { isDown: true };
  const script = {
    Ask: () => (model.isDown ? httpError(429, "Slow down", { headers: { "retry-after": "3600" } }) : "back"),
  };
  const trial = await createTrial(servers, { script });
  const north = await trial.machine("north");
  const run = await trial.send("run", "Ask", ...flags);
  await trial.untilEvent(run, "run.ended");
  return { trial, north, run, model };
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
  const settings = { retry: { maxDelay: "1s" } };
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
