import { execFileSync } from "node:child_process";
import { globSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, requestsOf, userTexts, write } from "../../../support/calls.ts";
import { parseLines } from "../../../support/journal.ts";
import { killAll } from "../../../support/keep-alive.ts";
import { fault } from "../../../support/model.ts";
import { createWorld } from "../../../support/world.ts";
import { elsewhere, filesIn, hasSucceeded, interrupt, move, ok } from "./elsewhere.ts";

/** A batch that is stopped when One has finished and Two is half done. */
async function halfDone({ flags = [], settings = {}, signal = "SIGTERM", isDirty = false, inCommand = false }) {
  let isHeld = true;
  const wait = bash("touch $TMPDIR/held; sleep 600");
  const world = await createWorld(
    {
      One: [[bash("sed -i s/1/one/ a; rm old"), write("new", "new\n")], "ok"],
      Two: [bash("echo half > b"), () => (!isHeld ? "ok" : inCommand ? wait : fault("silent")), "ok"],
    },
    { git: true, files: { a: "1\n2\n3\n4\n5\n", old: "old\n", "tasks.txt": "One\nTwo\n" }, settings },
  );
  if (isDirty) world.write("draft", "mine\n");
  const isReady = () => (inCommand ? world.exists("../tmp/held") : requestsOf(world, "Two").length === 2);
  const batch = ["batch", "tasks.txt", "--concurrency", "1", ...flags];
  await interrupt(world, batch, async () => isReady() && (await hasSucceeded(world, 1)), signal);
  isHeld = false;
  return world;
}

const cloneAfresh = ({ folder, env }) =>
  execFileSync(
    "sh",
    ["-ec", "git clone -q --single-branch --no-local project fresh; rm -rf project; mv fresh project"],
    { cwd: folder, env },
  );
const removeWorktrees = ({ store }) => rmSync(globSync(join(store, "runs/*/worktrees"))[0], { recursive: true });
const changedOn = (world, { stdout }) =>
  parseLines(stdout).map(
    ({ branch }) => branch && world.git("diff", "--name-only", "main", branch).replaceAll("\n", " "),
  );

test.each([
  ["the repository is a fresh clone", cloneAfresh, { isDirty: true }],
  ["the supervisor was killed too", cloneAfresh, { signal: "SIGKILL", inCommand: true }],
  ["the worktrees' folders are gone", removeWorktrees, {}],
  ["a folder was cleaned", ({ store }) => rmSync(globSync(join(store, "runs/*/worktrees/2/b"))[0]), {}],
  ["a branch was deleted", (world) => world.git("branch", "-D", world.git("branch", "--list", "brood/*").trim()), {}],
])("a resume restores the work of worktrees when %s", async (_, lose, options) => {
  const world = await halfDone({ flags: ["--worktree"], ...options });
  lose(world);
  expect(changedOn(world, await ok(world, "resume"))).toEqual(["a new old ", "b "]);
  await ok(world, "merge", "last");
  expect(["a", "new", "b"].map(world.read)).toEqual(["one\n2\n3\n4\n5\n", "new\n", "half\n"]);
});

test("without checkpoints it says what is missing, and goes on only when told to", async () => {
  const world = await halfDone({ flags: ["--worktree"], settings: { checkpoints: false } });
  cloneAfresh(world);
  const asked = world.model.requests.length;
  const lost =
    /agent 1 is gone.*: a, new, old\.\n.*agent 2 is gone.*commands changed. Its files are still in .*--allow-missing/s;
  expect(await world.brood("resume")).toMatchObject({ status: 2, stdout: "", stderr: expect.stringMatching(lost) });
  expect(await world.brood("merge", "last")).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/agent 1 is gone/),
  });
  expect((await world.brood("export", "-o", "../run.brood")).status).toBe(2);
  expect(world.model.requests).toHaveLength(asked);
  const resumed = await ok(world, "resume", "--allow-missing");
  expect([changedOn(world, resumed), resumed.stderr]).toEqual([
    ["new ", undefined],
    expect.stringMatching(/agent 1 is gone/),
  ]);
});

test.each([
  ["suspended", {}],
  ["killed in a command", { signal: "SIGKILL", inCommand: true }],
])("work that is missing from the person's files stops the resume of a run that was %s", async (_, options) => {
  const world = await halfDone(options);
  cloneAfresh(world);
  world.write("a", "1\n2\n3\n4\nmine\n");
  const missing = /missing from your files: a, old, new, b\n.*--restore\n.*--allow-missing/;
  for (const _ of [1, 2])
    expect(await world.brood("resume")).toMatchObject({ status: 2, stderr: expect.stringMatching(missing) });
  await ok(world, "resume", "--restore");
  expect([...["a", "new", "b"].map(world.read), world.exists("old")]).toEqual([
    "one\n2\n3\n4\nmine\n",
    "new\n",
    "half\n",
    false,
  ]);
  expect((await ok(world, "diff", "--stat")).stdout).toContain("4 files");
});

test("work that the person has built on is not missing, and what they threw away the agent is told of", async () => {
  const world = await halfDone({});
  world.write("a", "ONE\n2\n3\n4\n5\n");
  world.git("commit", "-qam", "Mine");
  rmSync(join(world.cwd, "b"));
  expect((await world.brood("resume")).stderr).toMatch(/missing from your files: b\n/);
  await ok(world, "resume", "--allow-missing");
  expect(userTexts(requestsOf(world, "Two").at(-1)).at(-1)).toMatch(/taken back in: b$/);
  expect((await ok(world, "diff", "--stat")).stdout).toContain("3 files");
});

