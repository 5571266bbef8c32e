import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, readlinkSync, rmSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { Database, DatabaseAway } from "../../orchestrator/pool/database.ts";
import { checkOutProject } from "../../orchestrator/pool/files/check-out-project.ts";
import { fetchFiles } from "../../orchestrator/pool/files/fetch-files.ts";
import { packProject } from "../../orchestrator/pool/files/pack-project.ts";
import { keepProject, prunePacks } from "../../orchestrator/pool/files/project-packs.ts";
import { RunFiles } from "../../orchestrator/pool/files/run-files.ts";
import { pathsOf } from "../../orchestrator/store/folders.ts";
import { CheckpointStore } from "../../orchestrator/workspace/checkpoints/store.ts";
import { Git } from "../../orchestrator/workspace/git.ts";
import { findProgram, needs } from "../support/needs.ts";
import { startPostgres } from "../support/pool-servers.ts";
import { createWorld } from "../support/world.ts";

const test = needs("postgres", "initdb", "pg_isready");
let postgres = null;
beforeAll(async () => {
  if (findProgram("postgres")) postgres = await startPostgres();
});
afterAll(() => postgres?.close());

async function setUp(options = {}) {
  const world = await createWorld({}, { git: true, files: { "a.txt": "start\n" }, ...options });
  const database = await Database.open(await postgres.createDatabase());
  onTestFinished(() => database.close());
  const { env } = world;
  const newFolder = () => {
    const folder = join(world.folder, randomBytes(4).toString("hex"));
    mkdirSync(folder);
    return folder;
  };
  return Object.assign(world, {
    database,
    newFolder,
    pack: (cwd = world.cwd) => packProject(database, { cwd, env }),
    count: async (table) => (await database.query(`SELECT count(*)::int FROM brood.${table}`))[0].count,
    async checkOut(project, cache = undefined) {
      const checkout = await checkOutProject(database, project, { folder: newFolder(), cache, env });
      const git = (...args) =>
        execFileSync("git", args, { cwd: checkout.root, env: { PATH: env.PATH }, encoding: "utf8" });
      return { ...checkout, git, read: (path) => readFileSync(join(checkout.root, path), "utf8") };
    },
    async addRun(key, project, batch = null) {
      await database.query(
        `INSERT INTO brood.runs (key, batch, workflow, format, queue, lease_ms, project, sent, epoch)
         VALUES ($1, $2, '', 1, '', 1000, '', '', 1)`,
        [key, batch],
      );
      if (!batch) await keepProject(database, key, project);
    },
    /** A holder's folder, whose checkpoints have the project. */
    async holder(key, { start }) {
      const paths = pathsOf({ id: key, store: world.store, folder: newFolder(), startedAt: 0 });
      await fetchFiles(database, key, paths);
      const store = new CheckpointStore(
        new Git({ run: "0", cwd: paths.run, env, scratch: paths.scratch }),
        paths.checkpoints,
      );
      return { paths, store, state: { pool: { start, repository: paths.checkpoints } } };
    },
  });
}

const changed = (...blobs) => ({ type: "files.changed", versions: blobs.map((blob) => [null, `100644 ${blob}`]) });

test("a machine gets the history and the uncommitted files, and the sender's repository stays as it was", async () => {
  const world = await setUp({ files: { "a.txt": "start\n", gone: "x", ".gitignore": ".env\n.brood\n", "app/b": "b" } });
  world.git("commit", "--quiet", "--allow-empty", "--message=Second");
  world.git("switch", "--quiet", "--create", "topic/one");
  for (const path of ["a.txt", "new\nline", ".env", "app/.brood/config.yaml", "app/src/c"]) world.write(path, "mine\n");
  rmSync(join(world.cwd, "gone"));
  symlinkSync(".env", join(world.cwd, "link"));
  const look = () => execFileSync("find", [".git", "-type", "f", "-printf", "%p %s\n"], { cwd: world.cwd }).toString();
  const [status, before] = [world.git("status", "--short", "--branch"), look()];

  const { project, travels, warnings } = await world.pack(join(world.cwd, "app/src"));
  expect([look(), warnings]).toEqual([before, []]);
  const paths = ["a.txt", "app", ".env", "link", "gone", "app/.brood", "../home"];
  expect(paths.filter((path) => travels(join(world.cwd, path)))).toEqual(["a.txt", "app"]);

  const there = await world.checkOut(project);
  expect([there.project, there.cwd]).toEqual([join(there.root, "app"), join(there.root, "app/src")]);
  expect(there.git("status", "--short", "--branch")).toBe(status);
  expect(there.git("log", "--format=%H")).toBe(world.git("log", "--format=%H"));
  expect([there.read("a.txt"), readlinkSync(join(there.root, "link"))]).toEqual(["mine\n", ".env"]);
  expect(readdirSync(there.root)).not.toContain(".env");
  there.git("commit", "--quiet", "--all", "--message=An agent's");
  there.git("fsck", "--strict");
});

