import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { signal } from "../../../../system/processes.ts";
import { bash, delegate, write } from "../../../support/calls.ts";
import { only } from "../../../support/journal.ts";
import { call } from "../../../support/model.ts";
import { BROOD } from "../../../support/world.ts";
import { changesIn, edit, LINES, raise, reviewWorld, until } from "./review.ts";

const runFolder = (world) => join(world.store, "runs", readdirSync(join(world.store, "runs"))[0]);

describe("whose a change is", () => {
  test("each call has its own, before its end, and a save between two calls is nobody's", async () => {
    const save = (next) => () => {
      world.sh("sed -i s/three/MINE/ a; echo mine > mine");
      return next;
    };
    const world = await reviewWorld(
      [edit("a", "one", "ONE"), save(bash("sed -i s/two/TWO/ a; mv b c")), write("d"), "Done"],
      { files: { a: LINES, b: "b\n" } },
    );
    const { events } = await world.run("Go");
    expect(changesIn(events)).toEqual([
      "1 edit: modified a",
      "1 bash: added c deleted b modified a",
      "1 write: added d",
    ]);
    for (const { seq, toolCallId } of only(events, "files.changed"))
      expect(seq).toBeLessThan(only(events, "tool.ended", { toolCallId })[0].seq);
    expect((await world.diff()).stdout).not.toMatch(/mine/i);
    await world.undo();
    expect([world.words("a"), world.sh("ls")]).toEqual(["one two MINE", "a\nb\nmine\n"]);
  });

  test("a run that only reads makes no store and ends with one line", async () => {
    const world = await reviewWorld([call("read", { path: "a" }), "Done"], { files: { a: "a" }, git: true });
    const { stderr } = await world.run("Go");
    expect(readdirSync(runFolder(world))).not.toContain("checkpoints");
    expect(stderr).toMatch(/succeeded after.*\nRun \w+ succeeded[^\n]*\n$/);
  });

  test("a large project's first checkpoint begins beside the first request, unless no command can run", async () => {
    const reply = Promise.withResolvers();
    const world = await reviewWorld([() => reply.promise], { git: true });
    world.sh("seq -f %0200.0f 2000 | xargs touch; git add --all");
    const run = world.start("run", "--json", "Go");
    await run.event("checkpoint.taken");
    reply.resolve("Done");
    expect((await run.exited).status).toBe(0);
    await world.run("Go", "--read-only");
    expect(world.sh(`ls -d ${world.store}/runs/*/checkpoints | wc -l`)).toBe("1\n");
  });

  test("commands that overlap are both named, while an edit between them has its author", async () => {
    const world = await reviewWorld(
      {
        Go: [[delegate("First"), delegate("Second"), delegate("Third")], "Done"],
        First: [bash(`${raise(1)}; ${until(3)}; touch first; ${raise("1done")}; ${until("2done")}`), "Ok"],
        Second: [bash(`${raise(2)}; ${until("1done")}; touch second; ${raise("2done")}`), "Ok"],
        Third: [
          () => Promise.all([world.raised(1), world.raised(2)]).then(() => write("third")),
          () => {
            world.raise(3);
            return "Ok";
          },
        ],
      },
      { git: true },
    );
    const { events } = await world.run("Go");
    expect(changesIn(events)).toEqual(["1.3 write: added third", "null null: added first added second"]);
    expect(
      only(events, "files.changed")[1]
        .candidates.map(({ agent }) => agent)
        .sort(),
    ).toEqual(["1.1", "1.2"]);
    const doubt = /not known whether agent 1\.[12] or agent 1\.[12] changed: first, second/;
    expect((await world.stat("1.1")).notes).toMatch(doubt);
    expect(
      only(events, "tool.ended", { tool: "delegate" })
        .map(({ result }) => doubt.test(result))
        .sort(),
    ).toEqual([false, true, true]);

    expect(await world.brood("undo", "last", "1.1")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("--uncertain"),
    });
    expect(world.sh("ls")).toBe("first\nsecond\nthird\n");
    await world.undo("1.1", "--uncertain");
    expect(world.sh("ls")).toBe("third\n");
    await world.undo("1.1", "--redo");
    await world.undo("1");
    expect(world.sh("ls")).toBe("");
  });

  test.each(["", "setsid"])("a write between calls may be a background process's: %j", async (prefix) => {
    const job = `${prefix} sh -c '${until("go")}; touch late; ${raise("wrote")}; sleep 60' >/dev/null 2>&1 &`;
    const between = async () => {
      world.raise("go");
      await world.raised("wrote");
      return bash("touch own");
    };
    const world = await reviewWorld([bash(job), between, "Done"]);
    const { events } = await world.run("Go");
    expect(only(events, "files.changed")).toMatchObject([
      { agent: null, maybePerson: true, files: [{ path: "late" }], candidates: [{ agent: "1", background: true }] },
      { agent: "1", toolCallId: null, files: [{ path: "own" }] },
    ]);
    expect((await world.undo()).stdout).toMatch(
      /own \(removed\)\n.*background process of agent 1 or someone outside the run changed: late/,
    );
    expect(world.sh("ls")).toBe("late\n");
  });

  test("a save while a call waits for approval is not that call's", async () => {
    const world = await reviewWorld([bash("touch made"), "Done"], { settings: { permissions: { ask: ["bash"] } } });
    await world.brood("run", "--detach", "Go");
    await world.start("events", "--follow").event("request.opened");
    world.write("mine", "");
    await world.brood("answer", "last", "r1", "allow");
    await world.brood("wait");
    expect((await world.stat()).files).toEqual(["added made"]);
  });

  test("an extension's tool is recorded, and Brood's own output in the project is not", async () => {
    const extension = `import { writeFileSync } from "node:fs";
      export default (api) => api.registerTool({ name: "make", description: "Makes", parameters: { type: "object" },
        replaySafe: true, execute: async () => (writeFileSync("made", ""), "Made") });`;
    const world = await reviewWorld([call("make", {}), bash("echo Hello"), "Done"]);
    world.write("../make.js", extension);
    world.configure({ extensions: [join(world.folder, "make.js")] });
    await world.spawn(["sh", "-c", '"$@" run --json Go > events.jsonl 2> log', "sh", ...BROOD]).exited;
    expect(changesIn(await world.journal())).toEqual(["1 make: added made"]);
  });
});

