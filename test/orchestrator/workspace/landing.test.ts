import { describe, expect, test } from "vitest";
import { agents, bash, delegate, requestsOf, write } from "../../support/calls.ts";
import { only } from "../../support/journal.ts";
import { connect } from "../../support/mcp-client.ts";
import { httpError } from "../../support/model.ts";
import { LINES, raise, reviewWorld, until } from "./checkpoints/review.ts";

describe("a person's merge", () => {
  async function batch(tasks) {
    const script = Object.fromEntries(tasks.map((step, index) => [`Task${index}`, [step, "Ok"]]));
    const world = await reviewWorld(script, { git: true, files: { a: LINES } });
    world.write("../tasks.txt", Object.keys(script).join("\n"));
    return { ...world, started: world.start("batch", "../tasks.txt", "--worktree", "--json") };
  }

  test("takes every task that succeeded, names the others, and each can be undone and merged again", async () => {
    const world = await batch([bash("sed -i s/one/ONE/ a"), bash("sed -i s/two/TWO/ a; touch b"), httpError(400)]);
    await world.started.exited;
    expect((await world.merge()).stdout).toMatch(/^Merged agent 1 .*\n- a\nMerged agent 2 .*\n- a\n- b\n$/);
    expect(only(await world.journal(), "changes.merged")).toMatchObject([{ agent: "1", by: "person" }, { agent: "2" }]);
    await world.undo("1");
    expect([world.words("a"), world.exists("b")]).toEqual(["one TWO three", true]);
    expect((await world.merge()).stdout).toMatch(/Merged agent 1 [\s\S]*Agent 2 has nothing new/);
    expect(world.words("a")).toBe("ONE TWO three");
    await world.undo();
    expect(world.git("status", "--short")).toBe("");
  });

  test("changes nothing when a later task is in conflict, and with --markers marks it", async () => {
    const world = await batch([
      bash("sed -i s/one/1st/ a; printf '\\0a' > bin"),
      bash("sed -i s/one/2nd/ a; printf '\\0b' > bin"),
    ]);
    await world.started.exited;
    expect(await world.brood("merge", "last")).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/merge of agent 2 has a conflict in a, bin, so nothing was changed.*--markers/),
    });
    expect(world.git("status", "--short")).toBe("");
    expect((await world.merge("--markers")).stdout).toMatch(/conflict markers.*: a\nNot merged, .*: bin/);
    expect([world.words("a"), world.read("bin")]).toEqual([
      "<<<<<<< your files 1st ======= 2nd >>>>>>> agent 2 two three",
      "\0a",
    ]);
  });

  test("that leaves a binary file out is not taken for whole", async () => {
    const world = await batch([bash("printf '\\0a' > bin")]);
    await world.started.exited;
    world.write("bin", "\0mine");
    await world.merge("--markers");
    expect((await world.brood("status")).stdout).toContain("Not merged");
    world.sh("rm bin");
    await world.merge();
    expect(world.read("bin")).toBe("\0a");
  });

  test("works while other tasks go on", async () => {
    const world = await batch([bash("touch first"), bash(until("go"))]);
    await world.started.event("agent.ended", { agent: "1" });
    expect((await world.merge()).stdout).toMatch(/- first\nNot taken, as not finished: 2/);
    expect(await world.brood("merge", "last", "2")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("still at work"),
    });
    world.raise("go");
    expect((await world.started.exited).status).toBe(0);
    expect((await world.stat()).files).toEqual(["added first"]);
  });

  test("during a command of the run is not taken for that command's work", async () => {
    const world = await reviewWorld(
      {
        Go: [delegate("Apart", { isolation: "worktree" }), bash(`${raise("held")}; ${until("go")}`), "Done"],
        Apart: [write("new"), "Ok"],
      },
      { git: true },
    );
    const run = world.start("run", "Go");
    await world.raised("held");
    expect(await world.brood("merge", "last")).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/brood merge \w+ 1\.1/),
    });
    await world.merge("1.1");
    world.raise("go");
    await run.exited;
    expect(only(await world.journal(), "files.changed").map(({ agent }) => agent)).toEqual(["1.1"]);
  });
});

