import { expect, test } from "vitest";
import { install, runProgram } from "../../../library/install.ts";
import { agents, bash, delegate, requestsOf, write } from "../../../support/calls.ts";
import { only } from "../../../support/journal.ts";
import { connect } from "../../../support/mcp-client.ts";
import { call } from "../../../support/model.ts";
import { edit, LINES, raise, reviewWorld } from "./review.ts";

test("a run ends with a digest of its work, and status has the same", async () => {
  const world = await reviewWorld(
    {
      Go: [
        edit("a", "one", "ONE\nmore"),
        bash("printf '\\0' > bin"),
        delegate("Apart", { isolation: "worktree" }),
        "Done",
      ],
      Apart: [write("new"), "Ok"],
    },
    { git: true, files: { a: LINES } },
  );
  const { stderr, outcome } = await world.run("Go", "--verify", "test -e bin");
  const id = outcome.run;
  const digest = `Changed 2 files, +2 -1:
  modified  +2 -1  a
  added            bin
Last check, by agent 1: \`test -e bin\` exited 0.
To review: brood diff ${id}   To take it back: brood undo ${id}
Not merged:
  agent 1.1: 1 file, on the branch brood/${id}/1.1
To review: brood diff ${id} 1.1   To merge: brood merge ${id} 1.1
`;
  expect(stderr).toContain(`${digest}Run ${id} succeeded: `);
  expect((await world.brood("status")).stdout).toContain(digest);
  expect((await world.brood("wait")).stderr).toContain(digest);
  expect(JSON.parse((await world.brood("status", "--json")).stdout).work).toMatchObject({
    files: [
      { path: "a", added: 2, removed: 1 },
      { path: "bin", added: null },
    ],
    lastCheck: { tool: "verify", exitStatus: 0 },
    unmerged: [{ agent: "1.1", files: 1 }],
  });
  await world.merge("1.1");
  expect((await world.brood("status")).stdout).not.toContain("Not merged");
  await world.undo("1.1");
  expect((await world.brood("status")).stdout).toMatch(/Not merged[\s\S]*have been undone/);
});

test.each([
  ["a child", ["run", "Go"], "1.1"],
  ["a child of a lead in a worktree", ["run", "Go", "--worktree"], "1.1"],
  ["a batch's task", ["batch", "tasks.txt", "--worktree"], "1"],
])("a suspended run's digest names the finished worktree of %s", async (_, command, agent) => {
  const linger = bash(`${raise("busy")}; sleep 300`);
  const world = await reviewWorld(
    { Go: [delegate("Apart", { isolation: "worktree" }), linger], Apart: [write("new"), "Ok"], Linger: [linger] },
    { git: true, files: { "tasks.txt": "Apart\nLinger\n" } },
  );
  const run = world.start(...command, "--json");
  await run.event("agent.ended");
  await world.raised("busy");
  run.kill("SIGINT");
  const { status, stderr } = await run.exited;
  expect(status).toBe(130);
  expect(stderr).toContain(`Not merged:\n  agent ${agent}: 1 file`);
});

test("a suspended run's summary names the work in a worktree that is still open, and how to see it", async () => {
  const world = await reviewWorld(
    { Go: [edit("a", "one", "1"), bash("sleep 600")] },
    { git: true, files: { a: LINES } },
  );
  const run = world.start("run", "Go", "--worktree", "--json");
  await run.event("tool.started", { tool: "bash" });
  run.kill("SIGINT");
  const [, command] = /Unfinished work is in 1 open worktree\. To review: brood (.*)/.exec((await run.exited).stderr);
  expect((await world.brood(...command.split(" "))).stdout).toContain("-one\n+1\n");
});

async function reportOf(steps, more = {}) {
  const world = await reviewWorld({ Go: [delegate("Work", more), "Done"], Work: steps }, { files: { a: LINES } });
  const { events } = await world.run("Go");
  expect(only(events, "agent.ended", { agent: "1.1" })[0].result).toBe(steps.at(-1));
  return only(events, "tool.ended", { tool: "delegate" })[0].result;
}

