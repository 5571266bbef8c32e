import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { agents, bash, delegate, requestsOf, write } from "../../support/calls.ts";
import { parseLines } from "../../support/journal.ts";
import { httpError } from "../../support/model.ts";
import { createWorld } from "../../support/world.ts";

/** Does `first` and fails, until it is told to start again. */
const failing =
  (first, again = ["ok"]) =>
  ({ task, turn }) =>
    task.includes("Again") ? again[turn] : turn === 0 ? first : httpError(400, "No");
const FRESH = ["resume", "--fresh", "--message", "Again"];

test("a person's commit on a task's branch is kept, and a refusal deletes no branch", async () => {
  const files = { "tasks.txt": "One\nTwo\n" };
  const world = await createWorld({ One: failing(write("one")), Two: failing(write("two")) }, { git: true, files });
  const [one, two] = parseLines((await world.brood("batch", "tasks.txt", "--worktree")).stdout).map(
    ({ branch }) => branch,
  );
  world.git("switch", "-q", one);
  world.write("fix", "");
  world.git("add", "fix");
  world.git("commit", "-qm", "Mine");
  world.git("switch", "-q", "main");
  await world.brood("resume", "--message", "Once more");

  world.git("switch", "-q", two);
  expect(await world.brood(...FRESH)).toMatchObject({ status: 2, stderr: expect.stringContaining("is checked out") });
  expect(world.git("log", "-1", "--format=%s", one)).toBe("Mine\n");
  world.git("switch", "-q", "main");
  const [, spare] = /are now on (\S+)\./.exec((await world.brood(...FRESH)).stderr);
  expect(world.git("for-each-ref", "--format=%(refname:short) %(subject)", "refs/heads/brood")).toBe(`${spare} Mine\n`);
});

test("in a shared folder, a conflict of one task leaves the others' changes too", async () => {
  const world = await createWorld(
    { One: failing(write("one")), Two: failing(write("two")) },
    { files: { "tasks.txt": "One\nTwo\n" } },
  );
  await world.brood("batch", "tasks.txt", "--concurrency", "1");
  world.write("one", "mine");
  expect([(await world.brood(...FRESH)).status, world.read("one"), world.read("two")]).toEqual([2, "mine", "x"]);
});

test("merged work is said to stay, also when another failed task had no worktree", async () => {
  const files = {
    "tasks.jsonl": '{"task":"One","agent":"apart"}\n{"task":"Two"}\n',
    ".brood/agents/apart.md": "---\nisolation: worktree\n---\nWork.",
  };
  const world = await createWorld({ One: failing(write("one")), Two: failing(write("two")) }, { git: true, files });
  await world.brood("batch", "tasks.jsonl");
  await world.brood("merge", "last", "1");
  expect((await world.brood(...FRESH)).stderr).toContain("The earlier work of agent 1 stays in your files");
  expect([world.exists("one"), world.exists("two")]).toEqual([true, false]);
});

test("the children of an earlier try are no longer the task's", async () => {
  const world = await createWorld(
    { Lead: failing(delegate("Child"), [agents("list"), "ok"]), Child: [httpError(400, "No")] },
    { files: { "tasks.txt": "Lead" } },
  );
  expect((await world.brood("batch", "tasks.txt")).stderr).toContain("1 child failed");
  expect((await world.brood(...FRESH)).stderr).toMatch(/succeeded: [^\n]*tokens[^\n]*(?<!failed)\.\n$/);
  expect(requestsOf(world, "Again").at(-1).results).toEqual(["You have no children."]);
});

test("a task's folder is in its worktree, also through a link or empty, and widens no rule", async () => {
  const jobs = [
    { task: "Touch", cwd: "link" },
    { task: "Touch", cwd: ".brood" },
    { task: "Touch", cwd: "built" },
    { task: "Write", cwd: "p" },
  ];
  const world = await createWorld(
    { Touch: [bash("touch made"), "ok"], Write: [write("docs/x"), "ok"] },
    {
      git: true,
      files: {
        "p/a": "",
        "built/a": "",
        ".gitignore": "built\n",
        "tasks.jsonl": jobs.map((job) => JSON.stringify(job)).join("\n"),
      },
      settings: { permissions: { ask: ["write"], allow: ["write(/docs/**)"] } },
    },
  );
  symlinkSync(join(world.cwd, "p"), join(world.cwd, "link"));
  const lines = parseLines((await world.brood("batch", "tasks.jsonl", "--worktree")).stdout);
  const changed = lines.map(({ branch }) => branch && world.git("diff", "--name-only", "main", branch));
  expect(changed).toEqual(["p/made\n", ".brood/made\n", undefined, undefined]);
  expect([lines[2].message, world.exists("p/made")]).toEqual([expect.stringContaining("git ignores"), false]);
});

test("--model at a resume outranks a task's own, also if the batch began with the same", async () => {
  const world = await createWorld(({ model }) => (model === "bad" ? httpError(400, "No") : "ok"));
  const { model } = world.model.settings;
  world.write("tasks.jsonl", JSON.stringify({ task: "Go", model: model.replace(/\/.*/, "/bad") }));
  const statuses = [];
  for (const args of [["batch", "tasks.jsonl", "--model", model], ["resume"], ["resume", "--model", model]])
    statuses.push((await world.brood(...args)).status);
  expect(statuses).toEqual([1, 1, 0]);
});
