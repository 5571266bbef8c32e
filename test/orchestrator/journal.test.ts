import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, test } from "vitest";
import { listRuns } from "../../orchestrator/journal/store.ts";
import { bash, hold } from "../support/calls.ts";
import { expectWhole, only } from "../support/journal.ts";
import { BROOD, createWorld } from "../support/world.ts";

const journalOf = (world) => join(listRuns(world.store)[0].folder, "journal.db");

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
  const bytes = () => readFileSync(join(listRuns(world.store).at(-1).folder, "journal.db"));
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
  const [{ folder }] = listRuns(world.env.BROOD_HOME);
  expect(readdirSync(folder)).toContain("control.sock");
  expect(statSync(folder).mode & 0o077).toBe(0);
  expect((await world.brood("abort", "last")).status).toBe(0);
  expect((await run.exited).status).toBe(1);
});
