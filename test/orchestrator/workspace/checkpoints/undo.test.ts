import { expect, test } from "vitest";
import { bash, delegate, userTexts, write } from "../../../support/calls.ts";
import { only } from "../../../support/journal.ts";
import { call } from "../../../support/model.ts";
import { asOrdinaryUser } from "../../../support/program.ts";
import { edit, LINES, raise, reviewWorld, until } from "./review.ts";

const TWO_CHILDREN = {
  Go: [delegate("First"), delegate("Second"), "Done", "Fine"],
  First: [bash("sed -i s/one/ONE/ a; touch first"), "Ok"],
  Second: [edit("a", "two", "TWO"), write("second"), "Ok"],
};

async function worked() {
  const world = await reviewWorld(TWO_CHILDREN, { files: { a: LINES } });
  await world.run("Go");
  return world;
}

test("an undo lists its files, is in the journal, and leaves the run as it ended", async () => {
  const world = await worked();
  const { stdout, stderr } = await world.undo("1.1");
  expect(stdout).toBe("Took back the changes of agent 1.1:\n- a (changed)\n- first (removed)\n");
  expect(stderr).toMatch(/brood undo \w+ 1\.1 --redo/);
  expect((await world.journal()).at(-1)).toMatchObject({
    type: "changes.undone",
    agent: "1.1",
    by: "person",
    files: [
      { path: "a", change: "modified" },
      { path: "first", change: "deleted" },
    ],
  });
  expect(JSON.parse((await world.brood("ls", "--json")).stdout)[0].status).toBe("succeeded");
  expect((await world.stat()).files).toEqual(["modified a", "added second"]);
  expect((await world.diff()).stdout).not.toContain("ONE");
  expect((await world.undo("1.1")).stdout).toContain("nothing to undo");
});

test("a part of an undo can be redone, and several undos at once", async () => {
  const world = await worked();
  await world.undo();
  await world.undo("1.2", "--redo");
  expect([world.words("a"), world.sh("ls")]).toEqual(["one TWO three", "a\nsecond\n"]);
  await world.undo("1.2");
  await world.undo("--redo");
  expect([world.words("a"), world.sh("ls")]).toEqual(["ONE TWO three", "a\nfirst\nsecond\n"]);
});

test("a redo does not bring back what the person had removed before the undo", async () => {
  const world = await worked();
  world.sh("rm first");
  await world.undo();
  await world.undo("--redo");
  expect(world.sh("ls")).toBe("a\nsecond\n");
});

test("a conflict names its files and changes none", async () => {
  const world = await worked();
  world.write("second", "Mine now");
  expect(await world.brood("undo", "last")).toMatchObject({
    status: 1,
    stderr: "brood: There is a conflict with other changes to second, so nothing was changed.\n",
  });
  expect([world.words("a"), world.sh("ls")]).toEqual(["ONE TWO three", "a\nfirst\nsecond\n"]);
});

test("--after takes the seq that show prints", async () => {
  const world = await worked();
  const [, seq] = (await world.brood("show", "last", "1.2")).stdout.match(/→ edit .*\[seq (\d+)\]/);
  await world.undo("--after", seq);
  expect([world.words("a"), world.sh("ls")]).toEqual(["ONE TWO three", "a\nfirst\n"]);
  expect(await world.brood("undo", "last", "--after", "9999")).toMatchObject({ status: 2 });
  expect(await world.brood("undo", "last", "1.7")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('no agent "1.7"'),
  });
});

test("the person's later edit follows a file back to its old name", async () => {
  const world = await reviewWorld([bash("mv a b"), "Done"], { files: { a: LINES } });
  await world.run("Go");
  world.sh("sed -i s/three/MINE/ b");
  await world.undo();
  expect([world.sh("ls"), world.words("a")]).toEqual(["a\n", "one two MINE"]);
});

test("a lead that goes on is told of an undo", async () => {
  const world = await worked();
  await world.undo("1.1");
  await world.brood("resume", "--message", "Again");
  expect(userTexts(world.model.requests.at(-1)).join("\n")).toMatch(/have been taken back in: a, first/);
});

