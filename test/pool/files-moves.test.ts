import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { agents, bash, delegate, requestsOf, userTexts, write } from "../support/calls.ts";
import { expectWhole, only } from "../support/journal.ts";
import { fault } from "../support/model.ts";
import { createPoolWorld, poolTest, useServers } from "../support/pool.ts";

const servers = useServers();
const SLOW = 180_000;

/** Replies that do not come until the test says so. */
function gate() {
  const state = { isOpen: false, reached: new Set() };
  const before = (reply) => (request) => {
    state.reached.add(request.task);
    return state.isOpen ? reply : fault("silent");
  };
  const until = (count = 1) => expect.poll(() => state.reached.size, { timeout: 45_000 }).toBe(count);
  return Object.assign(state, { before, until });
}

async function ok(world, ...args) {
  const exit = await world.brood(...args);
  expect(exit.status, exit.stderr).toBe(0);
  return exit;
}

/** Someone else's folder and store. */
function colleague(world, name) {
  const cwd = join(world.folder, name);
  mkdirSync(cwd);
  const git = (...args) => execFileSync("git", args, { cwd, env: world.env, encoding: "utf8" });
  const at = { cwd, env: { BROOD_HOME: join(world.folder, `store-${name}`) } };
  return {
    cwd,
    git,
    brood: (...args) => world.brood(...args, at),
    read: (path) => readFileSync(join(cwd, path), "utf8"),
  };
}

const repositoryOf = (world) => world.git("for-each-ref") + world.git("count-objects") + world.git("status", "--short");

poolTest(
  "a takeover restores every folder to its last finished call, sets it up again, and names what is lost",
  async () => {
    const held = gate();
    const world = await createPoolWorld(
      servers,
      {
        Lead: [
          bash("echo lead >> a.txt; rm old; git commit -qam mine; head -c 33000000 /dev/zero > large; seq 100000"),
          write("out.log", "ignored"),
          delegate("Done", { isolation: "worktree" }),
          delegate("Half", { isolation: "worktree" }),
          agents("merge", "1.2"),
          bash('git show "brood/$BROOD_RUN/1.1:done" > shown; cat ../../output/*.txt | tail -1 > last; cp made copy'),
          "ok",
        ],
        Done: [bash("echo done > done"), "ok"],
        Half: [
          bash("umask 077; echo one > half"),
          write("late", "late\n"),
          held.before(bash("cat half late > both")),
          "ok",
        ],
      },
      {
        files: { "a.txt": "start\n", old: "old\n", ".gitignore": "*.log\n" },
        settings: { worktreeSetup: "echo $MACHINE > made", checkpoints: false },
        lease: "10s",
      },
    );
    world.write("a.txt", "uncommitted\n");
    const north = await world.machine("north");
    const run = await world.send("run", "Lead");
    await held.until();
    expect((await ok(world, "diff", run)).stdout).toContain("+lead");
    await north.destroy();
    held.isOpen = true;
    const south = await world.machine("south");
    await ok(world, "wait", run);
    await south.destroy();
    expect(existsSync(north.home), "nothing was written to the dead machine's paths").toBe(false);

    const events = await world.journal(run);
    expectWhole(events);
    expect(only(events, "run.ended").at(-1).branch).toBeUndefined();
    const warnings = only(events, "warning").map(({ message }) => message);
    expect(warnings.join("\n")).toMatch(/over 32 MB.*: large\n.*ignores.*: out\.log/);
    expect(userTexts(requestsOf(world, "Half").at(-1)).join()).toMatch(/has moved.*machine-south/);
    expect(userTexts(requestsOf(world, "Lead").at(-1)).join()).toMatch(/over 32 MB.*: large/);
    const { stdout } = await ok(world, "merge", run);
    expect(["a.txt", "both", "shown", "last", "copy"].map(world.read)).toEqual([
      "uncommitted\nlead\n",
      "one\nlate\n",
      "done\n",
      "100000\n",
      "south\n",
    ]);
    expect(["old", "made", "done"].filter(world.exists), stdout).toEqual([]);
    expect(statSync(join(world.cwd, "half")).mode & 0o077).toBe(0);
    expect(existsSync(south.home)).toBe(false);
  },
  SLOW,
);

