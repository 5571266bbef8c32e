import { chmodSync, cpSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, test } from "vitest";
import { listRunFolders } from "../../orchestrator/store/folders.ts";
import { install } from "../library/install.ts";
import { bash, hold } from "../support/calls.ts";
import { expectWhole, only } from "../support/journal.ts";
import { asOrdinaryUser } from "../support/program.ts";
import { BROOD, createWorld } from "../support/world.ts";

const journalOf = (world) => join(listRunFolders(world.store)[0].folder, "journal.db");

test("a journal that cannot grow stops the run before any unrecorded tool, and what was recorded resumes", async () => {
  const STEPS = 30;
  const world = await createWorld(({ turn }) => (turn < STEPS ? bash(`echo ${turn} >> log`) : "done"));
  // To SQLite, a limit on the size of files is a full disk.
  const { status, stderr } = await world.spawn([
    "bash",
    "-c",
    'trap "" XFSZ; ulimit -f 300; exec "$@"',
    "-",
    ...BROOD,
    "run",
    "Count",
  ]).exited;
  expect([status, world.leftovers()]).toEqual([3, []]);
  expect(stderr).toMatch(/cannot be written.*brood resume/s);
  const ran = world.read("log").trim().split("\n");
  expect(ran.length).toBeLessThanOrEqual(only(await world.journal(), "tool.started").length);

  expect((await world.brood("resume")).stdout).toBe("done\n");
  const all = world.read("log").trim().split("\n");
  expect(new Set(all).size).toBe(all.length);
  expect(all.at(-1)).toBe(String(STEPS - 1));
  expectWhole(await world.journal());
});

test("a store that cannot be made is named before any request", async () => {
  const world = await createWorld(["done"], { files: { file: "" } });
  const { status, stderr } = await world.brood("run", "Go", { env: { BROOD_HOME: join(world.cwd, "file") } });
  expect([status, world.model.requests]).toEqual([2, []]);
  expect(stderr).toMatch(/cannot be stored in .*file.*BROOD_HOME/);
});

test("a journal from a newer Brood is refused untouched, and a damaged one breaks no other run", async () => {
  const world = await createWorld(["done"]);
  const ids = [];
  for (const spoil of [
    (path) => new DatabaseSync(path).exec("PRAGMA user_version = 2; PRAGMA wal_checkpoint"),
    (path) => writeFileSync(path, "not a database ".repeat(99)),
    () => {},
  ]) {
    ids.push((await world.run("Go")).outcome.run);
    spoil(journalOf(world));
  }
  const [newer, damaged, sound] = ids;
  const bytes = () => readFileSync(join(listRunFolders(world.store).at(-1).folder, "journal.db"));
  const before = bytes();
  expect(await world.brood("resume", newer, "--message", "More")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("newer Brood"),
  });
  expect(bytes()).toEqual(before);
  expect(await world.brood("status", damaged)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(`${damaged} is damaged`),
  });
  const { status, stdout, stderr } = await world.brood("ls");
  expect([status, stdout + stderr]).toEqual([0, expect.stringContaining(damaged)]);
  expect(stdout).toMatch(new RegExp(`${sound}.*succeeded`));
});

test("a store too deep for a socket's path is still controlled, and is its user's alone", async () => {
  const world = await createWorld([hold(), "done"]);
  world.env.BROOD_HOME = join(world.folder, "deep".repeat(40));
  const run = world.start("run", "--json", "Wait");
  await run.event("tool.started");
  const [{ folder }] = listRunFolders(world.env.BROOD_HOME);
  expect(readdirSync(folder)).toContain("control.sock");
  expect(statSync(folder).mode & 0o077).toBe(0);
  expect((await world.brood("abort", "last")).status).toBe(0);
  expect((await run.exited).status).toBe(1);
});

/** A run of some finished commands, whose supervisor was killed with all its events still in the log. */
async function killedRun() {
  const world = await createWorld(({ turn }) =>
    turn < 6 ? bash(`echo ${turn} >> log`) : turn === 6 ? hold() : "done",
  );
  const run = world.start("run", "--json", "Count");
  await expect.poll(() => world.exists("held")).toBe(true);
  run.kill("SIGKILL");
  await expect.poll(world.leftovers).toEqual([]);
  return world;
}

