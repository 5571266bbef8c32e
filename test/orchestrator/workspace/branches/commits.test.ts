import { expect, test } from "vitest";
import { commitMessage } from "../../../../orchestrator/workspace/landing/message.ts";
import { bash } from "../../../support/calls.ts";
import { only } from "../../../support/journal.ts";
import { httpError } from "../../../support/model.ts";
import { raise, until } from "../checkpoints/review.ts";
import { batch, branchWorld, startBatch } from "./batch.ts";

const KEY = "sk-test-8f3b2a9c7d1e4f60";

test("each task becomes a commit of the person's, the others are named, and nothing else of theirs is touched", async () => {
  const world = await batch(["sed -i s/one/1st/ a", "sed -i s/one/2nd/ a", [httpError(400)], "true", "touch b"]);
  world.sh("echo stashed >> a; git stash -q; echo staged > s; git add s; echo mine >> a");
  const look = () =>
    world.sh("git status --short; git stash list; git reflog; git worktree list; cat a; git ls-files -s");
  const [before, id] = [look(), world.id()];
  expect((await world.brood("status")).stdout).toContain(`brood merge ${id} --branch NAME`);

  const { status, stdout } = await world.land();
  expect(stdout.replace(/as \w{10}/g, "as X").replace(/ base=.*'/, "'")).toBe(`[1/4] Agent 1 landed as X: 1 file.
[2/4] Agent 2 is left out: it has a conflict in a.
    To resolve it, with out checked out: brood merge ${id} 2 --markers
    Then commit that with: git commit --trailer 'Brood-Work: ${id}/2'
[3/4] Agent 4 changed nothing.
[4/4] Agent 5 landed as X: 1 file.
Not taken, as not succeeded: 3.
Made 2 commits on out. With nothing to commit: 1. Left out: agent 2.
`);
  expect([status, look(), world.leftovers()]).toEqual([1, before, []]);
  expect(world.sh("git log --reverse --format='%s %an %ce' main..out")).toBe(
    "Task1 Test test@example.com\nTask5 Test test@example.com\n",
  );
  expect(only(await world.journal(), "changes.landed")).toMatchObject([
    { agent: "1", branch: "out" },
    { agent: "5", landed: world.git("rev-parse", "out").trim() },
  ]);
  expect((await world.brood("status")).stdout).toContain(
    "Committed to the branch out: agents 1, 5\nNot merged:\n  agent 2:",
  );

  world.sh("git reset -q --hard; git switch -q out");
  await world.merge("2", "--markers");
  world.sh(`echo both > a; git add a; ${/git commit .*/.exec(stdout)[0]} -qm Resolved; git switch -q main`);
  expect(await world.landed()).toContain("Made no commit. Already there: 3.");
  expect(only(await world.journal(), "changes.landed").map(({ agent }) => agent)).toEqual(["1", "5", "2"]);
});

test("a wrong call exits 2 and makes no branch", async () => {
  const world = await batch(["touch b"]);
  world.sh(`git branch taken/x; git worktree add -q ../other -b other; git symbolic-ref refs/heads/alias refs/heads/main
    git worktree add -q ../third -b rebased; cd ../third; git commit -qm Empty --allow-empty; git rebase -q -x false main 2>&1 || :`);
  const before = world.branches();
  const refusal = async (...args) => {
    const { status, stderr } = await world.brood("merge", "last", ...args);
    expect(status, stderr).toBe(2);
    return stderr;
  };
  for (const [name, why] of [
    ["main", "is checked out in"],
    ["other", "is checked out in"],
    ["rebased", "in the middle of a rebase"],
    ["alias", "stands for another"],
    ["taken", "cannot have both"],
    ["brood", "cannot have both"],
    [`brood/${world.id()}/7`, "keeps for its own"],
    ...["", "a..b", "-x", "HEAD", "@{-1}"].map((name) => [name, "not a name"]),
  ])
    expect(await refusal(`--branch=${name}`)).toContain(why);
  expect(await refusal("--verify", "true")).toContain("Add --branch");
  expect(await refusal("--branch", "out", "--markers")).toContain("conflict markers");
  world.write("../home/.gitconfig", "[user]\nuseConfigOnly = true\n");
  expect(await refusal("--branch", "out")).toContain("git config user.name");
  expect(world.branches()).toEqual(before);
});

test("a run that had no worktree has nothing to land", async () => {
  const world = await branchWorld([bash("touch b"), "Done"]);
  await world.run("Go");
  expect(await world.land()).toMatchObject({ status: 2, stderr: expect.stringContaining("in no worktree: 1.") });
});

test("a model's text keeps its # lines, and forges no trailer", async () => {
  const answer = `# Heading\n\x1b[31mred\x1b[0m\0 \u202e${KEY}\n\nSigned-off-by: Boss <b@x>\n---\n  Brood-Work: 0/1 base=0 tree=0 at=0\n\nFixes: all\n# ------------------------ >8 ------------------------\n${"long ".repeat(9000)}`;
  const world = await batch([[bash("touch b"), answer]], { env: { OPENAI_API_KEY: KEY } });
  world.sh("git config commit.cleanup strip; git config commit.verbose true");
  await world.landed();
  const message = world.sh("git log -1 --format=%B out");
  expect(message).toMatch(
    /^Task1\n\n# Heading\nred \[key\]<OPENAI_API_KEY>\n\n> Signed-off-by: Boss <b@x>\n> ---\n> {3}Brood/,
  );
  expect(message.length).toBeLessThan(4300);
  expect(world.sh("git log -1 --format=%B out | git interpret-trailers --parse")).toMatch(
    /^Brood-Work: \w{10}\/1 [^\n]+\n$/,
  );
});

test("a subject has the task's id, and a task that it cannot hold is in the body", () => {
  const trailer = { name: "r/1", base: "b", tree: "c", closedAt: 36 };
  const story = { id: "pkg-a", task: `Move it\nwith ${KEY.slice(0, 9)}\x01${KEY.slice(9)}`, answer: "Moved." };
  expect(commitMessage(story, trailer, true, { KEY })).toBe(
    "pkg-a: Move it (continued)\n\nTask: Move it\nwith [key]<KEY>\n\nMoved.\n\nBrood-Work: r/1 base=b tree=c at=10\n",
  );
});

test("the identity and the signing are those of the person's checkout", async () => {
  const world = await batch(["touch b"]);
  world.hook("../sign", 'cat >/dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo signed-by-me');
  world.write("../work.inc", `[user]\nname = Work\n[commit]\ngpgSign = true\n[gpg]\nprogram = ${world.folder}/sign\n`);
  world.sh(`git config --global includeIf.gitdir:${world.cwd}/.path ${world.folder}/work.inc`);
  await world.landed();
  expect(world.git("cat-file", "commit", "out")).toMatch(/author Work .*\ncommitter Work .*\ngpgsig signed-by-me/);
});

test("the tasks that are done land while the run is live, and the rest later", async () => {
  const world = await startBatch(["touch b", `${raise("busy")}; ${until("go")}; touch c`]);
  await Promise.all([world.started.event("agent.ended", { agent: "1" }), world.raised("busy")]);
  expect(await world.landed()).toContain("Not taken, as not finished: 2.\nMade 1 commit on out.");
  await world.started.event("changes.landed", { agent: "1" });
  expect((await world.brood("prune", "--branches")).stdout).toContain(`/1: run ${world.id()} is live.`);
  world.raise("go");
  expect((await world.started.exited).status).toBe(0);
  await world.landed();
  expect(world.subjects()).toEqual(["Task1", "Task2"]);
});

test.each([
  ["SIGINT", 130],
  ["SIGKILL", null],
])("%s during a check leaves the branch at a checked commit, and no process", async (signal, status) => {
  const world = await batch(["touch b", "touch c"]);
  const check = `if [ $BROOD_TASK = 2 ]; then ${raise("checking")}; ${until("go")}; fi`;
  const landing = world.start("merge", "last", "--branch", "out", "--verify", check);
  await Promise.all([world.raised("checking"), landing.printed(/Agent 1 landed/)]);
  landing.kill(signal);
  expect((await landing.exited).status).toBe(status);
  await expect.poll(world.leftovers).toEqual([]);
  expect(world.subjects()).toEqual(["Task1"]);
  world.raise("go");
  await world.landed("--verify", check);
  expect(world.subjects()).toEqual(["Task1", "Task2"]);
  expect(world.sh("git worktree list | wc -l").trim()).toBe("1");
});

test("two at once lose no commit and make none twice", async () => {
  const world = await branchWorld({ First: [bash("touch b"), "Ok"], Second: [bash("touch c"), "Ok"] });
  const first = (await world.run("First", "--worktree")).outcome.run;
  await world.run("Second", "--worktree");
  const held = world.start("merge", first, "--branch", "out", "--verify", `${raise("checking")}; ${until("go")}`);
  await world.raised("checking");
  const twin = world.start("merge", first, "--branch", "out");
  await twin.printed(/waits for it/);
  await world.landed();
  world.raise("go");
  expect([(await held.exited).status, (await twin.exited).status]).toEqual([0, 0]);
  expect([world.subjects(), world.changed()]).toEqual([
    ["Second", "First"],
    ["b", "c"],
  ]);
});

test("a branch that is checked out meanwhile stays as it is", async () => {
  const world = await batch(["touch b"]);
  world.git("branch", "out");
  const exit = await world.land("--verify", `git -C ${world.cwd} switch -q out`);
  expect(exit).toMatchObject({ status: 1, stderr: expect.stringContaining("is checked out in") });
  expect(world.subjects()).toEqual([]);
});