poolTest(
  "each checkout has its own merges and undos, across resumes, and another project is refused",
  async () => {
    const world = await createPoolWorld(servers, {
      Lead: [bash("echo one > one; echo one >> a.txt"), "ok", bash("echo two >> a.txt"), "ok", "forked"],
    });
    const other = colleague(world, "other");
    other.git("clone", "--quiet", world.cwd, ".");
    world.write("unpushed", "x");
    world.git("add", "unpushed");
    world.git("commit", "--quiet", "--message=Unpushed");
    const north = await world.machine("north", { pool: { lease: "20s" } });
    const run = await world.send("run", "Lead");
    await ok(world, "wait", run);
    await ok(world, "merge", run);
    rmSync(join(world.cwd, "one"));
    world.git("gc", "--quiet", "--prune=now");
    await ok(world, "resume", run, "--message", "More", "--detach");
    await ok(world, "wait", run);
    await north.destroy();

    const stranger = colleague(world, "stranger");
    stranger.git("init", "--quiet");
    stranger.git("commit", "--quiet", "--allow-empty", "--message=Another");
    expect(await stranger.brood("merge", run)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("another project"),
    });
    expect((await ok(stranger, "diff", run)).stdout).toContain("+two");

    await ok(other, "merge", run, "--branch", "work");
    expect(other.git("diff", "--name-only", "main", "work")).toBe("a.txt\none\n");
    await ok(other, "merge", run);
    expect([other.read("a.txt"), other.read("one")]).toEqual(["start\none\ntwo\n", "one\n"]);
    await ok(world, "merge", run);
    expect([world.read("a.txt"), world.exists("one")]).toEqual(["start\none\ntwo\n", false]);
    await ok(other, "undo", run);
    expect([other.git("status", "--short"), world.read("a.txt")]).toEqual(["", "start\none\ntwo\n"]);
    await ok(world, "undo", run);
    expect(world.git("status", "--short") + world.git("branch")).toBe("* main\n");

    const at = String((await world.journal(run)).length);
    expect((await ok(other, "fork", run, "--at", at, "--message", "Go on")).stdout).toBe("forked\n");
    expect((await ok(other, "events", "last")).stdout).toContain(`"cwd":"${other.cwd}"`);
    expect(existsSync(north.home)).toBe(false);
  },
  SLOW,
);

poolTest(
  "a suspended run can be exported, aborted and pruned from any folder, and what its workflow's code wrote is kept",
  async () => {
    const held = gate();
    const flow = `import { writeFileSync } from "node:fs";
      export default async ({ delegate }) => {
        await delegate({ task: "First", key: "first" });
        writeFileSync("by-code", "code\\n");
        await delegate({ task: "Second", key: "second" });
      };`;
    const world = await createPoolWorld(
      servers,
      { First: [bash("echo first >> a.txt"), "ok"], Second: [held.before("ok")] },
      { files: { "a.txt": "start\n", "flow.mjs": flow }, lease: "20s" },
    );
    const north = await world.machine("north");
    const run = await world.send("run", "--workflow", "flow.mjs", "Go");
    await held.until();
    expect((await ok(world, "prune", "--older-than", "0s", "--suspended")).stdout).toContain("1 still live");
    expect((await world.brood("merge", run, "--branch", "work")).stderr).toContain("at work");
    await ok(world, "suspend", run);
    await north.destroy();
    expect((await ok(world, "prune", "--older-than", "0s")).stdout).toContain("1 suspended");

    const before = repositoryOf(world);
    const file = join(world.folder, "run.brood");
    const nowhere = colleague(world, "nowhere");
    expect((await ok(nowhere, "prune", "--older-than", "0s", "--suspended")).stdout).toContain("1 with unmerged work");
    await ok(nowhere, "export", run, "-o", file);
    await ok(world, "abort", run);
    expectWhole(await world.journal(run));
    expect(repositoryOf(world)).toBe(before);

    const pruned = await ok(world, "prune", "--older-than", "0s");
    expect(pruned.stderr).toContain(`brood/${run}/0`);
    expect(world.git("diff", "--name-only", "main", `brood/${run}/0`)).toBe("a.txt\nby-code\n");
    for (const table of ["runs", "events", "packs", "run_files"])
      expect(await world.sql(`TABLE brood.${table}`)).toEqual([]);
    await ok(nowhere, "prune", "--older-than", "0s");
    const left = readdirSync(join(world.folder, "store-nowhere"), { recursive: true });
    expect(left.filter((name) => name.includes(run) || name.endsWith(".pack"))).toEqual([]);

    const other = colleague(world, "other");
    other.git("clone", "--quiet", world.cwd, ".");
    await ok(other, "import", file);
    held.isOpen = true;
    await ok(other, "resume", run, "--trust-run");
    await ok(other, "merge", run);
    expect([other.read("a.txt"), other.read("by-code")]).toEqual(["start\nfirst\n", "code\n"]);
    expect(existsSync(north.home)).toBe(false);
  },
  SLOW,
);

