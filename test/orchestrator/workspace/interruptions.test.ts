import { chmodSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { agents, bash, delegate, requestsOf, write } from "../../support/calls.ts";
import { expectWhole, only, parseLines } from "../../support/journal.ts";
import { asOrdinaryUser } from "../../support/program.ts";
import { createWorld } from "../../support/world.ts";

const LINES = "top\n\n\n\nbottom\n";
const FILES = { a: LINES, m: LINES, z: LINES, ".gitattributes": "m filter=gate\n" };
const Lead = [delegate("Child", { isolation: "worktree" }), agents("merge", "1.1"), ({ results }) => results[0]];
const CHANGE = "sed -i s/bottom/theirs/ a m z";

/** Every file has an uncommitted edit. Once a file `clean` or `smudge` is made, that filter waits while `held` exists. */
async function edited(Child) {
  const world = await createWorld({ Lead, Child }, { git: true, files: FILES });
  for (const name of ["a", "m", "z"]) world.write(name, LINES.replace("top", "mine"));
  for (const way of ["clean", "smudge"]) {
    const wait = `if mv ${way} held 2>/dev/null; then while [ -e held ]; do sleep 0.02; done; fi`;
    world.git("config", `filter.gate.${way}`, `cd ${world.home}; ${wait}; cat`);
  }
  return world;
}

const texts = (world) => ["a", "m", "z"].map((name) => world.read(name).replace(/\s+/g, " "));

async function expectMerged(world) {
  expect(await world.brood("resume")).toMatchObject({ status: 0, stdout: expect.stringContaining("- a\n- m\n- z") });
  expect(texts(world)).toEqual(Array(3).fill("mine theirs "));
  expect([world.git("status", "--short", "--ignored"), world.leftovers()]).toEqual([" M a\n M m\n M z\n", []]);
  expect(world.git("worktree", "list").trim().split("\n")).toHaveLength(1);
  const events = await world.journal();
  expectWhole(events);
  expect(only(events, "changes.merged")).toHaveLength(1);
}

test.each([
  ["SIGINT", "takes the snapshot", "clean", ":"],
  ["SIGKILL", "makes the worktree", "smudge", ":"],
  ["SIGINT", "commits the work", undefined, "touch ~/clean"],
  ["SIGKILL", "commits the work", undefined, "touch ~/clean"],
  ["SIGINT", "merges", undefined, "touch ~/smudge"],
])("after %s while git %s, a resume ends that git and takes the step again", async (signal, _, gate, last) => {
  const world = await edited([bash(`${CHANGE}; ${last}`), "ok"]);
  if (gate) world.write(join(world.home, gate), "");
  const run = world.start("run", "Lead");
  await expect.poll(() => world.exists(join(world.home, "held"))).toBe(true);
  process.kill(-run.pid, signal);
  await run.exited;
  if (signal === "SIGINT") expect(world.leftovers()).toEqual([]);
  await expectMerged(world);
});

test("a supervisor that is killed between two files of a merge loses none, says so, and the resume finishes", async () => {
  const world = await edited([bash(CHANGE), "ok"]);
  const preload = join(world.home, "die.mjs");
  world.write(
    preload,
    `import fs from "node:fs";
    const { renameSync } = fs;
    fs.renameSync = (from, to) => (to.endsWith("/project/m") ? process.kill(process.pid, "SIGKILL") : renameSync(from, to));`,
  );
  await world.brood("run", "Lead", { env: { NODE_OPTIONS: `--import=${pathToFileURL(preload)}` } });
  expect(texts(world)).toEqual(["mine theirs ", "mine bottom ", "mine bottom "]);
  expect(world.git("status", "--short")).toBe(" M a\n M m\n M z\n");
  expect((await world.brood("status")).stdout).toMatch(/merge into .* may be half made.*brood resume/);
  await expectMerged(world);
});

test("a supervisor that is killed as it removes a worktree leaves none in git's list, and spares the person's", async () => {
  const world = await edited([bash(CHANGE), "ok"]);
  const [preload, own] = [join(world.home, "die.mjs"), join(world.home, "1.1")];
  world.git("worktree", "add", "--quiet", "--detach", own);
  world.write(
    preload,
    `import fs from "node:fs/promises";
    const { rm } = fs;
    fs.rm = (path, how) => (/\\.git\\/worktrees\\/[^/]+$/.test(path) ? process.kill(process.pid, "SIGKILL") : rm(path, how));`,
  );
  const killed = await world.brood("run", "Lead", { env: { NODE_OPTIONS: `--import=${pathToFileURL(preload)}` } });
  expect([killed.signal, world.git("worktree", "list").trim().split("\n").length]).toEqual(["SIGKILL", 3]);
  expect((await world.brood("resume")).status).toBe(0);
  expect(texts(world)).toEqual(Array(3).fill("mine theirs "));
  expect(world.git("worktree", "list", "--porcelain").match(/(?<=^worktree ).*/gm)).toEqual([world.cwd, own]);
});

test("as an ordinary user: what cannot be read or written is named, and stops no more than it must", async () => {
  const leave = "mkdir -p cache/deep shut; touch cache/deep/f shut/f closed; chmod 0 shut closed; chmod a-w cache/deep";
  const world = await createWorld(
    {
      Lead: [
        ...[delegate("Child", { isolation: "worktree" }), agents("merge", "1.1")],
        ...[bash("cat a; ls; chmod u+w sub"), agents("merge", "1.1"), "done"],
      ],
      Child: [bash(`echo new | tee a sub/z; ${leave}`), "ok"],
    },
    { git: true, files: { a: "old\n", "sub/z": "old\n", tracked: "", ".gitignore": "cache\n" } },
  );
  for (const name of ["tracked", "untracked"]) world.write(name, "secret");
  for (const name of ["tracked", "untracked"]) chmodSync(join(world.cwd, name), 0);
  chmodSync(join(world.cwd, "sub"), 0o555);
  const user = asOrdinaryUser(world.folder);
  const { stderr } = await world.brood("run", "Lead", user);
  expect(stderr).toMatch(/cannot be read in .*: tracked, untracked/);
  expect(requestsOf(world, "Lead").flatMap(({ results }) => results)).toEqual([
    expect.stringMatching(/- shut\/f\n.*kept in .*: cache\/deep\/f, closed$/s),
    expect.stringMatching(/permission denied.*nothing was changed/),
    "old\na\nsub\ntracked\nuntracked\n",
    expect.stringContaining("Merged"),
  ]);
  expect([world.read("a"), world.read("sub/z")]).toEqual(["new\n", "new\n"]);
  expect(await world.brood("prune", "--older-than", "0s", user)).toMatchObject({ status: 0 });
  expect(readdirSync(join(world.store, "runs"))).toEqual([]);
});

test("a task whose snapshot fails or whose work cannot be committed fails alone, and a resume does it", async () => {
  const tasks = [{ task: "Plain" }, { task: "Apart", agent: "apart" }, { task: "Plain" }];
  const world = await createWorld(
    { Plain: ["ok"], Apart: [[write("m", "work"), bash("touch ~/broken")], "ok", "ok again"] },
    {
      git: true,
      files: { tasks: "", ".gitattributes": "m* filter=flaky\n" },
      settings: { agents: { apart: { description: "Apart", prompt: "Work.", isolation: "worktree" } } },
    },
  );
  world.write("my.jsonl", tasks.map((task) => JSON.stringify(task)).join("\n"));
  world.write(join(world.home, "broken"), "");
  for (const [key, value] of Object.entries({ required: "true", smudge: "cat", clean: "test ! -e ~/broken && cat" }))
    world.git("config", `filter.flaky.${key}`, value);
  const outcomeOf = async (...args) => {
    const lines = parseLines((await world.brood(...args)).stdout);
    expect(lines.map(({ status }) => status)).toEqual(["succeeded", expect.anything(), "succeeded"]);
    rmSync(join(world.home, "broken"), { force: true });
    return lines[1];
  };
  expect(await outcomeOf("batch", "my.jsonl")).toMatchObject({
    status: "failed",
    message: expect.stringContaining("flaky"),
  });
  expect(await outcomeOf("resume")).toMatchObject({
    status: "failed",
    message: expect.stringContaining("could not be committed"),
  });
  expect(world.git("show", `${(await outcomeOf("resume")).branch}:m`)).toBe("work");
});