test("a receipt has the files, a failed check behind later commands, and what was stopped", async () => {
  const steps = [edit("a", "one", "1"), bash("exit 7"), bash("sleep 60 &"), bash("touch b"), "All tests pass."];
  expect(await reportOf(steps)).toBe(`All tests pass.

[agent 1.1]

What Brood recorded:
- Files: modified a; added b
- Earlier: \`exit 7\` failed with exit status 7
- Last: \`sleep 60 &\` exited 0; \`touch b\` exited 0
- Stopped by Brood: what \`sleep 60 &\` had left running`);
});

test("a check that passed in the end is no failure, and no change is said", async () => {
  const check = bash('test -e "$TMPDIR/ok" || { touch "$TMPDIR/ok"; exit 1; }');
  expect(await reportOf([check, check, "Fixed it."])).toMatch(
    /recorded:\n- No file changed\.\n- Last: `test .*` exited 0$/,
  );
});

test("a check that passes in another folder does not hide its failure", async () => {
  const steps = [bash("test -e a", { cwd: ".brood" }), bash("test -e a"), "All tests pass."];
  expect(await reportOf(steps)).toContain(
    "- Last: `test -e a` in .brood failed with exit status 1; `test -e a` exited 0",
  );
});

test("there is no receipt for a child that only read, or for an answer with a schema", async () => {
  expect(await reportOf([call("read", { path: "a" }), "Read it."])).toBe("Read it.\n\n[agent 1.1]");
  expect(await reportOf([bash("touch b"), "{}"], { schema: { type: "object" } })).toBe("{}");
});

test("a child that is continued has a receipt for its new work alone", async () => {
  const world = await reviewWorld({
    Go: [delegate("Work"), agents("send", "1.1", "More"), agents("wait", "1.1"), "Done"],
    Work: [write("old"), "Ok"],
    More: [write("new"), "Ok"],
  });
  await world.run("Go");
  expect(requestsOf(world, "Go").at(-1).results[0]).toMatch(/- Files: added new$/);
});

test("a parent gets a child's diff, less the files that a rule keeps from it", async () => {
  const world = await reviewWorld(
    { Go: [delegate("Work"), agents("diff", "1.1"), "Done"], Work: [bash("sh change.sh"), "Ok"] },
    {
      files: { a: LINES, private: "hidden\n", "change.sh": "sed -i s/two/TWO/ a; echo x >> private" },
      settings: { permissions: { deny: ["read(private)"] } },
    },
  );
  await world.run("Go");
  const [diff] = requestsOf(world, "Go").at(-1).results;
  expect(diff).toMatch(/- a \(modified, \+1 -1\)[\s\S]*\n-two\n\+TWO\n[\s\S]*A rule guards .*private/);
  expect(diff).not.toContain("hidden");
});

test("an MCP client gets the receipt, the diff without secrets or guarded files, and can undo and redo", async () => {
  const token = "t0ken-5ecret-12345";
  const world = await reviewWorld([bash("echo $MY_TOKEN > made; echo x >> private"), "Done"], {
    env: { MY_TOKEN: token },
    files: { private: "hidden\n" },
    settings: { permissions: { deny: ["read(private)"] } },
  });
  const { use } = await connect(world);
  const { text, id: agent } = await use("delegate", { task: "Go" });
  expect(text).toContain("- Files: added made");
  expect((await use("agents", { action: "diff", agent })).text).toMatch(
    /\+\[key\]<MY_TOKEN>\n\[A rule guards private\.\]\n$/,
  );
  expect((await use("agents", { action: "undo", agent })).text).toContain("made (removed)");
  expect(world.exists("made")).toBe(false);
  await use("agents", { action: "redo", agent });
  expect(world.read("made")).toBe(`${token}\n`);
  expect(only(await world.journal(), "changes.undone")).toMatchObject([{ by: "agent" }]);
});

test("a program can diff, merge and undo", async () => {
  const world = await reviewWorld([write("made", "new\n"), "Done"], { git: true });
  await world.run("Go", "--worktree");
  install(world);
  const { printed } = await runProgram(
    world,
    `const run = await open("last");
    const { patch, files } = await run.diff("1");
    const refused = await run.undo({ redo: true }).catch((error) => error.name);
    print([patch.includes("+new"), files, refused, (await run.merge()).files, (await run.undo()).files]);`,
  );
  expect(printed).toEqual([
    true,
    [{ path: "made", change: "added", added: 1, removed: 0 }],
    "UsageError",
    [{ path: "made", change: "added" }],
    [{ path: "made", change: "deleted" }],
  ]);
});
