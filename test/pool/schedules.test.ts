import { renameSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { withTemporal } from "../../orchestrator/pool/temporal.ts";
import { expectWhole } from "../support/journal.ts";
import { call } from "../support/model.ts";
import { createPoolWorld, poolTest, useServers } from "../support/pool.ts";

const servers = useServers();
const SOON = { timeout: 60_000, interval: 200 };
/** So that no time comes by itself. */
const FAR = `0 0 1 ${((new Date().getMonth() + 6) % 12) + 1} *`;

async function createWorld(script = {}, options = {}) {
  const world = await createPoolWorld(servers, script, options);
  const origin = join(world.folder, "origin.git");
  world.git("clone", "--quiet", "--bare", ".", origin);
  world.git("remote", "add", "origin", origin);
  const temporal = (work) => withTemporal({ settings: world.pool, env: {} }, ({ call }) => call(work));
  const ls = async () => JSON.parse((await world.brood("schedule", "ls", "--json")).stdout);
  return Object.assign(world, {
    ls,
    async add(...flags) {
      const added = await world.brood("schedule", "add", "nightly", "Count", "--cron", FAR, ...flags);
      expect(added.status, added.stderr).toBe(0);
      const [{ id }] = await world.sql("SELECT id FROM brood.schedules");
      const describe = () => temporal((client) => client.schedule.getHandle(id).describe());
      const change = (how) => temporal((client) => client.schedule.getHandle(id).update(how));
      return {
        ...added,
        describe,
        change,
        trigger: () => temporal((client) => client.schedule.getHandle(id).trigger("SKIP")),
      };
    },
    listed: (fields) => expect.poll(async () => (await ls())[0], SOON).toMatchObject(fields),
  });
}

poolTest("a time gets a run from a fresh clone, unless the last is live, and merge takes its work", async () => {
  const gate = Promise.withResolvers();
  const world = await createWorld({
    Count: [call("bash", { command: "echo $MACHINE >> a.txt" }), () => gate.promise],
  });
  const { trigger } = await world.add();
  world.write("a.txt", "pushed\n");
  world.git("commit", "--quiet", "--all", "--message=Later");
  world.git("push", "--quiet", "origin", "main");
  await trigger();
  await world.listed({ waiting: expect.stringContaining("no machine is up") });
  expect((await world.brood("pool", "status")).stdout).toContain("the schedule nightly");

  await world.machine("north");
  await world.listed({ isLastLive: true, waiting: null });
  await trigger();
  await world.listed({ skipped: 1 });
  expect((await world.brood("schedule", "ls")).stdout).toMatch(/skipped +1 time, because the last run was still live/);
  const [{ lastRun }] = await world.ls();
  expect((await world.brood("schedule", "remove", "nightly")).stdout).toContain(`${lastRun} goes on`);
  gate.resolve("done");

  expect((await world.brood("wait", "nightly")).stdout).toBe("done\n");
  expectWhole(await world.journal(lastRun));
  expect(JSON.parse((await world.brood("ls", "--here", "--json")).stdout)).toMatchObject([
    { run: lastRun, name: "nightly", project: world.cwd },
  ]);
  expect((await world.brood("merge", lastRun, { cwd: world.env.TMPDIR })).stderr).toContain(`sent from ${world.cwd},`);
  expect((await world.brood("merge", "nightly")).status).toBe(0);
  expect(world.read("a.txt")).toBe("pushed\nnorth\n");
  expect(await world.ls()).toEqual([]);
});

poolTest(
  "a clone of --repo that keeps failing is shown, the next time works, and a resumed run counts as live",
  async () => {
    const world = await createWorld({ Count: ["done", () => new Promise(() => {})] }, { lease: "2s" });
    world.git("tag", "v1");
    // The origin lacks the tag, so only a clone of this can give a run.
    const repo = join(world.folder, "other.git");
    world.git("clone", "--quiet", "--bare", ".", repo);
    const { trigger, describe } = await world.add("--repo", repo, "--ref", "v1");
    const again = () =>
      expect
        .poll(async () => (await describe()).info.runningActions, SOON)
        .toEqual([])
        .then(trigger);
    renameSync(repo, `${repo}.away`);
    await world.machine("north");
    await trigger();
    await world.listed({ repo, failed: 1, lastRun: null, failure: { isFinal: true } });
    expect((await world.brood("schedule", "ls")).stdout).toMatch(/error +The last try failed.*git clone failed/);

    renameSync(`${repo}.away`, repo);
    await again();
    await world.listed({ failed: 1, failure: null, lastRun: expect.any(String) });
    expect((await world.brood("wait", "nightly")).stdout).toBe("done\n");
    await world.send("resume", "nightly", "--message", "More");
    await again();
    await world.listed({ skipped: 1, waiting: null });
    expect(await world.sql("SELECT key FROM brood.runs")).toHaveLength(1);
  },
);

poolTest("a Temporal Schedule whose sender died before its commit starts no run, and goes away", async () => {
  const world = await createWorld();
  const { trigger, describe } = await world.add();
  await world.sql("DELETE FROM brood.schedules");
  await world.machine("north");
  await trigger();
  await expect
    .poll(
      () =>
        describe().then(
          () => "there",
          (error) => error.cause?.name,
        ),
      SOON,
    )
    .toBe("ScheduleNotFoundError");
  expect(await world.sql("SELECT key FROM brood.runs")).toEqual([]);
});

poolTest("add gives cron's times, and warns of what the runs will lack", async () => {
  const world = await createWorld();
  world.git("commit", "--quiet", "--allow-empty", "--message=Unpushed");
  const { stdout, stderr, describe } = await world.add("--cron", "30 9 13 * 5-7", "--tz", "europe/paris");
  const times = stdout.match(/\w{3} \d{4}-\d\d-\d\d 09:30/g);
  expect(times).toHaveLength(3);
  for (const time of times) expect(time).toMatch(/^(Fri|Sat|Sun)|-13 /);
  expect(stderr).toMatch(/main has commits that are not on.*The clocks change in Europe\/Paris/s);
  const { info, policies } = await describe();
  expect(info.nextActionTimes[2] - Date.now()).toBeLessThan(8 * 86_400_000);
  expect(policies).toMatchObject({ overlap: "SKIP", catchupWindow: 3600_000 });

  world.git("switch", "--quiet", "--create", "topic");
  const add = (name) => world.brood("schedule", "add", name, "Count", "--cron", FAR);
  expect(await add("nightly")).toMatchObject({ status: 2, stderr: expect.stringContaining("already") });
  expect((await add("other")).stderr).toContain("topic is not on");
});

poolTest("what is wrong with a schedule is named, and nothing is stored", async () => {
  const world = await createWorld();
  const cases = [
    [["--cron", "61 * * * *"], "is refused"],
    [["--cron", "0 0 30 2 *"], "is never due"],
    [["--tz", "Mars/Olympus"], "is not a time zone"],
    [["--ref=--quiet"], "is not the name of a branch"],
    [["--name", "x"], "leave out --name"],
    [["--max-failures", "2"], "--max-failures"],
  ];
  for (const [flags, said] of cases) {
    const refused = await world.brood("schedule", "add", "nightly", "Count", "--cron", FAR, ...flags);
    expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining(said) });
  }
  expect(await world.ls()).toEqual([]);
  expect(await world.brood("schedule", "remove", "nightly")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("no schedule"),
  });
});

