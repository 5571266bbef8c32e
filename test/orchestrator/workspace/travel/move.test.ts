import { readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { agents, bash, delegate, hold, requestsOf, userTexts, write } from "../../../support/calls.ts";
import { expectWhole, only, parseLines } from "../../../support/journal.ts";
import { call, fault } from "../../../support/model.ts";
import { needs } from "../../../support/needs.ts";
import { createWorld } from "../../../support/world.ts";
import { elsewhere, filesIn, hasSucceeded, interrupt, move, ok } from "./elsewhere.ts";

/** A reply that does not come until the test says so. */
function gate() {
  const state = { isOpen: false, isReached: false };
  const before = (reply) => (request) => {
    state.isReached = true;
    return !state.isOpen ? fault("silent") : typeof reply === "function" ? reply(request) : reply;
  };
  return Object.assign(state, { before });
}

test("a batch goes on elsewhere, with the work of tasks that had finished, begun and not begun", async () => {
  const held = gate();
  const world = await createWorld(
    {
      One: [bash("echo one >> a; chmod +x a; git rm -q old; ln -s a link; printf '\\0\\377' > binary"), "ok"],
      Two: [bash("echo half > b; echo junk > out.log"), held.before(bash("cat b draft made > c")), "ok"],
      Three: [bash("cp a d"), "ok"],
    },
    {
      git: true,
      files: { a: "a\n", old: "old\n", ".gitignore": "*.log\n", "tasks.txt": "One\nTwo\nThree\n" },
      settings: { worktreeSetup: "echo set-up >> made" },
    },
  );
  world.write("draft", "mine\n");
  await interrupt(
    world,
    ["batch", "tasks.txt", "--worktree", "--concurrency", "1"],
    async () => held.isReached && (await hasSucceeded(world, 1)),
  );
  held.isOpen = true;
  const there = elsewhere(world);
  const refsBefore = there.git("for-each-ref") + there.git("count-objects");
  expect(await move(world, world, there)).toMatch(/Left behind, as files of agent 2 that git ignores.*: out.log/);
  for (const gone of [world.cwd, world.store]) rmSync(gone, { recursive: true });

  const ofOne = ["modified a", "added binary", "added link", "deleted old"];
  expect(filesIn(await ok(there, "diff", "--json"))).toEqual(ofOne);
  expect(filesIn(await ok(there, "diff", "last", "2", "--json"))).toEqual(["added b"]);
  await ok(there, "report", "-o", "-");
  expect(there.git("for-each-ref") + there.git("count-objects"), "only the store is written").toBe(refsBefore);

  const lines = parseLines((await ok(there, "resume")).stdout);
  const changed = lines.map(({ branch }) => there.git("diff", "--name-only", "main", branch).replaceAll("\n", " "));
  expect(changed).toEqual(["a binary link old ", "b c ", "d "]);
  expect(userTexts(requestsOf(world, "Two").at(-1))[1]).toContain(`Your files are now in ${there.store}`);
  expect(requestsOf(world, "One")).toHaveLength(2);
  expectWhole(parseLines((await ok(there, "events")).stdout));
  await ok(there, "merge", "last");
  expect([there.read("link"), there.read("c"), there.exists("old")]).toEqual([
    "a\none\n",
    "half\nmine\nset-up\n",
    false,
  ]);
  expect([there.exists("made"), there.exists("draft"), statSync(join(there.cwd, "a")).mode & 0o100]).toEqual([
    false,
    false,
    0o100,
  ]);
});

test.each([
  ["a clone", true, undefined],
  [
    "a shallow clone that lacks its commit",
    true,
    'cd project; echo later > later; git add later; git commit -qm later; git clone -q --depth 1 "file://$PWD" "../$1"',
  ],
  ["a plain folder", false, 'mkdir -p "$1/.brood" "$1/src"; printf "1\\n2\\n3\\n4\\n5\\n" > "$1/src/a"'],
])("a run that worked in the person's folder is isolated in %s", async (_, git, make) => {
  const held = gate();
  const world = await createWorld(
    {
      Lead: [
        [bash("sed -i s/1/one/ src/a; seq 100000"), delegate("Child")],
        held.before(({ messages }) => {
          const output = /long outputs in (\S+):/.exec(messages.at(-1).text)[1];
          return [bash(`cat src/a child > both; tail -qn1 ${output}/* > last`), call("read", { path: "src/key" })];
        }),
        ({ results }) => results[1],
      ],
      Child: [write("child", "child\n"), "ok"],
    },
    {
      git,
      files: { "src/a": "1\n2\n3\n4\n5\n", "src/key": "hidden\n" },
      settings: { permissions: { deny: ["read(src/key)"] } },
    },
  );
  await interrupt(world, ["run", "Lead"], () => held.isReached);
  held.isOpen = true;
  world.write("src/a", "one\n2\n3\n4\nmine\n");
  const there = elsewhere(world, "there", make);
  await move(world, world, there);
  expect(filesIn(await ok(there, "diff", "--json"))).toEqual(["added child", "modified src/a"]);
  expect((await ok(there, "resume")).stdout, "a rule holds in the copy").toMatch(/rule/);
  expect(there.exists("both")).toBe(false);
  expect(filesIn(await ok(there, "diff", "last", "1.1", "--json"))).toEqual(["added child"]);

  await ok(there, "merge", "last");
  expect(["src/a", "both", "last"].map(there.read)).toEqual([
    "one\n2\n3\n4\n5\n",
    "one\n2\n3\n4\nmine\nchild\n",
    "100000\n",
  ]);
  await ok(there, "undo", "last", "1.1");
  expect([there.exists("child"), there.exists("both")]).toEqual([false, true]);
});

test("a child's work stays merged or unmerged, and a run that comes back gets another id", async () => {
  const isolated = (task) => delegate(task, { isolation: "worktree" });
  const world = await createWorld(
    {
      Lead: [[isolated("One"), isolated("Two")], agents("merge", "1.1"), "ok"],
      More: [agents("send", "1.1", "Again"), agents("wait"), [agents("merge", "1.1"), agents("merge", "1.2")], "ok"],
      One: [write("one", "1\n"), "ok"],
      Again: [bash("echo 2 > one"), "ok"],
      Two: [write("two"), "ok"],
    },
    { git: true },
  );
  const { outcome } = await world.run("Lead");
  const there = elsewhere(world);
  await move(world, world, there);
  expect(JSON.parse((await ok(there, "status", "--json")).stdout).work).toMatchObject({
    files: [],
    unmerged: [
      { agent: "0", files: 1 },
      { agent: "1.2", files: 1 },
    ],
  });
  await ok(there, "resume", "--message", "More");
  world.git("clean", "-fq");
  await move(world, there, world);
  const [copy, original] = JSON.parse((await ok(world, "ls", "--json")).stdout).map(({ run }) => run);
  expect([original, copy === original]).toEqual([outcome.run, false]);
  await ok(world, "merge", copy, "1");
  expect([world.read("one"), world.exists("two")]).toEqual(["2\n", true]);
});

test("an imported workflow's code sees its steps' files, and runs only when it is trusted", async () => {
  const held = gate();
  const flow = `import { readFileSync } from "node:fs";
    export default async ({ delegate }) => {
      await delegate({ key: "1", task: "First" });
      await delegate({ key: "2", task: "Second" });
      await delegate({ key: "3", task: "Third", isolation: "worktree" });
      return readFileSync("notes", "utf8");
    };`;
  const world = await createWorld(
    {
      First: [write("notes", "1\n"), "ok"],
      Second: [held.before(bash("echo 2 >> notes")), "ok"],
      Third: [bash("cp notes copy"), "ok"],
    },
    { git: true, files: { "flow.mjs": flow } },
  );
  await interrupt(world, ["run", "Go", "--workflow", "flow.mjs"], () => held.isReached);
  held.isOpen = true;
  const there = elsewhere(world);
  await move(world, world, there);
  expect((await there.brood("resume")).stderr).toContain(`the workflow "${there.cwd}/flow.mjs"`);
  expect((await ok(there, "resume", "--trust-run")).stdout).toBe("1\n2\n");
  await ok(there, "merge", "last");
  expect([there.read("notes"), there.read("copy")]).toEqual(["1\n2\n", "1\n2\n"]);
});

test("an imported run keeps its restrictions, and brings no command, approval or looser limit", async () => {
  const world = await createWorld(
    { Task: [bash("touch $TMPDIR/called"), "ok"] },
    {
      git: true,
      files: { "tasks.jsonl": '{"task":"Task","verify":"touch $TMPDIR/own"}' },
      settings: { permissions: { ask: ["bash"] } },
    },
  );
  world.write("../night.yaml", "limits: { turns: 9 }");
  const flags = ["--verify", "touch $TMPDIR/flag", "--config", "../night.yaml", "--tools", "bash", "--timeout", "9h"];
  await ok(world, "batch", "tasks.jsonl", "--detach", ...flags);
  await expect.poll(async () => (await world.brood("status")).stdout).toContain("needs approval");
  await ok(world, "suspend");
  await ok(world, "answer", "last", "r1", "allow");
  const there = elsewhere(world);
  await move(world, world, there);
  world.configure({ timeouts: { run: "1h" } });

  const { status, stderr } = await there.brood("resume");
  expect([status, stderr]).toEqual([
    2,
    expect.stringMatching(/--verify "touch.*--config .*night.yaml.*a task's verify, "touch.*--trust-run/s),
  ]);
  const given = await there.brood("resume", "--verify", "true", "--config", join(world.folder, "night.yaml"));
  expect([given.status, /--verify|--config/.test(given.stderr)]).toEqual([2, false]);
  const again = await ok(
    there,
    "resume",
    "--json",
    "--verify",
    "touch $TMPDIR/own",
    "--config",
    join(world.folder, "night.yaml"),
  );
  expect(only(parseLines(again.stdout), "run.started")[0].flags).toEqual({
    tools: ["bash"],
    verify: "touch $TMPDIR/own",
    config: join(world.folder, "night.yaml"),
  });
  expect(["called", "flag", "own"].map((name) => world.exists(`../tmp/${name}`))).toEqual([false, false, true]);
});

test("an export is refused for a live run, and for a secret in any version of a file unless that is allowed", async () => {
  const token = "ghp_7Hq2LmX9vB4nR8sT1wY6zC3dF5gJ0kPa";
  const held = gate();
  const world = await createWorld([bash("rm notes.txt"), held.before("ok")], {
    git: true,
    files: { "notes.txt": `token ${token}\n`, other: "-----BEGIN PRIVATE KEY-----" },
    env: { GITHUB_TOKEN: token, APP_KEY: "-----BEGIN PRIVATE KEY-----\nZk3j9Qw8Lm2Xv7Rt5Yb1Nc4Hd6Fg0Ps" },
  });
  const file = join(world.folder, "run.brood");
  await interrupt(
    world,
    ["run", "Go"],
    async () => held.isReached && /is live.*brood suspend/.test((await world.brood("export", "-o", file)).stderr),
    "SIGKILL",
  );
  const refused = await world.brood("export", "-o", file);
  expect([refused.status, refused.stderr, world.exists(file)]).toEqual([
    2,
    expect.stringMatching(/a secret in: notes.txt\. /),
    false,
  ]);
  expect((await world.brood("export", "-o", "no/run.brood", "--with-secrets")).stderr).toMatch(
    /Cannot write .*no\/run.brood \(ENOENT\)/,
  );
  await ok(world, "export", "-o", file, "--with-secrets");
  expect([statSync(file).mode & 0o777, readFileSync(file).length > 0]).toEqual([0o600, true]);
});

test("without checkpoints, what was saved since the run began is its work", async () => {
  const world = await createWorld([bash("echo work >> a; rm b"), "ok"], {
    git: true,
    files: { a: "", b: "" },
    settings: { checkpoints: false },
  });
  world.write("draft", "mine");
  await world.run("Go");
  const there = elsewhere(world);
  expect(await move(world, world, there)).toMatch(/count as its work.*: a, b\n/);
  await ok(there, "merge", "last", "--branch", "work");
  expect(there.git("diff", "--name-status", "main", "work")).toBe("M\ta\nD\tb\n");
});

test("a copy with the same id in another store leaves the original's processes alone", async () => {
  const held = gate();
  const world = await createWorld([held.before(hold()), ({ results }) => results[0]], { git: true });
  await interrupt(world, ["run", "Go"], () => held.isReached);
  held.isOpen = true;
  const there = elsewhere(world);
  await move(world, world, there);
  const original = world.start("resume", "--json");
  await expect.poll(() => world.exists("held")).toBe(true);
  await ok(there, "abort", "last");
  world.write("go", "");
  expect(only(parseLines((await original.exited).stdout), "tool.ended")).toMatchObject([{ status: "ok" }]);
});

test("a run from a folder that git lacks goes on, lands twice from two checkouts, and outlasts a prune", async () => {
  const world = await createWorld([bash("echo 1 > ../a"), "ok", bash("echo 2 > ../a"), "ok"], { git: true });
  await ok(world, "run", "Go", "-C", ".brood");
  const there = elsewhere(world);
  await move(world, world, there);
  await ok(there, "merge", "last", "--branch", "out");
  await ok(there, "resume", "--message", "More");
  const third = elsewhere(world, "third", 'git clone -q --no-local there "$1"');
  await move(world, there, third);
  await ok(third, "merge", "last", "--branch", "out");
  expect([third.git("rev-list", "--count", "main..out"), third.git("show", "out:a")]).toEqual(["2\n", "2\n"]);

  const fourth = elsewhere(world, "fourth");
  await move(world, there, fourth);
  expect((await ok(fourth, "wait")).stderr).not.toContain("on the branch");
  await ok(fourth, "prune", "--older-than", "0s");
  expect(fourth.git("show", `${fourth.git("branch", "--list", "brood/*").trim()}:a`)).toBe("2\n");
});

test("a repository that cannot give or take a run is refused in words", async () => {
  const world = await createWorld([bash("touch made"), "ok"], { git: true, files: { "deep/file": "far" } });
  world.git("config", "uploadpack.allowFilter", "true");
  const partial = elsewhere(world, "partial", 'git clone -q --filter=blob:none --sparse "file://$PWD/project" "$1"');
  await ok(partial, "run", "Go", "--worktree");
  expect((await partial.brood("export", "-o", "../run.brood")).stderr).toContain("git fetch --refetch --no-filter");
  partial.git("fetch", "-q", "--refetch", "--no-filter");
  await ok(partial, "export", "-o", "../run.brood");
  const other = elsewhere(world, "other", 'git init -q --object-format=sha256 "$1"');
  expect(await other.brood("import", "../run.brood")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("by sha256"),
  });
});

