import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { bash } from "../support/calls.ts";
import { useServers } from "../support/pool.ts";
import { createTrial, endsOf, supervisorsOn, trialTest } from "../support/pool-trial.ts";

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
  const trial = await createTrial(servers, { settings: { permissions: { ask: ["bash(touch *)"] } } });
  const north = await trial.machine("north");
  const run = await trial.send("run", "Touch");
  const { request } = await trial.untilEvent(run, "request.opened");
  for (let starts = 1; starts <= 6; starts++) {
    process.kill((await trial.untilEvent(run, "run.started", {}, starts)).pid, "SIGTERM");
    await trial.untilEvent(run, "run.started", {}, starts + 1);
  }
  await trial.ok("answer", run, request, "allow");
  const events = await trial.expectOver(run, { notices: ["asks", "succeeded"] });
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
  await sleep(1000); // Nothing shows that the supervisor has heard of it.
  held.open();
  expect((await north.program.exited).status).toBe(0);
  expect(north.processes()).toEqual([]);
  expect(endsOf(await trial.expectDone(run))).toEqual(["handover", "succeeded"]);
  expect(trial.calls()).toEqual(["one north", "two north", "three north", "four south"]);
});
