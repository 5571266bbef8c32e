import { renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { agents, bash, delegate, requestsOf, write } from "../support/calls.ts";
import { only } from "../support/journal.ts";
import { call } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

const isolated = (task) => delegate(task, { isolation: "worktree" });
const echo = ({ results }) => results.join("\n");
const branchesOf = (world) =>
  world.git("branch", "--list", "brood/*", "--format=%(refname:short)").split("\n").filter(Boolean);
const worktreesOf = (world) => world.git("worktree", "list").trim().split("\n");

test("children start from uncommitted files, and merging touches no commit, index or stash", async () => {
  const world = await createWorld(
    {
      Lead: [
        [isolated("Top"), isolated("Bottom"), isolated("Clash"), isolated("Idle")],
        agents("merge", "1.1"),
        agents("merge", "1.2"),
        agents("merge", "1.3"),
        echo,
      ],
      Top: [bash("sed -i 1s/.*/top/ list; cat draft > copy; rm staged"), "ok"],
      Bottom: [bash("sed -i '$s/.*/bottom/' list; git commit -qam mine"), "ok"],
      Clash: [bash("sed -i 1s/.*/clash/ list; touch extra"), "ok"],
      Idle: ["nothing to do"],
    },
    { git: true, files: { list: "1\n2\n3\n4\n5\n" } },
  );
  world.write("draft", "untracked");
  world.write("staged", "staged");
  world.git("add", "staged");
  const untouched = () => [
    world.git("rev-parse", "HEAD"),
    world.git("ls-files", "--stage"),
    world.git("stash", "list"),
  ];
  const before = untouched();
  const { events, outcome } = await world.run("Lead");

  expect([world.read("list"), world.read("copy"), world.exists("staged"), world.exists("extra")]).toEqual([
    "top\n2\n3\n4\nbottom\n",
    "untracked",
    false,
    false,
  ]);
  expect(untouched()).toEqual(before);
  expect(outcome.result).toMatch(/conflict in list/);
  const branch = (agent) => `brood/${events[0].run}/${agent}`;
  expect(requestsOf(world, "Lead")[1].results[0]).toContain(branch("1.1"));
  expect(branchesOf(world)).toEqual(["1.1", "1.2", "1.3"].map(branch));
  expect(world.git("show", `${branch("1.3")}:list`)).toMatch(/^clash/);
  expect(worktreesOf(world)).toHaveLength(1);
});

test("a continued child goes on from its branch, and a grandchild's work reaches the top through it", async () => {
  const world = await createWorld(
    {
      Lead: [
        isolated("Child"),
        agents("merge", "1.1"),
        agents("send", "1.1", "More"),
        agents("wait"),
        agents("merge", "1.1"),
        "done",
      ],
      Child: [write("a", "one"), "ok", isolated("Leaf"), agents("merge", "1.1.1"), "ok"],
      Leaf: [bash("echo $(cat a) two $(cat ready) > a"), "ok"],
    },
    { git: true, files: { ".gitignore": "ready" }, settings: { worktreeSetup: "echo set-up > ready" } },
  );
  await world.run("Lead");
  expect([world.read("a"), world.exists("ready")]).toEqual(["one two set-up\n", false]);
});

test.each([
  ["its crash", (_, worker) => process.kill(worker, "SIGKILL")],
  ["its abort", (world) => world.brood("abort", "last", "1.1")],
  [
    "prune",
    async (world, _, run) => {
      run.kill("SIGKILL");
      await run.exited;
      await world.brood("prune", "--older-than", "0s", "--suspended");
    },
  ],
])("a child's work survives %s", async (_, strike) => {
  const world = await createWorld(
    { Lead: [isolated("Child"), "done"], Child: [write("work", "kept"), bash("sleep 300"), "ok"] },
    { git: true },
  );
  const run = world.start("run", "--json", "Lead");
  await run.event("tool.started", { tool: "bash" });
  await strike(world, (await run.event("attempt.started", { agent: "1.1" })).pid, run);
  await run.exited;
  expect(world.git("show", `${branchesOf(world)[0]}:work`)).toBe("kept");
  expect(worktreesOf(world)).toHaveLength(1);
});

test("no repository, no commit and a failing set-up are each named", async () => {
  const world = await createWorld(
    { Lead: [isolated("Child"), echo] },
    { settings: { worktreeSetup: "echo no-lock-file; false" } },
  );
  expect((await world.run("Lead")).outcome.result).toMatch(/needs a git repository/);
  world.git("init", "--quiet");
  expect((await world.run("Lead")).outcome.result).toMatch(/needs a commit/);
  world.git("commit", "--quiet", "--allow-empty", "--message=Start");
  const { events, outcome } = await world.run("Lead");
  expect(outcome.result).toMatch(/Cause: setup.*no-lock-file/s);
  expect([only(events, "model.started", { agent: "1.1" }), branchesOf(world)]).toEqual([[], []]);
});

test("what the set-up made is no part of the work, though git does not ignore it", async () => {
  const world = await createWorld(
    {
      Lead: [[isolated("Busy"), isolated("Idle")], agents("merge", "1.1"), "done"],
      Busy: [bash("cp modules made; sed -i 1s/.*/mine/ lock"), "ok"],
      Idle: ["ok"],
    },
    { git: true, files: { lock: "1\n2\n3\n4\n" }, settings: { worktreeSetup: "echo ready > modules; echo 5 >> lock" } },
  );
  await world.run("Lead");
  expect(world.git("status", "--short")).toBe(" M lock\n?? made\n");
  expect([world.read("lock"), world.read("made")]).toEqual(["mine\n2\n3\n4\n", "ready\n"]);
  expect(branchesOf(world)).toHaveLength(1);
});

test("rules guard the original's files from a worktree too, and the project's own folder within it", async () => {
  const world = await createWorld(
    {
      Lead: [isolated("Child"), "done"],
      Child: [() => [call("read", { path: join(world.cwd, "app/keys/a") }), call("read", { path: "../keys/a" })], "ok"],
    },
    {
      git: true,
      files: {
        "app/.brood/config.yaml": "permissions: { deny: ['read(keys/**)'] }",
        "app/keys/a": "",
        "app/src/b": "",
      },
    },
  );
  await world.run("Lead", "-C", "app/src");
  expect(requestsOf(world, "Child")[1].results).toEqual(Array(2).fill(expect.stringContaining("denied")));
});

test("a merge into one worktree does not count as a merge into the project", async () => {
  const world = await createWorld(
    {
      Lead: [isolated("Child"), agents("merge", "1.1.1"), "done"],
      Child: [isolated("Leaf"), agents("merge", "1.1.1"), "ok"],
      Leaf: [write("leaf"), "ok"],
    },
    { git: true },
  );
  await world.run("Lead");
  expect(world.exists("leaf")).toBe(true);
});

test("a run that is resumed as read-only neither merges nor continues a worktree", async () => {
  const world = await createWorld(
    {
      Lead: [isolated("Child"), "done", [agents("merge", "1.1"), agents("send", "1.1", "More")], echo],
      Child: [write("work"), "ok"],
    },
    { git: true },
  );
  await world.run("Lead");
  const { stdout } = await world.brood("resume", "--read-only", "--message", "Go on");
  expect(stdout).toMatch(/merges nothing.*\n.*--read-only does not allow/);
  expect(world.exists("work")).toBe(false);
});

test("the person is told the branch of a top-level agent, in a run and in a batch", async () => {
  const world = await createWorld(
    { Work: [write("work"), "ok"] },
    { git: true, files: { tasks: "Work" }, settings: { agents: { lead: { isolation: "worktree" } } } },
  );
  const { stderr } = await world.run("Work");
  expect(stderr).toContain(`Its work is on the branch ${branchesOf(world)[0]}.`);
  const { branch } = JSON.parse((await world.brood("batch", "tasks")).stdout);
  expect(world.git("show", `${branch}:work`)).toBe("x");
});

test("prune keeps work that it cannot commit, and goes on with the other runs", async () => {
  const world = await createWorld(
    { Quick: ["done"], Lead: [isolated("Child")], Child: [write("work", "kept"), bash("sleep 300")] },
    { git: true },
  );
  await world.run("Quick");
  const run = world.start("run", "--json", "Lead");
  await run.event("tool.started", { tool: "bash" });
  const { worktree } = await run.event("agent.created", { agent: "1.1" });
  run.kill("SIGINT");
  await run.exited;
  renameSync(worktree.repository, join(world.folder, "moved"));
  expect(await world.brood("prune", "--older-than", "0s", "--suspended")).toMatchObject({
    status: 1,
    stdout: "Deleted 1 of 2 runs.\n",
    stderr: expect.stringContaining("is gone"),
  });
  expect(world.read(join(worktree.path, "work"))).toBe("kept");
});

test("a child that undoes all its merged work can be merged again", async () => {
  const world = await createWorld(
    {
      Lead: [
        isolated("Child"),
        agents("merge", "1.1"),
        agents("send", "1.1", "Undo"),
        agents("wait"),
        agents("merge", "1.1"),
        "done",
      ],
      Child: [call("read", { path: "a" }), write("a", "changed"), "ok", write("a", "first"), "ok"],
    },
    { git: true, files: { a: "first" } },
  );
  const { events } = await world.run("Lead");
  expect(only(events, "changes.merged")).toMatchObject(Array(2).fill({ files: [{ path: "a", change: "modified" }] }));
  expect([world.read("a"), branchesOf(world)]).toEqual(["first", []]);
});

test("a grandchild is continued in its parent's worktree, which opens and closes again for it", async () => {
  const world = await createWorld(
    {
      Lead: [
        isolated("Child"),
        [agents("send", "1.1.1", "More"), agents("send", "1.1.2", "More")],
        agents("wait"),
        agents("merge", "1.1.1"),
        "done",
      ],
      Child: [[delegate("Leaf a"), delegate("Leaf b")], "ok"],
      "Leaf a": [write("a", "one"), "ok", bash("cat ready >> a"), "ok"],
      "Leaf b": ["ok", bash("cp ready b"), "ok"],
    },
    { git: true, settings: { worktreeSetup: "echo set-up >> ready" } },
  );
  await world.run("Lead");
  expect(requestsOf(world, "Lead")[3].results[0]).toMatch(/until you merge agent 1\.1\. It changes:\n- a\n- b/);
  expect([world.read("a"), world.read("b"), world.exists("ready")]).toEqual(["oneset-up\n", "set-up\n", false]);
  expect(worktreesOf(world)).toHaveLength(1);
});

test("a store inside the repository stays out of snapshots, and a child's file tools out of the original", async () => {
  const world = await createWorld(
    {
      Lead: [[isolated("Child"), bash("git clean -qfd")], agents("merge", "1.1"), "done"],
      Child: [() => [write(join(world.cwd, "sub/new"), "astray"), write("new", "meant"), bash("ls -A")], "ok"],
    },
    { git: true, files: { "sub/a": "" } },
  );
  world.env.BROOD_HOME = join(world.cwd, "store");
  await world.run("Lead");
  expect(requestsOf(world, "Child")[1].results).toEqual([
    expect.stringMatching(/outside it.*You probably mean .*worktrees\/1\.1\/sub\/new$/),
    expect.stringContaining("Created"),
    ".git\nnew\nsub\n",
  ]);
  expect(world.git("status", "--short")).toBe("?? new\n");
});

test("neither git's filters nor a commit message get a key, from a supervisor or from prune", async () => {
  const KEY = "sk-made-up-0123456789";
  const task = `Child \x1b]0;title\x07\x1b[31m${"x".repeat(45)}${KEY}`;
  const providers = { lab: { api: "anthropic", baseUrl: "http://127.0.0.1:9", apiKeyEnv: "LAB_KEY" } };
  const world = await createWorld(
    {
      Lead: [isolated(task), isolated("Slow")],
      Child: [write("m"), "ok"],
      Slow: [write("m"), write("notes.log"), bash("sleep 300")],
    },
    {
      git: true,
      files: { ".gitattributes": "m filter=noting\n", ".gitignore": "*.log" },
      env: { LAB_KEY: KEY, HEADER: `Bearer ${KEY}` },
      settings: { providers, passEnv: ["LAB_KEY"] },
    },
  );
  world.git("config", "filter.noting.clean", "env >> ~/seen; cat");
  const run = world.start("run", "--json", "Lead");
  await run.event("tool.started", { tool: "bash" });
  run.kill("SIGINT");
  await run.exited;
  const { stderr } = await world.brood("prune", "--older-than", "0s", "--suspended");
  expect(world.read(join(/kept in (.*): notes.log/.exec(stderr)[1], "notes.log"))).toBe("x");
  expect(world.read(join(world.home, "seen"))).toMatch(/worktrees\/1\.1.*worktrees\/1\.2/s);
  expect(world.read(join(world.home, "seen"))).not.toContain(KEY);
  expect(world.git("log", "-1", "--format=%s", branchesOf(world)[0])).toMatch(/^Agent 1\.1: Child x+\[key\]<\w+…\n$/);
});

test("a build that makes and removes files fails no snapshot", async () => {
  const build = bash("(while :; do touch tmp{1..200}; rm tmp*; done) &");
  const world = await createWorld(
    { Lead: [[build, ...Array(4).fill(isolated("Child"))], "done"], Child: ["ok"] },
    { git: true },
  );
  expect(only((await world.run("Lead")).events, "agent.ended", { status: "succeeded" })).toHaveLength(5);
});
