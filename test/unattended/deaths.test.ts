import { mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, hold } from "../support/calls.ts";
import { expectWhole, only } from "../support/journal.ts";
import { statusOf, supervisorOf, untilQuiet, watchdogsOf } from "../support/keep-alive.ts";
import { call, fault } from "../support/model.ts";
import { BROOD, createWorld, ROOT } from "../support/world.ts";

async function heldRun({ flags = [], ...options } = {}) {
  const world = await createWorld([hold(), "Done"], options);
  const started = await world.brood("run", "Go", "--keep-alive", ...flags);
  expect(started.status, started.stderr).toBe(0);
  await expect.poll(() => world.exists("held")).toBe(true);
  return { world, id: started.stdout.trim(), supervisor: await supervisorOf(world) };
}

test("a question and a pause outlast a death, and all who follow the run carry on", async () => {
  const world = await createWorld([bash("echo once >> log"), call("ask", { question: "Which?" }), "Done"]);
  await world.brood("run", "Go", "--keep-alive");
  const program = `import { open } from "${join(ROOT, "dist/library.js")}";
    const run = await open("last");
    console.log("open");
    console.log((await run.outcome).status);`;
  const library = world.spawn([BROOD[0], "--input-type=module", "-e", program]);
  const [wait, watch, events] = [world.start("wait"), world.start("watch"), world.start("events", "--follow")];
  await Promise.all([wait.printed(/Which/), watch.printed(/Which/), library.printed(/open/)]);
  await world.brood("pause", "last");
  process.kill((await events.event("run.started")).pid, "SIGKILL");

  await events.event("run.started", {}, 2);
  expect(await statusOf(world)).toMatchObject({ keptAlive: true, paused: true, requests: [{ request: "r1" }] });
  await world.brood("answer", "last", "r1", "That");
  await world.brood("unpause", "last");
  expect(await wait.exited).toMatchObject({ status: 0, stdout: "Done\n" });
  expect((await watch.exited).stdout).toMatch(/killed by SIGKILL.*succeeded/s);
  expect((await library.exited).stdout).toBe("open\nsucceeded\n");
  await events.exited;
  expectWhole(events.events());
  expect(world.read("log")).toBe("once\n");
  await untilQuiet(world);
});

test("five deaths with no progress are final, and the run says so", async () => {
  const world = await createWorld(() => fault("silent"));
  await world.brood("run", "Go", "--keep-alive");
  const events = world.start("events", "--follow");
  for (let nth = 1; nth <= 5; nth++) process.kill((await events.event("run.started", {}, nth)).pid, "SIGKILL");
  await events.exited;
  expectWhole(events.events());
  expect(only(events.events(), "run.started")).toHaveLength(5);
  await untilQuiet(world);
  const said = expect.stringContaining("died 5 times in a row");
  expect(await world.brood("wait")).toMatchObject({ status: 3, stderr: said });
  const all = await world.brood("resume", "--all");
  expect(all).toMatchObject({ status: 0, stdout: "", stderr: said });
  expect(all.stderr).not.toContain("no run to resume");
});

test.for([
  ["its settings are broken", (world) => world.configure({ limits: "many" }), /limits/],
  ["its folder is gone", (world) => rmSync(world.cwd, { recursive: true }), /folder .* does not exist/],
])("a resume that is refused because %s is recorded with its cause", async ([, spoil, cause]) => {
  const { world, id, supervisor } = await heldRun();
  spoil(world);
  process.kill(supervisor, "SIGKILL");
  const { status, stderr } = await world.brood("wait", id, { cwd: world.home });
  expect([status, stderr]).toEqual([3, expect.stringMatching(/\(setup\): The run could not be resumed/)]);
  expect(stderr).toMatch(cause);
  await untilQuiet(world);
});

test.for(["supervisor", "watchdog"])("SIGTERM to the %s is final", async (whom) => {
  const { world, supervisor } = await heldRun();
  process.kill(whom === "watchdog" ? watchdogsOf(world)[0] : supervisor, "SIGTERM");
  expect((await world.brood("wait")).status).toBe(143);
  await untilQuiet(world);
  expectWhole(await world.journal());
});

test("a death within a suspend's grace does not undo the suspend", async () => {
  const { world, supervisor } = await heldRun();
  const suspend = world.start("suspend", "--grace", "1h");
  await suspend.printed(/1h/);
  process.kill(supervisor, "SIGKILL");
  expect(await suspend.exited).toMatchObject({ status: 0, stderr: expect.stringContaining("suspended (user)") });
  await untilQuiet(world);
  expect(only(await world.journal(), "run.started")).toHaveLength(1);
});