describe("when processes die", () => {
  async function killed(target) {
    const world = await reviewWorld([bash(`echo half > half; ${raise("held")}; sleep 60`), "Done"]);
    const run = world.start("run", "--json", "Go");
    await world.raised("held");
    const pulse = () => world.sh(`stat -c %.3Y ${runFolder(world)}/checkpoints/pulse`);
    await expect.poll(pulse).not.toBe(pulse());
    const { pid } = await run.event("attempt.started");
    if (target === "worker") process.kill(pid, "SIGKILL");
    else if (target === "suspend") run.kill("SIGTERM");
    else for (const each of world.leftovers()) signal(each.pid, "SIGKILL");
    await run.exited;
    return world;
  }

  test.each(["worker", "suspend"])("what the command had changed is its own: %s", async (target) => {
    expect(changesIn(await (await killed(target)).journal())).toEqual(["1 bash: added half"]);
  });

  test("the draft of a write that was cut short does not stay in the project", async () => {
    const stall = `import fs from "node:fs";
      const { renameSync } = fs;
      fs.renameSync = (from, to) => (to.endsWith("/made") ? process.kill(process.pid, "SIGKILL") : renameSync(from, to));`;
    const world = await reviewWorld([write("made"), "Done"], { files: { "stall.mjs": stall } });
    const { events } = await world.run("Go", { env: { NODE_OPTIONS: `--import=${join(world.cwd, "stall.mjs")}` } });
    expect(only(events, "attempt.started")).toHaveLength(2);
    expect(world.sh("ls -A")).toBe(".brood\nstall.mjs\n");
  });

  test("after kill -9 the resume records it, and doubts what was saved since", async () => {
    const world = await killed("all");
    expect((await world.stat()).notes).toContain("Not on record yet");
    const diedAt = Date.now();
    await expect.poll(() => Date.now() - diedAt).toBeGreaterThan(500);
    world.write("mine", "");
    expect((await world.brood("resume")).status).toBe(0);
    expect(changesIn(await world.journal())).toEqual(["1 bash: added half", "null null: added mine"]);
    await world.undo();
    expect(world.sh("ls")).toBe("mine\n");
  });
});

test("a folder that the person moves after kill -9 is not taken for the command's", async () => {
  const world = await reviewWorld([bash(`echo more >> src/a; ${raise("held")}; sleep 60`)], {
    files: { "src/a": "mine\n" },
  });
  const run = world.start("run", "Go");
  await world.raised("held");
  for (const { pid } of world.leftovers()) signal(pid, "SIGKILL");
  await run.exited;
  const diedAt = Date.now();
  await expect.poll(() => Date.now() - diedAt).toBeGreaterThan(500);
  world.sh("mv src lib");
  expect((await world.brood("undo", "last")).status).toBe(1);
  expect(world.read("lib/a")).toBe("mine\nmore\n");
});