test("what git ignores for the sender alone is ignored on a machine too", async () => {
  const world = await setUp();
  world.write(join(world.home, ".config/git/ignore"), "*.pyc\n*.log");
  world.write(".git/info/exclude", ".venv\n!kept.log\n");
  const there = await world.checkOut((await world.pack()).project);
  expect(there.git("check-ignore", "a.pyc", ".venv", "a.log", "kept.log", "a.py")).toBe("a.pyc\n.venv\na.log\n");
});

test("what the pool has is not sent again, and a machine downloads it once", async () => {
  const world = await setUp({ files: { large: randomBytes(9_000_000), "a.txt": "start\n" } });
  const first = (await world.pack()).project;
  expect(await world.count("pack_chunks")).toBe(3);
  expect((await world.pack()).project).toEqual(first);
  world.write("a.txt", "more\n");
  const second = (await world.pack()).project;
  expect((await world.pack()).project).toEqual(second);
  expect([await world.count("pack_chunks"), await world.count("pack_objects")]).toEqual([4, 7]);

  const cache = world.newFolder();
  await Promise.all([world.checkOut(second, cache), world.checkOut(second, cache)]);
  await world.database.query("DELETE FROM brood.pack_chunks");
  expect((await world.checkOut(second, cache)).read("a.txt")).toBe("more\n");
  await expect(world.checkOut(second)).rejects.toThrow("no longer has the project's files");
});

test("a shallow clone, a partial clone, a repository with no commit and a plain folder all travel", async () => {
  const world = await setUp();
  world.write("a.txt", "second\n");
  world.git("commit", "--quiet", "--all", "--message=Second");
  world.git("config", "uploadpack.allowFilter", "true");
  for (const [flag, warned] of [
    ["--depth=1", 0],
    ["--filter=blob:none", 1],
  ]) {
    const clone = world.newFolder();
    world.git("clone", "--quiet", flag, `file://${world.cwd}`, clone);
    const { project, warnings } = await world.pack(clone);
    const there = await world.checkOut(project);
    expect([there.git("log", "--format=%s"), there.read("a.txt"), warnings.length]).toEqual([
      "Second\n",
      "second\n",
      warned,
    ]);
    there.git("fsck");
  }
  for (const hasRepository of [true, false]) {
    const folder = world.newFolder();
    if (hasRepository) world.git("init", "--quiet", folder);
    for (const [path, text] of [
      ["b", "b"],
      [".gitignore", "c"],
      ["c", "c"],
    ])
      world.write(join(folder, path), text);
    const there = await world.checkOut((await world.pack(folder)).project);
    expect(readdirSync(there.root).sort()).toEqual([".git", ".gitignore", "b"]);
    expect(readdirSync(folder).includes(".git")).toBe(hasRepository);
  }
});

test("submodules, inner repositories and files in LFS are named", async () => {
  const world = await setUp({ files: { ".gitattributes": "*.bin filter=lfs\n", "model.bin": "pointer\n" } });
  world.git("clone", "--quiet", ".", "module");
  world.git("-c", "advice.addEmbeddedRepo=false", "add", "--no-warn-embedded-repo", "module");
  world.git("clone", "--quiet", ".", "inner");
  const { project, warnings, travels } = await world.pack();
  expect(warnings).toEqual(
    [/^Submodules.*: module$/, /^Repositories.*: inner\/$/, /LFS.*: model.bin$/].map((form) =>
      expect.stringMatching(form),
    ),
  );
  expect(travels(join(world.cwd, "module/model.bin"))).toBe(false);
  expect(readdirSync(join((await world.checkOut(project)).root, "module"))).toEqual([]);
});