describe("the way out of a conflict", () => {
  async function conflicted(resolution, steps) {
    const world = await reviewWorld(
      {
        Go: [
          [delegate("First", { isolation: "worktree" }), delegate("Second", { isolation: "worktree" })],
          agents("merge", "1.1"),
          agents("merge", "1.2"),
          ...steps,
          agents("send", "1.2", "Resolve"),
          agents("wait", "1.2"),
          agents("merge", "1.2"),
          "Done",
        ],
        First: [bash("echo one >> log"), "Ok"],
        Second: [bash("echo two >> log; touch second"), "Ok"],
        Resolve: [bash(resolution), "Ok"],
      },
      { git: true, files: { log: "start\n" } },
    );
    world.write("draft", "The person's, not committed");
    await world.run("Go");
    return { ...world, results: requestsOf(world, "Go").map(({ results }) => results[0]) };
  }
  const sibling = "$(git branch --list --format='%(refname:short)' '*/1.1')";

  test("sync brings markers, no merge takes them, and the resolved work is merged", async () => {
    const world = await conflicted("grep -q '<<<<<<<' log && printf 'start\\nboth\\n' > log", [
      agents("sync", "1.2"),
      agents("merge", "1.2"),
    ]);
    expect(world.results.slice(3, 6)).toEqual([
      expect.stringMatching(/conflict in log.*`sync` agent 1\.2/),
      expect.stringMatching(/conflict markers there: log/),
      expect.stringMatching(/yet to resolve the conflict markers of its sync in log, so nothing was changed/),
    ]);
    expect([world.read("log"), world.exists("second")]).toEqual(["start\nboth\n", true]);
    expect(world.sh("git log --branches --format= --name-only")).not.toContain("draft");
    expect((await world.stat("1.2")).files).toEqual(["modified log", "added second"]);
  });

  test.each([
    ["with git merge", `git merge ${sibling}; printf 'start\\nboth\\n' > log; git commit -qam Resolved`, "start both"],
    ["by hand", "printf 'start\\ntwo\\none\\n' > log", "start two one"],
  ])("a child that has resolved it %s is merged", async (_, resolution, words) => {
    expect((await conflicted(resolution, [])).words("log")).toBe(words);
  });

  test("a child that has only passed over the other line is not", async () => {
    const world = await conflicted("echo three >> log", []);
    expect([world.words("log"), world.results.at(-1)]).toEqual([
      "start one",
      expect.stringContaining("conflict in log"),
    ]);
  });

  test("an MCP client can sync too, and no commit on the branch has the person's lines between markers", async () => {
    const world = await reviewWorld(
      { Go: [bash("echo theirs > log"), "Ok"], Resolve: [bash("grep theirs log > new; mv new log"), "Ok"] },
      { git: true, files: { log: "start\n" } },
    );
    const { use } = await connect(world);
    const { id: agent } = await use("delegate", { task: "Go", isolation: "worktree" });
    world.write("log", "mine\n");
    expect(await use("agents", { action: "merge", agent })).toMatchObject({
      isError: true,
      text: expect.stringContaining("`sync`"),
    });
    await use("agents", { action: "sync", agent });
    await use("agents", { action: "send", agent, message: "Resolve" });
    await use("agents", { action: "wait", agent });
    await use("agents", { action: "merge", agent });
    expect(world.words("log")).toBe("theirs");
    expect(world.sh("git log --branches --patch")).not.toContain("mine");
  });
});

describe("flags for top-level agents", () => {
  const SCHEMA = '\uFEFF{"type": "object", "required": ["count"]}\r\n';

  test("--verify adds to the agent's own check, binds no child, and outlives a resume", async () => {
    const world = await reviewWorld(
      {
        Go: [delegate("Help"), "Done", bash("touch flag"), "Done", bash("touch own"), "Done"],
        Help: ["Ok"],
        Again: [bash("rm flag"), ...Array(4).fill("Done")],
      },
      { settings: { agents: { lead: { verify: "test -e own" } } } },
    );
    const { events, outcome } = await world.run("Go", "--verify", "test -e flag");
    expect(only(events, "tool.ended", { tool: "verify" }).map(({ agent, status }) => `${agent} ${status}`)).toEqual([
      "1 error",
      "1 error",
      "1 ok",
    ]);
    expect(outcome.status).toBe("succeeded");
    expect(await world.brood("resume", "--message", "Again")).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/Last check.*exit status 1/),
    });
  });

  test("--schema holds the answer to a file's schema, also when it is given at a resume", async () => {
    const world = await reviewWorld(
      { Go: ["{}", '{"count": 1}'], Again: ['{"count": 2}', '{"name": "x"}'] },
      { files: { "a.json": SCHEMA } },
    );
    expect((await world.brood("run", "Go", "--schema", "a.json")).stdout).toBe('{"count": 1}\n');
    world.write("b.json", '{"required": ["name"]}');
    expect((await world.brood("resume", "--message", "Again", "--schema", "b.json")).stdout).toBe('{"name": "x"}\n');
  });

  test.each([
    [["--schema", "none.json"], "--schema none.json: The file cannot be read"],
    [["--schema", "list.json"], "is an object"],
    [["--schema", "wrong.json"], "--schema: `schema` is not a JSON Schema"],
    [["--verify", " "], "Give a command"],
    [["--verify", "true", "--read-only"], "--read-only does not allow"],
    [["--worktree"], "needs a git repository"],
  ])("%j is refused before the run", async (flags, message) => {
    const world = await reviewWorld(["Done"], { files: { "list.json": "[]", "wrong.json": '{"type": "int"}' } });
    expect(await world.brood("run", "Go", ...flags)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    });
    expect(world.model.requests).toEqual([]);
  });

  test("--worktree is refused for a lead that has begun without one", async () => {
    const world = await reviewWorld(["Done"], { git: true });
    await world.run("Go");
    expect(await world.brood("resume", "--message", "More", "--worktree")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("too late"),
    });
  });
});
