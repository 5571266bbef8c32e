import { dirname, join } from "node:path";
import * as fc from "fast-check";
import { afterAll, expect, test, vi } from "vitest";
import { applyChanges, finishChanges, removeStaging } from "../../../orchestrator/workspace/apply.ts";
import { fingerprintOf } from "../../../orchestrator/workspace/fingerprint.ts";
import { PartlyApplied } from "../../../system/errors.ts";

// Every call that changes the disk, and every write of the journal, is a step. The test acts just before one of them.

const disk = vi.hoisted(() => ({ beforeStep() {} }));
const fs = process.getBuiltinModule("node:fs");

vi.mock("node:fs", async (original) => {
  const real = await original();
  const asStep =
    (call) =>
    (...args) => {
      disk.beforeStep(args);
      return call(...args);
    };
  const names = ["mkdir", "writeFile", "symlink", "chmod", "rename", "link", "cp", "rm", "rmdir"].map(
    (name) => `${name}Sync`,
  );
  return {
    ...real,
    ...Object.fromEntries(names.map((name) => [name, asStep(real[name])])),
    // No power is cut here, and a real sync would take most of the time.
    fsyncSync: asStep(() => {}),
    promises: { ...real.promises, copyFile: asStep(real.promises.copyFile) },
  };
});
vi.mock("../../../orchestrator/workspace/file-lock.ts", () => ({ withFilesLocked: (_paths, _signal, work) => work() }));

const SEED = Number(process.env.SEED ?? 1);
const RUNS = Number(process.env.RUNS ?? 25);
const top = fs.mkdtempSync(join(process.getBuiltinModule("node:os").tmpdir(), "brood-apply-"));
const [root, sources] = [join(top, "root"), join(top, "sources")];
afterAll(() => fs.rmSync(top, { recursive: true }));

/** A folder is a map from paths to "MODE TEXT" or "link TARGET". Few names, so that files and folders often collide. */
const path = fc.array(fc.constantFrom("a", "b", "é\n"), { minLength: 1, maxLength: 3 }).map((names) => names.join("/"));
const entry = fc.oneof(
  { weight: 4, arbitrary: fc.tuple(fc.constantFrom("644", "600", "755"), fc.nat(99)).map((parts) => parts.join(" ")) },
  fc.constantFrom("link a", "link ../b", "link nowhere"),
);
const folder = fc.array(fc.tuple(path, entry), { maxLength: 6, size: "max" });
const scenario = fc.record({
  old: folder,
  incoming: folder,
  ignored: fc.array(path, { maxLength: 1 }),
  victim: fc.nat(),
  isAtomic: fc.boolean(),
});

const collide = (a, b) => `${a}/`.startsWith(`${b}/`) || `${b}/`.startsWith(`${a}/`);
const withoutCollisions = (entries) =>
  new Map(entries.filter(([a], index) => !entries.slice(0, index).some(([b]) => collide(a, b))));

function layOut(at, entries) {
  fs.rmSync(at, { recursive: true, force: true });
  fs.mkdirSync(at);
  for (const [path, entry] of entries) {
    const [kind, text] = entry.split(" ");
    fs.mkdirSync(dirname(join(at, path)), { recursive: true });
    if (kind === "link") fs.symlinkSync(text, join(at, path));
    else fs.writeFileSync(join(at, path), text, { mode: Number.parseInt(kind, 8) });
  }
}

function look(at = "") {
  const entries = fs.readdirSync(join(root, at)).flatMap((name) => {
    const [path, full] = [join(at, name), join(root, at, name)];
    const stats = fs.lstatSync(full);
    if (stats.isDirectory()) return fs.readdirSync(full).length > 0 ? [...look(path)] : [[path, "empty folder"]];
    if (stats.isSymbolicLink()) return [[path, `link ${fs.readlinkSync(full)}`]];
    return [[path, `${(stats.mode & 0o777).toString(8)} ${fs.readFileSync(full)}`]];
  });
  return new Map(entries);
}

/** The changes replace all of `old` by `incoming`. They know nothing of the ignored files. */
function prepare({ old, incoming, ignored }) {
  const before = withoutCollisions([...ignored.map((path) => [path, "600 ignored"]), ...old]);
  const wanted = withoutCollisions(incoming.filter(([path]) => !ignored.includes(path)));
  const isFile = (entry) => entry && !entry.startsWith("link");
  const keepMode = (path, entry) =>
    isFile(entry) && isFile(before.get(path)) ? before.get(path).slice(0, 4) + entry.slice(4) : entry;
  const after = new Map([
    ...ignored.map((path) => [path, before.get(path)]),
    ...wanted.entries().map(([path, entry]) => [path, keepMode(path, entry)]),
  ]);
  const paths = [...new Set([...before.keys(), ...wanted.keys()])].filter((path) => !ignored.includes(path));
  layOut(sources, wanted);
  return { before, after, paths, wanted, isPossible: !ignored.some((a) => wanted.keys().some((b) => collide(a, b))) };
}