test("work is missing also where a later change lies beside it, or only the line ends differ", async () => {
  const edit = bash("sed -i s/1/one/ a crlf; sed -i 1aadded b c");
  const files = {
    a: "1\n2\n3\n",
    b: "1\n2\n3\n",
    c: "1\n2\n3\n",
    crlf: "1\n2\n",
    ".gitattributes": "crlf text eol=crlf\n",
  };
  const world = await createWorld(({ turn }) => (turn === 0 ? edit : "ok"), { git: true, files });
  await world.run("Go");
  world.git("-c", "core.safecrlf=false", "stash", "-q");
  for (const name of ["a", "b"]) world.write(name, "1\ntwo\n3\n");
  world.write("c", "1\nrewritten\n2\n3\n");
  const there = elsewhere(world);
  expect(await move(world, world, there)).toMatch(/same lines of these files count as the run's work: c\n/);
  expect((await ok(there, "diff")).stdout.match(/^[+-]\w+/gm)).toEqual([
    "-1",
    "+one",
    "+added",
    "+rewritten",
    "-1",
    "+one",
  ]);

  expect((await world.brood("resume", "--message", "More")).stderr).toMatch(/missing from your files: a, b, crlf\n/);
  const restored = await world.brood("resume", "--message", "More", "--restore");
  expect([restored.status, restored.stderr]).toEqual([
    2,
    expect.stringMatching(/put back in: crlf\n.*missing from your files: a, b\n/s),
  ]);
  expect(["a", "crlf"].map(world.read)).toEqual(["1\ntwo\n3\n", "one\n2\n"]);
});

test("what a command that is not on record, or a workflow's code, has taken back is not missing", async () => {
  const flow = `import { renameSync } from "node:fs";
    export default async ({ delegate }) => { await delegate({ key: "1", task: "Notes" }); renameSync("notes", "final"); return "ok"; };`;
  const script = { Scratch: [write("scratch"), bash("rm scratch"), "ok", "ok"], Notes: [write("notes"), "ok"] };
  const world = await createWorld(script, { git: true, files: { "flow.mjs": flow } });
  await world.run("Go", "--workflow", "flow.mjs");
  const there = elsewhere(world);
  await move(world, world, there);
  expect(filesIn(await ok(there, "diff", "--json"))).toEqual(["added final"]);
  world.configure({ checkpoints: false });
  await world.run("Scratch");
  await ok(world, "resume", "--message", "More");
});

test("work that was merged before its commits were lost is rebuilt for a merge and an export", async () => {
  const world = await halfDone({ flags: ["--worktree"] });
  await ok(world, "merge", "last");
  cloneAfresh(world);
  await ok(world, "resume", "--allow-missing");
  await ok(world, "export", "-o", "../run.brood");
  await ok(world, "merge", "last", "--branch", "out");
  expect(world.git("diff", "--name-only", "main", "out")).toBe("a\nb\nnew\nold\n");
});

test("an abort restores a lost folder's work before it closes it", async () => {
  const world = await halfDone({ flags: ["--worktree"] });
  removeWorktrees(world);
  await ok(world, "abort", "last");
  expect(filesIn(await ok(world, "diff", "last", "2", "--json"))).toEqual(["added b"]);
});

test.each([
  ["by hand", []],
  ["by its watchdog", ["--keep-alive"]],
])("what a command removes as it outlives its supervisor is not missed by a resume %s", async (_, flags) => {
  // It is slow to heed the request to end, as on a busy machine.
  const lingers = bash(`trap 'trap "" TERM; sleep 0.5; rm draft; exit' TERM; touch $TMPDIR/held; sleep 600 & wait`);
  const world = await createWorld([write("draft"), lingers, "done"], { git: true, files: { a: "" } });
  const run = world.start("run", "Work", ...flags);
  await expect.poll(() => world.exists("../tmp/held")).toBe(true);
  process.kill((await world.journal())[0].pid, "SIGKILL");
  await run.exited;
  if (flags.length === 0) await expect.poll(world.leftovers).toEqual([]);
  expect((await ok(world, flags.length === 0 ? "resume" : "wait")).stdout).toBe("done\n");
  expect((await world.journal()).findLast(({ type }) => type === "files.changed")).toMatchObject({
    files: [{ path: "draft", change: "deleted" }],
    candidates: [{ agent: "1", background: true }],
    maybePerson: true,
  });
});

test("work that a person removes just after a kept-alive run and its watchdog were killed is missing", async () => {
  const waits = bash("touch $TMPDIR/held; sleep 600");
  const world = await createWorld([write("draft"), waits, "done"], { git: true, files: { a: "" } });
  await ok(world, "run", "Work", "--keep-alive");
  await expect.poll(() => world.exists("../tmp/held")).toBe(true);
  await killAll(world);
  // What comes within a moment of the kill is the command's.
  const [pulse] = globSync(join(world.store, "runs/*/checkpoints/pulse"));
  await expect.poll(() => Date.now() - statSync(pulse).mtimeMs).toBeGreaterThan(400);
  world.git("stash", "--include-untracked");
  expect(await world.brood("resume")).toMatchObject({ status: 2, stderr: expect.stringContaining("files: draft") });
});