test("damage to the log is reported, and nothing runs again unless the person says so", async () => {
  const world = await killedRun();
  const log = `${journalOf(world)}-wal`;
  const whole = readFileSync(log);
  for (const damage of [
    () => rmSync(log),
    () => truncateSync(log, whole.length - 5000),
    () => writeFileSync(log, Buffer.from(whole).fill(1, whole.length >> 1, (whole.length >> 1) + 64)),
  ]) {
    writeFileSync(log, whole);
    damage();
    for (const command of ["status", "resume"])
      expect(await world.brood(command)).toMatchObject({ status: 2, stderr: expect.stringContaining("is damaged") });
  }
  expect(world.read("log")).toBe("0\n1\n2\n3\n4\n5\n");
  rmSync(/ends at event \d+, but \d+ events were written.* delete (\S+)/.exec((await world.brood("resume")).stderr)[1]);
  world.write("go", "");
  expect((await world.brood("resume")).stdout).toBe("done\n");
});

test("a copy of a live run whose log is older than its watermark is read, but not resumed", async () => {
  const world = await killedRun();
  const env = { BROOD_HOME: join(world.folder, "copy") };
  cpSync(world.store, env.BROOD_HOME, { recursive: true, filter: (path) => !/-shm$|\.sock$/.test(path) });
  const log = `${journalOf(world)}-wal`.replace(world.store, env.BROOD_HOME);
  truncateSync(log, readFileSync(log).length - 5000);
  expect((await world.brood("status", { env })).stdout).toContain("suspended");
  expect(await world.brood("resume", { env })).toMatchObject({ status: 2, stderr: expect.stringContaining("damaged") });
});

test.each([
  ["finished", async (world) => world.brood("resume"), ["-wal", "-shm"], "succeeded"],
  ["killed", async () => {}, ["-shm"], "suspended"],
])("a %s run is read from a read-only copy", async (_, goOn, leftOut, status) => {
  const world = await killedRun();
  await goOn(world);
  const expected = await world.journal();
  const copy = join(world.folder, "copy ?#");
  cpSync(world.store, copy, {
    recursive: true,
    filter: (path) => ![...leftOut, ".sock"].some((end) => path.endsWith(end)),
  });
  const options = { ...asOrdinaryUser(world.folder), env: { BROOD_HOME: copy } };
  const [{ folder }] = listRunFolders(copy);
  for (const path of [...readdirSync(folder).map((name) => join(folder, name)), folder]) chmodSync(path, 0o500);
  expect((await world.brood("events", options)).stdout.trim().split("\n").map(JSON.parse)).toEqual(expected);
  expect(JSON.parse((await world.brood("status", "--json", options)).stdout).status).toBe(status);
});

test("a run stays locked and readable when its host copies the store, and the copy is not locked", async () => {
  const world = await createWorld([hold(), bash("true"), "done"]);
  install(world);
  world.write(
    "host.mjs",
    `import fs from "node:fs";
    import { start } from "brood";
    const run = await start({ task: "Wait" });
    for await (const { type } of run.events()) if (type === "process.started") break;
    await fs.promises.cp(process.env.BROOD_HOME, "backup", { recursive: true, filter: (path) => !path.endsWith(".sock") });
    console.log("copied");
    console.log((await run.outcome).result);`,
  );
  const host = world.spawn([process.execPath, "host.mjs"]);
  await host.printed(/copied/);
  const index = () => readFileSync(`${journalOf(world)}-shm`).subarray(0, 48);
  await expect.poll(() => world.exists("held")).toBe(true);
  const followed = world.start("events", "--follow");
  await followed.event("process.started");
  const before = index();
  const statusIn = async (store) =>
    JSON.parse((await world.brood("status", "--json", { env: { BROOD_HOME: store } })).stdout).status;
  expect([await statusIn(world.store), index()]).toEqual(["running", before]);
  expect(await world.brood("resume")).toMatchObject({ status: 2, stderr: expect.stringContaining("is live") });
  expect(await statusIn(join(world.cwd, "backup"))).toBe("suspended");
  world.write("go", "");
  expect((await host.exited).stdout).toBe("copied\ndone\n");
  await followed.exited;
  expectWhole(followed.events());
});