/** Applies the changes, with `strike` at one step. It returns an error for that step, which a `kill` gives all later ones too. */
async function tryOut({ before, paths, wanted }, { at, strike, kills }) {
  layOut(root, before);
  const changes = paths.map((path) => ({
    path,
    before: fingerprintOf(root, path),
    source: wanted.has(path) ? join(sources, path) : undefined,
  }));
  const journal = [];
  let [unwritten, steps, fault] = [[], 0, undefined];
  disk.beforeStep = (args) => {
    if (steps++ === at) fault = strike(args);
    if (fault && (kills || steps === at + 1)) throw fault;
  };
  const writer = {
    record: (event) => void unwritten.push(event),
    async written() {
      const events = unwritten.splice(0);
      disk.beforeStep([]);
      journal.push(...events);
    },
  };
  const outcome = { type: "changes.merged", agent: "1" };
  const error = await applyChanges(writer, { root, changes, outcome }, undefined).catch((error) => error);
  if (!kills) journal.push(...unwritten);
  disk.beforeStep = () => {};
  const isMerged = () => journal.some(({ type }) => type === "changes.merged");

  async function resume() {
    unwritten = [];
    const [intent, end] = journal;
    if (intent?.steps && !end) await finishChanges(writer, JSON.parse(JSON.stringify(intent)));
    else if (end && !end.keepsFolder) removeStaging(intent.folder);
  }
  return { error, journal, isMerged, resume, wasStruck: steps > at };
}

async function atEveryStep(check) {
  const property = fc.asyncProperty(scenario, async (scenario) => {
    const prepared = prepare(scenario);
    for (let at = 0; await check(prepared, at, scenario); ) at++;
  });
  await fc.assert(property, { seed: SEED, numRuns: RUNS });
}

const full = () => Object.assign(new Error("ENOSPC: no space left on device"), { code: "ENOSPC" });

test("a kill at any step leaves every file there, and a resume all the changes or none", () =>
  atEveryStep(async (prepared, at) => {
    const { before, after, isPossible } = prepared;
    const trial = await tryOut(prepared, { at, strike: () => new Error("Killed"), kills: true });
    const found = look();
    for (const [path, old] of before) if (after.has(path)) expect([old, after.get(path)]).toContain(found.get(path));
    await trial.resume();
    if (!trial.wasStruck) expect(trial.error?.message.match(/conflict/)?.[0]).toBe(isPossible ? undefined : "conflict");
    const withoutEmpty = new Map(
      look()
        .entries()
        .filter(([, entry]) => entry !== "empty folder"),
    );
    if (trial.isMerged() || (isPossible && !trial.wasStruck))
      expect(trial.wasStruck ? withoutEmpty : look()).toEqual(after);
    else expect(look()).toEqual(before);
    return trial.wasStruck;
  }));

test("a full disk at any step leaves all the changes or none, and the journal says which", () =>
  atEveryStep(async (prepared, at) => {
    const trial = await tryOut(prepared, { at, strike: full });
    expect(trial.error).not.toBeInstanceOf(PartlyApplied);
    await trial.resume();
    const found = new Map(
      look()
        .entries()
        .filter(([, entry]) => !trial.isMerged() || entry !== "empty folder"),
    );
    expect(found).toEqual(trial.isMerged() ? prepared.after : prepared.before);
    return trial.wasStruck;
  }));

test.each([
  ["while the changes are made", false],
  ["between a kill and the resume", true],
])("what the person saves at any step, %s, is not lost", (_, kills) =>
  atEveryStep(async (prepared, at, { victim, isAtomic }) => {
    const { before, after, paths } = prepared;
    const path = paths[victim % paths.length] ?? "a";
    const file = join(root, path);
    let isSaved = false;
    const save = (args) => {
      const isInPlace = !isAtomic && look().get(path)?.match(/^\d/);
      const hasFolder =
        dirname(path) === "." ||
        look()
          .keys()
          .some((other) => other.startsWith(`${dirname(path)}/`));
      // No system call both compares and renames, so a file that is put there in that very instant is the known gap.
      const isInGap = !isInPlace && args[1] === file;
      if (!hasFolder || isInGap || fs.lstatSync(file, { throwIfNoEntry: false })?.isDirectory()) return undefined;
      if (!isInPlace) fs.rmSync(file, { force: true });
      fs.writeFileSync(file, "saved");
      isSaved = true;
    };
    const trial = await tryOut(prepared, { at, strike: kills ? () => new Error("Killed") : save, kills });
    if (kills) save([]);
    await trial.resume();
    const found = look();
    if (isSaved) expect(found.get(path)).toMatch(/ saved$/);
    const expected = trial.isMerged() ? after : before;
    const others = (files) =>
      [...files].filter(
        ([other, entry]) => !collide(other, path) && !other.includes(".brood-") && entry !== "empty folder",
      );
    expect(new Map(others(found))).toEqual(new Map(others(expected)));
    // An old file that the saved one keeps from going back is still there, and named.
    for (const [other, entry] of expected)
      if (other !== path && collide(other, path) && found.get(other) !== entry) {
        expect([...found.values()]).toContain(entry);
        expect(trial.journal.at(-1).message).toMatch(/held before is in/);
      }
    return trial.wasStruck;
  }),
);