poolTest(
  "a plain folder's run that was suspended before it began is isolated too, and a prune keeps its work",
  async () => {
    const script = { Lead: [bash("echo one >> a.txt"), "ok", bash("touch more"), "ok"] };
    const world = await createPoolWorld(servers, script, { git: false, lease: "20s" });
    const run = await world.send("run", "Lead");
    await ok(world, "suspend", run);
    await ok(world, "export", run, "-o", join(world.folder, "run.brood"));
    await ok(world, "resume", run, "--detach");
    await world.machine("north");
    await ok(world, "wait", run);
    expect(world.read("a.txt")).toBe("start\n");
    await ok(world, "merge", run);
    // A merge with nothing new must not outlast the undo of the one before it.
    for (const command of ["merge", "undo", "merge"]) await ok(world, command, run);
    expect([world.read("a.txt"), world.exists(".git")]).toEqual(["start\none\n", false]);
    await ok(world, "resume", run, "--message", "More", "--detach");
    await ok(world, "wait", run);
    const { stderr } = await ok(world, "prune", "--older-than", "0s");
    expect(readFileSync(/\S+\.patch/.exec(stderr)[0], "utf8")).toContain("b/more");
  },
  SLOW,
);

poolTest(
  "a life that ends in a merge, after a closing, after a checkpoint or after its move loses and repeats no work",
  async () => {
    const world = await createPoolWorld(servers, {
      Lead: [
        bash("echo lead >> a.txt"),
        delegate("Child", { isolation: "worktree" }),
        agents("merge", "1.1"),
        bash("echo lost > lost"),
        "ok",
      ],
      Child: [bash("echo child >> a.txt"), "ok"],
    });
    await world.machine("north");
    // The database refuses the first append of each of these, and the life ends there.
    const deaths = ['"agent.ended"', '"isRecovered"', '"type":"changes.merged"%"folder"', '"files.changed"%"lost"'];
    for (const [index, pattern] of deaths.entries())
      await world.sql(`CREATE SEQUENCE tries_${index};
        CREATE FUNCTION die_${index}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
          IF NEW.body LIKE '%${pattern}%' AND NEW.body NOT LIKE '%"changes.applying"%' THEN
            IF nextval('tries_${index}') = 1 THEN RAISE 'death'; END IF;
          END IF;
          RETURN NEW;
        END $$;
        CREATE TRIGGER die_${index} BEFORE INSERT ON brood.events FOR EACH ROW EXECUTE FUNCTION die_${index}()`);
    const run = await world.send("run", "Lead");
    await ok(world, "wait", run);
    const events = await world.journal(run);
    expectWhole(events);
    expect(["run.moved", "changes.applying", "changes.merged"].map((type) => only(events, type).length)).toEqual([
      4, 2, 1,
    ]);
    await ok(world, "merge", run);
    expect([world.read("a.txt"), world.git("status", "--short")]).toEqual(["start\nlead\nchild\n", " M a.txt\n"]);
  },
  SLOW,
);

poolTest(
  "an approval outlives a move, unless its call names a path of the last machine's",
  async () => {
    const world = await createPoolWorld(
      servers,
      {
        Plain: [bash("touch plain"), "ok"],
        Absolute: [
          bash("pwd"),
          ({ messages }) => bash(`touch ${/\/[^"\\]*worktrees\/0/.exec(JSON.stringify(messages))}/old`),
          "ok",
        ],
      },
      { settings: { permissions: { ask: ["bash(touch *)"] } }, lease: "20s" },
    );
    const north = await world.machine("north");
    const runs = [await world.send("run", "Plain"), await world.send("run", "Absolute")];
    for (const run of runs) {
      const asked = async () => only(await world.journal(run), "request.opened")[0]?.request;
      await expect.poll(asked, { timeout: 45_000 }).toBeDefined();
      await ok(world, "suspend", run);
      await ok(world, "answer", run, await asked(), "allow");
    }
    await north.destroy();
    await world.machine("south");
    const results = [];
    for (const run of runs) {
      await ok(world, "resume", run);
      results.push(only(await world.journal(run), "tool.ended").at(-1));
    }
    expect(results).toMatchObject([
      { status: "ok" },
      { status: "interrupted", result: expect.stringContaining("before it began") },
    ]);
  },
  SLOW,
);