test("a project that is too large, a home folder and SHA-256 are refused before anything is sent", async () => {
  const world = await setUp();
  world.write("dump.sql", "");
  truncateSync(join(world.cwd, "dump.sql"), 50_000_000_000);
  await expect(world.pack()).rejects.toThrow(/too large for a pool.*the limit is 1 GB.*dump\.sql/);
  await expect(world.pack(world.home)).rejects.toThrow("holds your home");
  const other = world.newFolder();
  world.git("init", "--quiet", "--object-format=sha256", other);
  await expect(world.pack(other)).rejects.toThrow("sha256");
  expect([await world.count("packs"), readdirSync(world.env.TMPDIR)]).toEqual([0, []]);
});

test("a prune leaves the packs of runs and of senders at work, and a sender that it overtook is told", async () => {
  const world = await setUp();
  const { database } = world;
  await world.addRun("a", (await world.pack()).project);
  world.write("b", "b");
  const { project } = await world.pack();
  await prunePacks(database);
  expect(await world.count("packs")).toBe(2);
  await database.query("UPDATE brood.packs SET wanted_until = now()");
  await prunePacks(database);
  expect(await world.count("packs")).toBe(1);
  await expect(world.addRun("b", project)).rejects.toThrow("Send the run again");
  await database.query("DELETE FROM brood.runs");
  await prunePacks(database);
  expect([await world.count("pack_chunks"), await world.count("pack_objects")]).toEqual([0, 0]);
});

test("objects and long outputs are stored once, after a lost answer too, and not at all behind the fence", async () => {
  const world = await setUp();
  const { database } = world;
  const { project } = await world.pack();
  await world.addRun("a", project);
  const holder = await world.holder("a", project);
  const contents = [randomBytes(9_000_000), Buffer.from("small"), Buffer.from("late")];
  const [large, small, late] = await Promise.all(contents.map((content) => holder.store.add(content)));
  const output = join(holder.paths.output, "0123456789abcdef.txt");
  world.write(output, "long");
  symlinkSync(output, output.replace("0123456789abcdef", "f".repeat(16)));
  const result = `all of it: ${output}] or ${output.replace("0123456789abcdef", "f".repeat(16))}`;
  const events = [changed(large, small), { type: "tool.ended", result }];

  let statements = 0;
  const flaky = {
    async query(...args) {
      const rows = await database.query(...args);
      if (++statements === 3) throw new DatabaseAway("lost");
      return rows;
    },
  };
  const files = new RunFiles(flaky, "a", 1);
  await files.save([{ type: "tool.ended", result: "short" }], holder);
  expect(statements).toBe(0);
  await expect(files.save(events, holder)).rejects.toThrow("lost");
  await files.save(events, holder);
  const rows = await world.count("run_files");
  const known = changed(world.git("rev-parse", "HEAD:a.txt").trim());
  await new RunFiles(database, "a", 1).save([...events, known], holder);
  await database.query("UPDATE brood.runs SET epoch = 2");
  await expect(files.save([changed(late)], holder)).rejects.toThrow("taken the run over");
  expect(await world.count("run_files")).toBe(rows);

  const reader = await world.holder("a", project);
  expect((await reader.store.read(large)).equals(contents[0])).toBe(true);
  expect(readdirSync(reader.paths.output)).toEqual(["0123456789abcdef.txt"]);
});

test("a batch's reader gets what its slices have stored since, also where they stored the same", async () => {
  const world = await setUp();
  const { project } = await world.pack();
  await world.addRun("a", project);
  const reader = await world.holder("a", project);
  const contents = Array.from({ length: 60 }, (_, index) => Buffer.from(`${"line\n".repeat(100)}${index}`));
  let blobs = [];
  for (const key of ["a.1", "a.2"]) {
    await world.addRun(key, project, "a");
    const slice = await world.holder(key, project);
    blobs = await Promise.all(contents.map((content) => slice.store.add(content)));
    await new RunFiles(world.database, key, 1).save([changed(...blobs)], slice);
  }
  await Promise.all([1, 2].map(() => fetchFiles(world.database, "a", reader.paths)));
  expect(
    await reader.store.git.feed(`${blobs.join("\n")}\n`, "pack-objects", "--quiet", join(reader.paths.run, "all")),
  ).toHaveLength(40);
  expect((await reader.store.read(blobs[59])).equals(contents[59])).toBe(true);
  await world.database.query("UPDATE brood.run_files SET content = 'damaged'");
  await fetchFiles(world.database, "a", reader.paths);
});