poolTest("a time for which Temporal was away too long is said to be missed", async () => {
  const world = await createWorld();
  const { change } = await world.add();
  // The shortest window that Temporal has.
  await change((schedule) => ({
    ...schedule,
    spec: { intervals: [{ every: "1s" }] },
    policies: { overlap: "SKIP", catchupWindow: "10s" },
  }));
  await world.listed({ waiting: expect.any(String) });
  await servers.temporal.stop();
  await sleep(12_000);
  await servers.temporal.start();
  await expect.poll(async () => (await world.brood("schedule", "ls")).stdout, SOON).toMatch(/missed +\d+ time/);
});

poolTest("what was trusted when it was added is trusted in a clone, and nothing else", async () => {
  const hook = (text) => JSON.stringify({ worktreeSetup: `echo ${text} >> "$LOG"` });
  const world = await createWorld(
    { Count: ["done"] },
    { files: { ".brood/config.yaml": hook("trusted"), "sub/a.txt": "" } },
  );
  expect((await world.brood("trust")).status).toBe(0);
  const { trigger, describe } = await world.add("-C", "sub");
  await world.machine("north", { env: { LOG: join(world.folder, "log") } });
  await trigger();
  await world.listed({ lastRun: expect.any(String) });
  expect((await world.brood("wait", "nightly")).stdout).toBe("done\n");
  expect((await world.journal("nightly"))[0].cwd).toMatch(/\/sub$/);

  world.write(".brood/config.yaml", hook("changed"));
  world.git("commit", "--quiet", "--all", "--message=Change");
  world.git("push", "--quiet", "origin", "main");
  await expect.poll(async () => (await describe()).info.runningActions, SOON).toEqual([]);
  await trigger();
  await expect.poll(async () => (await world.brood("pool", "status")).stdout, SOON).toMatch(/cannot take it:.*trust/s);
  expect(world.read("../log")).toBe("trusted\n");
});
