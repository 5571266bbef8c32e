import { expect, test } from "vitest";
import { bash, requestsOf, userTexts, write } from "../support/calls.ts";
import { expectWhole, only, parseLines } from "../support/journal.ts";
import { httpError } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

const records = (...jobs) => ({ "tasks.jsonl": jobs.map((job) => JSON.stringify(job)).join("\n") });
const statuses = ({ stdout }) => parseLines(stdout).map(({ status }) => status);
const numbered = (count) => ({ "tasks.txt": Array.from({ length: count }, (_, n) => `Task ${n + 1}`).join("\n") });

test("a task has its own id, check, model and folder, which its children share", async () => {
  const note = bash('echo "$BROOD_TASK" >> seen');
  const world = await createWorld(
    { First: [[note, { tool: "delegate", args: { task: "Help" } }], "ok"], Help: [note, "ok"], Second: [note, "ok"] },
    {
      git: true,
      files: { "packages/a/index.js": "" },
      settings: { worktreeSetup: 'pwd > "$TMPDIR/set-up-$BROOD_TASK"' },
    },
  );
  const other = `${world.model.settings.model.split("/")[0]}/other`;
  const first = { task: "First", id: "a; b", model: other, cwd: `${world.cwd}/packages/a`, verify: "test -e index.js" };
  for (const [name, text] of Object.entries(records(first, { task: "Second" }))) world.write(`../${name}`, text);
  const batch = await world.brood("batch", "../tasks.jsonl", "--worktree", "--verify", 'grep -x "$BROOD_TASK" seen');
  expect(statuses(batch), batch.stderr).toEqual(["succeeded", "succeeded"]);
  await world.brood("merge", "last");
  expect([world.read("packages/a/seen"), world.read("seen")]).toEqual(["a; b\na; b\n", "2\n"]);
  expect(world.read("../tmp/set-up-a; b")).toMatch(/worktrees\/1\n$/);
  const models = (task) => new Set(requestsOf(world, task).map(({ model }) => model === "other"));
  expect(["First", "Help", "Second"].map(models)).toEqual([new Set([true]), new Set([true]), new Set([false])]);
});

test("a record that cannot run is named by its line, and a flag that fits no run is refused", async () => {
  const world = await createWorld(["ok"]);
  const refusals = [
    [{ cwd: "nowhere" }, [], /tasks.jsonl:2: Its cwd is .*nowhere, which is no folder/],
    [{ cwd: ".." }, [], /tasks.jsonl:2: Its cwd, \.\., is outside the project/],
    [{ model: "nobody/big" }, [], /tasks.jsonl:2: Unknown provider "nobody"/],
    [{ verify: "true" }, ["--read-only"], /tasks.jsonl:2: Its verify runs a command/],
  ];
  for (const [fields, flags, error] of refusals) {
    world.write("tasks.jsonl", records({ task: "Fine" }, { task: "Odd", ...fields })["tasks.jsonl"]);
    expect(await world.brood("batch", "tasks.jsonl", ...flags)).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(error),
    });
  }
  expect((await world.brood("run", "Fine", "--max-failures", "2")).stderr).toMatch(
    /--max-failures counts the tasks of a batch/,
  );
  expect(world.model.requests).toEqual([]);
});

test("a message goes to the tasks that failed, and with --fresh they start over from clean files", async () => {
  const world = await createWorld(
    {
      Good: [write("good"), "ok"],
      Bad: ({ task, turn }) =>
        task.includes("Use tabs")
          ? [bash("ls -A > listing"), "ok"][turn]
          : ([[write("wrong"), write("wrong.log")]][turn] ?? httpError(400, "No")),
    },
    { git: true, files: { ...records({ task: "Good" }, { task: "Bad" }), ".gitignore": "*.log\n" } },
  );
  await world.brood("batch", "tasks.jsonl", "--worktree");
  expect(statuses(await world.brood("resume", "--message", "Try harder"))).toEqual(["succeeded", "failed"]);
  expect(userTexts(requestsOf(world, "Bad").at(-1))).toEqual(["Bad", "Try harder"]);

  world.write("newer", "");
  const fresh = await world.brood("resume", "--fresh", "--message", "Use tabs");
  expect([fresh.status, ...statuses(fresh)], fresh.stderr).toEqual([0, "succeeded", "succeeded"]);
  expect(requestsOf(world, "Use tabs")[0].messages).toEqual([{ role: "user", text: "Bad\n\nUse tabs" }]);
  expect(requestsOf(world, "Good")).toHaveLength(2);
  expect(world.git("show", `${parseLines(fresh.stdout)[1].branch}:listing`)).toBe(
    ".git\n.gitignore\nlisting\nnewer\ntasks.jsonl\n",
  );
  expect((await world.brood("diff", "last", "2", "--stat")).stdout).toMatch(/^ +added .* listing\n1 file/);
  expectWhole(await world.journal());
  expect((await world.brood("resume", "--message", "More")).status).toBe(2);
});

test("in a shared folder --fresh takes back what the failed task changed, or refuses if it cannot", async () => {
  const bad = ({ task, turn }) =>
    task.includes("Again") ? "ok" : ([bash("echo bad >> notes")][turn] ?? httpError(400, "No"));
  const files = { ...records({ task: "Bad" }, { task: "Good" }), notes: "old\n" };
  const world = await createWorld({ Good: [write("good"), "ok"], Bad: bad }, { files });
  await world.brood("batch", "tasks.jsonl", "--concurrency", "1");
  world.write("notes", "old\nmine\n");
  const refused = await world.brood("resume", "--fresh", "--message", "Again");
  expect([refused.status, refused.stderr]).toEqual([2, expect.stringMatching(/cannot start over.*conflict.*notes/s)]);
  world.write("notes", "old\nbad\n");
  expect((await world.brood("resume", "--fresh", "--message", "Again")).status).toBe(0);
  expect([world.read("notes"), world.exists("good")]).toEqual(["old\n", true]);
});

test("a batch whose first ten tasks fail is suspended with their cause, and a resume tries them again", async () => {
  let isFixed = false;
  const reply = ({ task }) =>
    isFixed && task !== "Task 3" ? "ok" : httpError(400, task === "Task 1" ? "Odd" : "Usual");
  const world = await createWorld(reply, { files: numbered(12) });
  const { status, stderr } = await world.brood("batch", "tasks.txt", "--concurrency", "1");
  expect([status, world.model.requests.length]).toEqual([3, 10]);
  expect(stderr).toMatch(
    /suspended \(failures\): The first 10 tasks all failed.* in 10 of them, is bad_request, as in task 2: .*Usual/,
  );
  isFixed = true;
  const resumed = await world.brood("resume");
  expect([resumed.status, statuses(resumed).filter((each) => each === "succeeded").length]).toEqual([1, 11]);
});

test("--max-failures is another bound, and a resume can raise it", async () => {
  const world = await createWorld(({ task }) => (task === "Task 2" ? "ok" : httpError(400, "No")), {
    files: numbered(4),
  });
  const { status } = await world.brood("batch", "tasks.txt", "--concurrency", "1", "--max-failures", "2");
  expect([status, world.model.requests.length]).toEqual([3, 3]);
  expect(only(await world.journal(), "run.ended")).toMatchObject([{ status: "suspended", cause: "failures" }]);
  expect(statuses(await world.brood("resume", "--max-failures", "9"))).toEqual([
    "failed",
    "succeeded",
    "failed",
    "failed",
  ]);
});