needs(
  "bwrap",
  "socat",
  "rg",
)("a sandboxed run of a project within a checkout stays confined, and its filter is applied once", async () => {
  const held = gate();
  const world = await createWorld(
    [bash("echo more >> a.up"), held.before(bash('touch "$HOME/escaped"; cp a.up copy')), "ok"],
    {
      git: true,
      files: { "app/.brood/config.yaml": "{}", "app/a.up": "old\n", ".gitattributes": "*.up filter=mark\n" },
    },
  );
  for (const [name, command] of Object.entries({ clean: "sed s/^/#/", smudge: "sed s/^#//" }))
    world.git("config", "--global", `filter.mark.${name}`, command);
  world.git("add", "--renormalize", ".");
  world.git("commit", "-qm", "Filter");
  await interrupt(world, ["run", "Go", "--sandbox", "-C", "app"], () => held.isReached);
  held.isOpen = true;
  const there = elsewhere(world);
  await ok(world, "export", "-C", "app", "-o", "../../run.brood");
  await ok(there, "import", "../run.brood");
  await ok(there, "resume");
  await ok(there, "merge", "last");
  expect([there.read("app/a.up"), there.read("app/copy"), world.exists("../home/escaped")]).toEqual([
    "old\nmore\n",
    "old\nmore\n",
    false,
  ]);
});

test("a read-only run stays so, and reads the checkout that it has come to", async () => {
  const held = gate();
  const world = await createWorld(
    [held.before(call("read", { path: "a" })), ({ results, tools }) => `${tools.includes("bash")} ${results[0]}`],
    { git: true, files: { a: "here" } },
  );
  await interrupt(world, ["run", "Go", "--read-only"], () => held.isReached);
  held.isOpen = true;
  const there = elsewhere(world, "there", 'mkdir "$1"; echo there > "$1/a"');
  await move(world, world, there);
  expect((await ok(there, "resume")).stdout).toMatch(/^false .*there/s);
});