describe("what a checkpoint takes", () => {
  async function after(before, command, options = {}) {
    const world = await reviewWorld([...[command].flat().map((each) => (each.tool ? each : bash(each))), "Done"], {
      git: true,
      ...options,
    });
    world.sh(before);
    await world.run("Go");
    return world;
  }

  test("bytes as they are: no filter or hook runs, and the repository is untouched", async () => {
    const world = await reviewWorld([bash("printf 'b\\r\\n' > crlf; rm latin"), "Done"], { git: true });
    world.sh(`printf 'a\\r\\n' > crlf; printf 'caf\\351 $Id$\\n' > latin; echo '* text=auto ident filter=spy' > .gitattributes
      git config --global filter.spy.clean 'touch ../ran; cat'; git config --global core.autocrlf input
      printf '#!/bin/sh\\ntouch ../ran\\n' > ../post-index-change; chmod +x ../post-index-change
      git config --global core.hooksPath ${world.folder}`);
    const repository = () => world.sh("find .git -type f | sort | xargs cksum");
    const before = repository();
    await world.run("Go");
    expect(await world.spawn(["sh", "-c", '"$@" diff > ../patch', "sh", ...BROOD]).exited).toMatchObject({ status: 0 });
    expect(readFileSync(join(world.folder, "patch"), "latin1")).toContain("-a\r\n+b\r\n");
    expect(readFileSync(join(world.folder, "patch"), "latin1")).toContain("-caf\xe9 $Id$\n");
    await world.undo();
    expect([world.read("crlf"), readFileSync(join(world.cwd, "latin"), "latin1")]).toEqual(["a\r\n", "caf\xe9 $Id$\n"]);
    expect([repository(), world.exists("../ran")]).toEqual([before, false]);
  });

  test("ignored files only when a tool wrote them or git tracks them", async () => {
    const world = await after(
      "printf '*.log\\ndist\\n' > .gitignore; echo local >> .git/info/exclude; mkdir dist; echo old > dist/app; git add -f dist",
      [
        "touch a.log local; rm -r dist",
        write("b.log"),
        "mkdir dist; echo new > dist/app; echo more >> b.log; touch dist/other",
      ],
    );
    expect(await world.stat()).toEqual({ files: ["added b.log", "modified dist/app"], notes: "" });
  });

  test.each([
    ["a rule is removed", "echo .env > .gitignore", ": > .gitignore"],
    [
      "a rule that ignores itself is removed",
      "mkdir v; echo '*' > v/.gitignore; mv .env v",
      "rm v/.gitignore; touch new",
    ],
    ["it is changed as its rule is removed", "echo .env > .gitignore", "rm .gitignore; sed -i s/KEY/KEY/ .env"],
  ])("an undo does not delete a file that only came into view: %s", async (_, before, command) => {
    const world = await after(`echo KEY > .env; ${before}`, command);
    await world.undo();
    expect(world.sh("find . -name .env | xargs cat")).toBe("KEY\n");
  });

  test.each([
    [
      "an ignored one that is moved",
      "echo app/.env > .gitignore; mkdir app; touch app/a; echo KEY > app/.env",
      "mv app server",
      "server/.env",
    ],
    ["a large one that is packed", "truncate -s 40M data", "gzip data; echo > .gitignore", "data.gz"],
  ])("an undo keeps the only copy of a file: %s", async (_, before, command, copy) => {
    const world = await after(`touch .gitignore; ${before}`, command);
    expect((await world.diff()).stdout).not.toContain("KEY");
    expect((await world.undo()).stdout).toContain(copy);
    expect(world.exists(copy)).toBe(true);
  });

  test("what a repository tracks, also an inner one or since a checkout, but not what its own settings ignore", async () => {
    const world = await after(
      `echo build > .gitignore; git init -q sub; mkdir sub/build build; echo old > sub/build/rules; git -C sub add -f build
      git switch -qc other; touch build/app; git add -f build; git commit -qm App; git switch -q main
      echo notes > ../ignored; git config core.excludesFile "$PWD/../ignored"`,
      ["echo new > sub/build/rules; touch notes", "git switch -q other", "echo new > build/app"],
    );
    expect((await world.stat()).files).toEqual(["modified build/app", "modified sub/build/rules"]);
  });

  test("a private folder comes back private, and a .git that is left alone is named", async () => {
    const world = await after(
      "mkdir -m 700 keys; touch keys/a; git init -q lib; touch lib/a",
      "rm -r keys; mv lib vendor",
    );
    expect((await world.undo()).stdout).toMatch(/keep theirs.*: vendor/);
    expect(world.sh("stat -c %a keys lib")).toBe("700\n755\n");
  });

  test("a cache that ignores itself is no change", async () => {
    const world = await after("true", "mkdir .cache; echo '*' > .cache/.gitignore; touch .cache/a");
    expect((await world.stat()).files).toEqual([]);
  });

  test("files in a repository inside the folder", async () => {
    const world = await after(
      "git init -q inner; echo old > inner/a",
      "echo new > inner/a; git init -q made; touch made/b",
    );
    expect((await world.stat()).files).toEqual(["modified inner/a", "added made/b"]);
    await world.undo();
    expect([world.read("inner/a"), world.exists("made/b")]).toEqual(["old\n", false]);
  });

  test("whole permissions, so that a private file comes back private", async () => {
    const world = await after("echo a > key; chmod 600 key; echo b > open", ["rm key", "chmod 640 open"]);
    expect((await world.stat()).notes).toMatch(/Only the permissions.*: open/);
    await world.undo();
    expect(world.sh("stat -c %a key open")).toBe("600\n644\n");
  });

  test("the whole checkout from a project inside it, with paths from that project", async () => {
    const world = await reviewWorld([bash("touch here ../there"), "Done"], {
      git: true,
      files: { "pkg/.brood/x": "" },
    });
    const inside = (...args) => world.brood("-C", "pkg", ...args);
    await inside("run", "Go");
    expect((await inside("diff", "--stat")).stdout).toMatch(/\.\.\/there\n.* here\n/);
    expect((await inside("diff")).stdout).toMatch(/a\/there[\s\S]*a\/pkg\/here/);
    await inside("undo", "last");
    expect(world.git("status", "--short")).toBe("");
  });

  test("a folder that its repository ignores", async () => {
    const world = await reviewWorld([bash("touch made"), "Done"], {
      git: true,
      files: { ".gitignore": "tmp\n", "tmp/a": "" },
    });
    await world.brood("-C", "tmp", "run", "Go");
    expect((await world.stat()).files).toEqual(["added tmp/made"]);
  });

  test("a file that is too large, or outside the project, is named and left", async () => {
    const world = await after("echo small > grows; truncate -s 40M big", [
      "truncate -s 40M grows; rm big",
      "touch new",
      write("../outside"),
    ]);
    const { files, notes } = await world.stat();
    expect(files).toEqual(["added ../outside", "deleted big", "modified grows", "added new"]);
    expect(notes).toMatch(/not on record.*: \.\.\/outside, big, grows/);
    expect((await world.undo()).stdout).toMatch(/new \(removed\)\n.*big, grows\. Those changes stay/);
    expect([world.sh("ls"), world.exists("../outside")]).toEqual(["grows\n", true]);
  });
});

