import { expect, test } from "vitest";
import { bash } from "../../../support/calls.ts";
import { batch, branchWorld, continued } from "./batch.ts";

const SHOUT =
  "for f in $(git diff --cached --name-only --diff-filter=d); do tr a-z A-Z < $f > t; mv t $f; git add $f; done";

test("nothing lands twice, whatever became of its lines, until the branch loses the commit", async () => {
  const world = await batch(["sed -i s/one/first/ a", "echo b > b"]);
  const forget = world.saveStore();
  world.hook(".git/hooks/pre-commit", SHOUT);
  await world.landed();
  world.sh(`rm .git/hooks/pre-commit; touch z; git add z; git commit -qm Newer; git rebase -q main out
    git revert --no-edit HEAD; echo rewritten > a; git commit -qam Rewritten; git switch -q main`);
  forget();
  expect(await world.landed()).toContain("Made no commit. Already there: 2.");
  world.sh("git branch -f out out~3");
  expect(await world.landed()).toContain("Made 1 commit on out. Already there: 1.");
  world.sh("git branch -qD out");
  expect(await world.landed()).toContain("Made 2 commits on out.");
});

test("a clone that has only origin's branch goes on from that", async () => {
  const world = await batch(["sed -i s/one/first/ a", "echo b > b"]);
  const forget = world.saveStore();
  world.hook(".git/hooks/pre-commit", SHOUT);
  await world.landed("1");
  world.sh(
    "mv ../project ../origin; git clone -q --no-local ../origin ../project; cd ../project; git fetch -q origin 'refs/heads/brood/*:refs/heads/brood/*'",
  );
  forget();
  expect(await world.landed()).toMatch(/Agent 1 is already on origin\/out.\n.*Agent 2 landed/);
  expect([world.subjects(), world.onBranch("a")]).toEqual([["Task1", "Task2"], "FIRST TWO THREE"]);
});

test("a continued agent adds only its further work, also on lines that a hook reformatted", async () => {
  const world = await continued(["echo x > b; echo c > c", "echo y >> b", "echo z >> b", "rm b c"], {
    before: "echo mine >> a",
  });
  world.hook(".git/hooks/pre-commit", SHOUT);
  await world.landed();
  world.sh(
    "git worktree add -q ../out out; cd ../out; git rm -q c; git commit -qm 'No c'; cd ../project; git worktree remove ../out",
  );
  await world.goOn();
  expect((await world.brood("status")).stdout).not.toContain("Committed to");
  await world.landed();
  await world.goOn();
  await world.landed();
  expect([world.changed(), world.onBranch("b")]).toEqual([["b"], "X Y Z"]);
  await world.goOn();
  await world.landed();
  expect(await world.landed()).toContain("Made no commit.");
  expect([world.changed(), world.subjects()]).toEqual([[], ["Work", "No c", ...Array(3).fill("Work (continued)")]]);
});

test("further work never overwrites what the person made of the same lines", async () => {
  const world = await continued(["echo x > b", "echo y >> b"]);
  await world.landed();
  world.sh("git switch -q out; echo mine > b; git commit -qa --amend --no-edit; git switch -q main");
  await world.goOn();
  expect((await world.land()).stdout).toContain("it has a conflict in b");
  expect(world.onBranch("b")).toBe("mine");
});

test("further work lands when the earlier work's own tree is gone", async () => {
  const world = await continued(["echo x > b; echo c > c", "echo y >> b; rm c; git commit -qa --amend -m Amended"]);
  world.sh("touch z; git add z; git commit -qm Newer");
  await world.landed();
  const tree = world.git("rev-parse", `brood/${world.id()}/1^{tree}`).trim();
  await world.goOn();
  world.sh(`git reflog expire --expire=now --all; git gc -q --prune=now; ! git cat-file -e ${tree}`);
  await world.landed();
  expect([world.changed(), world.onBranch("b")]).toEqual([["b"], "x y"]);
});

test("the journal stands in for a trailer that a hook removed", async () => {
  const world = await batch(["echo b > b"]);
  world.hook(".git/hooks/pre-commit", SHOUT);
  world.hook(".git/hooks/commit-msg", 'echo Plain > "$1"');
  await world.landed();
  expect(await world.landed()).toContain("Already there: 1.");
});

test("the same agent of another run is not taken for a continued one", async () => {
  const world = await branchWorld({ First: [bash("touch b"), "Ok"], Second: [bash("touch c"), "Ok"] });
  for (const task of ["First", "Second"]) {
    await world.run(task, "--worktree");
    await world.landed();
  }
  expect([world.subjects(), world.changed()]).toEqual([
    ["First", "Second"],
    ["b", "c"],
  ]);
});