test("while an agent works it is refused, and in a suspended run it is not", async () => {
  const world = await reviewWorld([write("made"), bash(`${raise("held")}; ${until("never")}`)]);
  const run = world.start("run", "Go");
  await world.raised("held");
  expect(await world.brood("undo", "last")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("still at work"),
  });
  expect((await world.stat()).files).toEqual(["added made"]);
  run.kill("SIGTERM");
  await run.exited;
  await world.undo();
  expect(world.exists("made")).toBe(false);
});

test("changes that someone else cut into are shown one after another, and that is said", async () => {
  const between = () => {
    world.write("a", "mine\n");
    return bash("echo second > a");
  };
  const world = await reviewWorld([bash("echo first > a"), between, "Done"], { files: { a: "old\n" } });
  await world.run("Go");
  const { stdout, stderr } = await world.diff();
  expect(stdout.match(/^[-+]\w+/gm)).toEqual(["-old", "+first", "-mine", "+second"]);
  expect(stderr).toMatch(/several patches.*: a/);
});

test("one agent's share of a worktree can be taken out of that worktree's merge", async () => {
  const world = await reviewWorld(
    {
      Go: [delegate("Outer", { isolation: "worktree" }), call("agents", { action: "merge", agent: "1.1" }), "Done"],
      Outer: [edit("a", "one", "ONE"), delegate("Inner"), "Ok"],
      Inner: [bash("sed -i s/three/THREE/ a; touch inner"), "Ok"],
    },
    { git: true, files: { a: LINES } },
  );
  const { events } = await world.run("Go");
  expect(only(events, "changes.merged")).toHaveLength(1);
  expect((await world.diff("1.1.1")).stdout.match(/^\+\w+/gm)).toEqual(["+THREE"]);
  await world.undo("1.1.1");
  expect([world.words("a"), world.exists("inner")]).toEqual(["ONE two three", false]);
  expect((await world.diff()).stdout.match(/^\+\w+/gm)).toEqual(["+ONE"]);
  await world.undo();
  expect(world.git("status", "--short")).toBe("");
});

test("a redo after a retry restores the latest undo, and leaves the first attempt out", async () => {
  const world = await reviewWorld({ Go: [write("n", "first"), "Done", write("n", "second"), "Done"] });
  await world.run("Go");
  await world.undo();
  await world.brood("resume", "--message", "Once more");
  await world.undo();
  expect((await world.undo("--redo")).stdout).toMatch(/n \(restored\)\n.*stays out/);
  expect(world.read("n")).toBe("second");
});

test("a file that a sibling has moved is named, and counts as not undone", async () => {
  const world = await reviewWorld({
    Go: [delegate("First"), delegate("Second"), "Done"],
    First: [write("src/n"), "Ok"],
    Second: [bash("mv src lib"), "Ok"],
  });
  await world.run("Go");
  expect((await world.undo("1.1")).stdout).toMatch(/^No file was changed\.\n.*moved elsewhere since: src\/n/);
  expect((await world.stat()).files).toEqual(["added lib/n"]);
  await world.undo();
  expect(world.sh("ls")).toBe("");
});

test("a child's share of the lead's worktree can be redone, and is in effect again after a new merge", async () => {
  const world = await reviewWorld(
    { Go: [write("b"), delegate("Inner"), "Done"], Inner: [edit("a", "one", "ONE"), "Ok"] },
    { git: true, files: { a: LINES } },
  );
  await world.run("Go", "--worktree");
  await world.merge();
  await world.undo("1.1");
  await world.undo("--redo");
  expect(world.words("a")).toBe("ONE two three");
  for (const step of [() => world.undo("1.1"), world.undo, world.merge]) await step();
  expect((await world.stat()).files).toEqual(["modified a", "added b"]);
  expect((await world.brood("status")).stdout).not.toContain("undone");
  await world.undo("1.1");
  expect(world.words("a")).toBe("one two three");
});

test("a file that the run made read-only is taken back too", async () => {
  const world = await reviewWorld([bash("echo new > a; chmod 444 a"), "Done"], { files: { a: "old" } });
  await world.run("Go");
  const user = asOrdinaryUser(world.folder);
  expect(await world.undo(user)).toMatchObject({ stdout: expect.stringContaining("a (changed)") });
  expect([world.read("a"), world.sh("stat -c %a a")]).toEqual(["old", "644\n"]);
});
