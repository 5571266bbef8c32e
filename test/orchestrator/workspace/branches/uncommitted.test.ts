import { expect, test } from "vitest";
import { agents, bash, delegate } from "../../../support/calls.ts";
import { batch, branchWorld } from "./batch.ts";

const before = "sed -i s/one/PRIVATE/ a; seq -f PRIVATE%g 20 > notes";
const KEY = "sk-test-8f3b2a9c7d1e4f60";

test("work lands without the person's uncommitted files, or waits until those are committed", async () => {
  const tasks = [
    "sed -i s/three/3rd/ a",
    "echo more >> notes; touch b",
    "cp notes copy",
    "sed -i 's/PRIVATE/PRIVATE too/' a",
    "cp a twin",
  ];
  const world = await batch(tasks, { before });
  const { status, stdout } = await world.land();
  expect(
    [...stdout.matchAll(/Agent (\d) is left out: it builds on .* of (\w+)/g)].map(([, ...found]) => found.join()),
  ).toEqual(["2,notes", "3,notes", "4,a", "5,a"]);
  expect([status, world.changed(), world.onBranch("a")]).toEqual([1, ["a"], "one two 3rd"]);
  expect(world.sh("git log -p out")).not.toContain("PRIVATE");

  world.sh("git add -A; git commit -qm Mine");
  expect(await world.landed()).toContain(
    "It brings your own committed changes to these files, which it builds on: notes",
  );
  expect([world.subjects().length, world.onBranch("a")]).toEqual([5, "PRIVATE too two 3rd"]);
  expect(world.onBranch("notes")).toMatch(/^PRIVATE1 .* PRIVATE20 more$/);
  world.sh("git branch -qD out; echo later >> notes; git commit -qam Later");
  expect((await world.land()).stdout).toMatch(/Agent 2 is left out: it has a conflict in notes[\s\S]*Made 4 commits/);
});

test("a file that was moved leaves the person's edits behind, and an untracked one is not published so", async () => {
  const world = await batch(["mv notes moved", "mv long renamed", "rm notes; touch b"], {
    before: `${before}; echo PRIVATE >> long`,
    files: { long: Array.from({ length: 50 }, (_, line) => `line ${line}\n`).join("") },
  });
  const { stdout } = await world.land();
  expect(stdout).toMatch(/Agent 1 is left out: it builds on[\s\S]*Agent 3 landed.*\n.*also removed untracked.*: notes/);
  expect(world.changed()).toEqual(["b", "renamed"]);
  expect(world.sh("git log -p out")).not.toContain("PRIVATE");
});

test("work with a secret is left out whole", async () => {
  const world = await batch(["touch b; echo $MY_TOKEN > c"], { env: { MY_TOKEN: KEY } });
  expect(await world.land()).toMatchObject({ status: 1, stdout: expect.stringContaining("would put a secret in c.") });
  expect(world.branches()).not.toContain("out");
});

test("work lands from any HEAD, after a merge into the files, and without its own branch", async () => {
  const world = await batch(["sed -i s/two/2nd/ a", "git rm -q --cached kept; echo kept > .gitignore"], {
    files: { kept: "k" },
  });
  await world.merge();
  world.sh(
    `git branch -qD brood/${world.id()}/1; git switch -q --detach; touch z; git add z; git commit -qm Elsewhere`,
  );
  await world.landed();
  expect([world.subjects(), world.changed()]).toEqual([
    ["Elsewhere", "Task1", "Task2"],
    [".gitignore", "a", "kept", "z"],
  ]);
});

test("work that the person has committed already makes no branch, and work that is lost is named", async () => {
  const world = await batch(["touch b", "touch c"], { settings: { checkpoints: false } });
  await world.merge("1");
  world.sh(`git add b; git commit -qm Mine; git branch -qD brood/${world.id()}/2; git gc -q --prune=now`);
  const { status, stdout } = await world.land();
  expect(stdout).toMatch(
    /Agent 1 is already in HEAD.\n.*Agent 2 is left out: this repository no longer has its commit/,
  );
  expect([status, world.branches().includes("out")]).toEqual([1, false]);
});

test("a child that was synced lands once its markers are resolved, and never without what was merged before", async () => {
  const isolated = { isolation: "worktree" };
  const world = await branchWorld({
    Lead: [
      delegate("Marked", isolated),
      delegate("Partly", isolated),
      agents("merge", "1.2"),
      bash("sed -i s/one/mine/ a"),
      agents("sync", "1.1"),
      agents("sync", "1.2"),
      "Done",
    ],
    Marked: [bash("sed -i s/one/theirs/ a"), "Ok"],
    Partly: [bash("echo b > b"), "Ok"],
  });
  await world.run("Lead");
  expect((await world.land("1.1")).stdout).toContain("yet to resolve the conflict markers of its sync in a.");
  expect((await world.land("1.2")).stdout).toContain("it builds on what you had not committed of b.");
  expect(world.branches()).not.toContain("out");
});