test("a run whose watchdog is killed goes on, and no longer says that it is kept alive", async () => {
  const { world } = await heldRun();
  expect((await world.brood("ls", "--live")).stdout).toContain("running, kept alive");
  const watch = world.start("watch");
  process.kill(watchdogsOf(world)[0], "SIGKILL");
  await watch.printed(/no longer kept alive/);
  expect(await statusOf(world)).toMatchObject({ status: "running", keptAlive: false });
  expect((await world.brood("status")).stdout).toContain("The watchdog died, so the run is no longer kept alive");
  world.write("go", "");
  expect((await world.brood("wait")).stdout).toBe("Done\n");
});

test("a watchdog that fails says why as soon as it can, and leaves the run to resume --all", async () => {
  const { world, id, supervisor } = await heldRun();
  const runs = join(world.store, "runs");
  const folder = join(runs, readdirSync(runs)[0]);
  const [journal, aside] = [join(folder, "journal.db"), join(folder, "aside")];
  renameSync(journal, aside);
  mkdirSync(journal);
  process.kill(supervisor, "SIGKILL");
  await expect.poll(() => readdirSync(folder)).not.toContain("watchdog");
  rmSync(journal, { recursive: true });
  renameSync(aside, journal);
  await untilQuiet(world);
  expect((await world.brood("status")).stdout).toMatch(/The watchdog failed \(.+\), so the run is no longer kept/s);
  expect((await world.brood("resume", "--all")).stdout).toBe(`${id}\n`);
});

// In one test, since each takes ten seconds of waiting.
test("a frozen supervisor's run stays stopped, however it was told to stop", async () => {
  const command =
    (name) =>
    async ({ world }) => {
      const { status, stderr } = await world.brood(name, "last");
      expect(status, stderr).toBe(0);
    };
  const [aborted, bySignal] = [{ status: "aborted" }, { status: "suspended", cause: "signal" }];
  const ways = [
    [command("abort"), aborted],
    [command("suspend"), { status: "suspended", cause: "user" }, { timeouts: { heartbeat: "1s" } }],
    [({ world }) => process.kill(watchdogsOf(world)[0], "SIGTERM"), bySignal],
    ...(process.platform === "linux" ? [[({ supervisor }) => process.kill(supervisor, "SIGTERM"), bySignal]] : []),
  ];
  const stopFrozen = async ([stop, end, settings]) => {
    const run = await heldRun({ settings });
    process.kill(run.supervisor, "SIGSTOP");
    await statusOf(run.world); // A SIGTERM that came with the SIGSTOP would be received first.
    await stop(run);
    await run.world.brood("wait");
    await untilQuiet(run.world);
    expect(await statusOf(run.world)).toMatchObject({ ...end, keptAlive: false });
    expect(only(await run.world.journal(), "attempt.started")).toHaveLength(1);
    expect((await run.world.brood("resume", "--all")).stdout).toBe("");
  };
  await Promise.all(ways.map(stopFrozen));
});

test("a supervisor that is frozen is replaced, and the run gets no new time by that", async () => {
  const world = await createWorld([hold(), hold()], { settings: { timeouts: { heartbeat: "1s" } } });
  await world.brood("run", "Go", "--keep-alive", "--timeout", "8s");
  process.kill(await supervisorOf(world), "SIGSTOP");
  expect(await world.brood("wait")).toMatchObject({ status: 3, stderr: expect.stringContaining("time limit of 8s") });
  const events = await world.journal();
  expect(only(events, "warning")).toMatchObject([{ message: expect.stringContaining("was frozen for 10s") }]);
  expect(Date.parse(events.at(-1).time) - Date.parse(only(events, "run.started")[1].time)).toBeLessThan(7000);
  await untilQuiet(world);
});

test("a fork keeps the flag, and has a watchdog of its own", async () => {
  const { world, id } = await heldRun();
  const [{ seq }] = only(await world.journal(), "model.started");
  const fork = (await world.brood("fork", id, "--at", String(seq))).stdout.trim();
  expect([fork === id, await statusOf(world, fork)]).toMatchObject([false, { keptAlive: true }]);
  expect(watchdogsOf(world)).toHaveLength(2);
});
