import { expect, test } from "vitest";
import { needs } from "../../../support/needs.ts";
import { batch } from "./batch.ts";

test("the person's hooks run from an ignored folder, and never an agent's", async () => {
  const planted =
    "mkdir -p .hooks; printf '#!/bin/sh\\nexit 1' > .hooks/pre-commit; chmod +x .hooks/*; git add -f .hooks";
  const world = await batch([planted, "echo bad > b", "echo low > c"], { files: { ".gitignore": ".hooks\n" } });
  world.git("config", "core.hooksPath", ".hooks");
  world.hook(
    ".hooks/pre-commit",
    `if [ -e b ]; then touch junk; git add junk; echo "b is bad"; exit 1; fi
    if [ -e c ]; then echo LOW > c; git add -A; fi
    touch litter; echo unstaged >> a`,
  );
  world.hook(".hooks/prepare-commit-msg", 'echo Prepared-by: me >> "$1"');
  world.hook(".hooks/commit-msg", 'echo Checked-by: me >> "$1"');
  world.hook(".hooks/post-commit", 'echo $BROOD_TASK >> "$TMPDIR/posted"');
  const { status, stdout } = await world.land("--verify", 'test -z "$(git status --porcelain)"');
  expect(stdout).toContain(
    "Agent 2 is left out: git commit, which runs your hooks, exited with status 1.\n    | b is bad\n",
  );
  expect([status, world.changed(), world.onBranch("c")]).toEqual([1, [".hooks/pre-commit", "c"], "LOW"]);
  expect(world.sh("git log -1 --format='%(trailers:keyonly)' out")).toBe("Brood-Work\nPrepared-by\nChecked-by\n\n");
  expect(world.read("../tmp/posted")).toBe("1\n3\n");
});

test("a check sees the commit's files and the set-up's, no key, and nothing that an earlier one left", async () => {
  const world = await batch(["touch b", "touch c", "touch d; : > .gitignore"], {
    files: { ".gitignore": "modules\nbuilt\n" },
    env: { OPENAI_API_KEY: "sk-test-8f3b2a9c7d1e4f60" },
  });
  world.configure({ worktreeSetup: 'mkdir modules; touch modules/x "made [1]"; echo once >> "$TMPDIR/log"' });
  world.hook(".git/hooks/pre-commit", "git add -A");
  const check = `echo $BROOD_TASK $OPENAI_API_KEY * >> "$TMPDIR/log"; touch built litter; sleep 600 &
    git switch -qc side$BROOD_TASK; seq 100000; [ $BROOD_TASK != 2 ]`;
  const { status, stdout } = await world.land("--verify", check);
  expect(world.read("../tmp/log")).toBe(
    "once\n1 a b made [1] modules\n2 a b c made [1] modules\n3 a b d made [1] modules\n",
  );
  expect(stdout).toMatch(/Agent 2 is left out: the check exited with status 1.\n( {4}\| \d+\n){19} {4}\| 100000\n/);
  expect([status, world.changed(), world.leftovers()]).toEqual([1, [".gitignore", "b", "d"], []]);
  expect(world.sh("git log -1 --format=%s side2")).toBe("Task2\n");
});

test("a check has a time limit, a set-up runs only if needed, and no branch is made if nothing lands", async () => {
  const world = await batch(["touch b"]);
  world.configure({ timeouts: { tool: "1s" } });
  expect(await world.land("--verify", "sleep 600")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("the check did not finish in 1s"),
  });
  world.configure({ worktreeSetup: "echo no network; exit 7" });
  expect(await world.land("--verify", "true")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("worktreeSetup exited with status 7, so no commit was made.\nno network"),
  });
  expect(world.branches()).not.toContain("out");
  await world.landed();
  expect([world.changed(), world.leftovers()]).toEqual([["b"], []]);
});

needs(
  "bwrap",
  "socat",
  "rg",
)("the check of a sandboxed run is sandboxed too", async () => {
  const world = await batch(["touch b"], { flags: ["--sandbox"] });
  const check = `[ "$(git status --porcelain)" = "" ] && [ -e b ] && touch built "$TMPDIR/x" && [ $BROOD_TASK = 1 ]`;
  const outside = await world.land("--verify", `touch ${world.cwd}/outside`);
  expect([outside.status, world.exists("outside")], outside.stderr).toEqual([1, false]);
  expect((await world.land("--verify", check)).stdout).toContain("Made 1 commit");
});

test("a task is left out if a hook unstages one of its files, and lands if a formatter changes one back", async () => {
  const world = await batch(["touch b data.bin", "touch c; echo >> a"]);
  world.hook(".git/hooks/pre-commit", "git reset -q -- '*.bin'; git checkout -q HEAD -- a");
  const { status, stdout } = await world.land();
  expect(stdout).toMatch(
    /Agent 1 is left out: your hooks left out of its commit: data.bin.*changed these files back: a\n/s,
  );
  expect([status, world.changed()]).toEqual([1, ["c"]]);
});

test("git is left with no worktree of a landing, also where it links one by a relative path", async () => {
  const world = await batch(["touch b"]);
  // What `worktree.useRelativePaths` has git write, from 2.48 on.
  const relink = `d=$(git rev-parse --absolute-git-dir)
    node -p 'path.relative(...process.argv.slice(1))' "$d" "$PWD/.git" > "$d/gitdir"`;
  await world.landed("--verify", relink);
  expect(world.git("worktree", "list", "--porcelain").match(/^worktree /gm)).toHaveLength(1);
});