describe("where commands cannot be recorded, the run goes on and says so", () => {
  const script = [write("written"), bash(": > made"), "Done"];

  async function expectGap(world, reason) {
    const { outcome, stderr } = await world.run("Go");
    expect([outcome.status, world.exists("made")]).toEqual(["succeeded", true]);
    expect(stderr).toMatch(reason);
    expect(await world.stat()).toEqual({ files: ["added written"], notes: expect.stringMatching(reason) });
  }

  test("with checkpoints off", async () => {
    const world = await reviewWorld(script, { settings: { checkpoints: false } });
    await expectGap(world, /commands of agent 1 changed, since the setting `checkpoints` is false/);
    expect((await world.undo()).stdout).toMatch(/written \(removed\)\nNot on record/);
    expect((await world.brood("undo", "last")).status).toBe(1);
  });

  test("in a home folder, of which nothing is stored", async () => {
    const world = await reviewWorld(script, { files: { "diary.txt": "Dear diary" } });
    world.sh("cp -r ../home/.config .");
    world.env.HOME = world.cwd;
    await expectGap(world, /home folder/);
    expect(world.sh(`find ${runFolder(world)}/checkpoints/objects -type f | wc -l`)).toBe("1\n");
  });

  test("without git", async () => {
    const world = await reviewWorld(script);
    const bin = join(world.folder, "bin");
    mkdirSync(bin);
    for (const name of ["bash", "mkfifo"]) symlinkSync(world.sh(`command -v ${name}`).trim(), join(bin, name));
    world.env.PATH = bin;
    await expectGap(world, /git could not be started/);
    expect(await world.brood("undo", "last")).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/git.*nothing was changed/),
    });
  });
});

test("prune takes the checkpoints with the run", async () => {
  const world = await reviewWorld([bash("touch made"), "Done"]);
  await world.run("Go");
  const checkpoints = join(runFolder(world), "checkpoints");
  expect(world.exists(checkpoints)).toBe(true);
  await world.brood("prune", "--older-than", "1ms");
  expect(world.exists(checkpoints)).toBe(false);
});
