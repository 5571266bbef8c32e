import { expect, test } from "vitest";
import { batch, branchWorld, continued } from "./batch.ts";

async function prune(world, ...flags) {
  const { status, stdout, stderr } = await world.brood("prune", "--branches", ...flags);
  expect(status, stderr).toBe(0);
  return stdout
    .replace(/ \(was \w+\)/g, "")
    .replace(/brood\/\w{10}\//g, "#")
    .replace(/work\/\w{10}\//g, "work/");
}

test.each([
  ["stored", ":"],
  ["no longer stored", 'rm -rf "$BROOD_HOME"'],
])("only branches whose present work is on one of the person's go, of a run that is %s", async (_, forget) => {
  const names = ["b", "c", "d", "e", "f", "g", "h", "i"];
  const world = await batch([...names.map((name) => `echo ${name} > ${name}`), "touch j; echo more >> notes"], {
    before: "echo mine > notes",
  });
  const own = `brood/${world.id()}`;
  world.hook(".git/hooks/pre-commit", "echo hooked >> a; [ ! -e b ] || echo B > b; git add -u");
  for (const agent of ["1", "5", "6"]) await world.landed(agent);
  await world.merge("8", "--branch", "deleted");
  await world.merge("7");
  world.sh(`rm .git/hooks/pre-commit; git branch -qD deleted; git branch brood/mine
    git merge -q ${own}/2; git cherry-pick ${own}/3; git merge -q --no-edit ${own}/9
    git worktree add -q ../other -b squashed main; cd ../other; git merge -q --squash ${own}/4 2>&1; git commit -qm Squashed
    git update-ref refs/remotes/origin/squashed HEAD; git update-ref refs/remotes/origin/${own}/7 ${own}/7
    git switch -q ${own}/5; touch extra; git add extra; git commit -qm Extra; git switch -q ${own}/6; git branch -qD squashed
    ${forget}`);
  expect(await prune(world)).toBe(`Removed #1.
Removed #2.
Removed #3.
Removed #4.
Kept #5: it has more than what has landed of it.
Kept #6: it is checked out in ${world.folder}/other.
Kept #7: its work is on no branch of yours.
Kept #8: its work is on no branch of yours.
Kept #9: the agent has work that this branch lacks, in refs/brood-work/9.
Removed 4 of Brood's 9 branches.
`);
  expect(world.branches()).toEqual([...[5, 6, 7, 8, 9].map((agent) => `${own}/${agent}`), "brood/mine", "main", "out"]);
  expect(world.sh("git for-each-ref --format='%(refname:lstrip=3)' refs/brood-work")).toBe("5\n6\n7\n8\n9\n");
});

test("a stored run can still be reviewed, merged and continued, also after git's garbage collection", async () => {
  const world = await continued(["echo x > b", "echo y >> b"], { before: "echo mine >> a" });
  await world.landed();
  expect(await prune(world)).toBe("Removed #1.\nRemoved Brood's only branch.\n");
  world.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
  expect((await world.stat("1")).files).toEqual(["added b"]);
  await world.merge();
  await world.goOn();
  expect(await prune(world)).toBe("Kept #1: it has more than what has landed of it.\nKept Brood's only branch.\n");
  await world.landed();
  expect([world.read("b"), world.onBranch("b")]).toEqual(["x\n", "x y"]);
  expect(await prune(world, "--older-than", "1ms")).toMatch(/^Removed #1.\n.*\nDeleted 1 of 1 run/);
  expect(await prune(world)).toBe("Brood has no branch here.\n");
  expect(world.sh("git for-each-ref --format='%(refname)'")).toBe("refs/heads/main\nrefs/heads/out\n");
});

test("it needs to be told what to prune, and a repository for branches", async () => {
  const world = await branchWorld({}, { git: false });
  for (const flags of [[], ["--branches"], ["--branches", "--suspended"]])
    expect((await world.brood("prune", ...flags)).status).toBe(2);
});
