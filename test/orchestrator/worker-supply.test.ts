import { execFileSync } from "node:child_process";
import { chmodSync, readdirSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { bash, delegate } from "../support/calls.ts";
import { only } from "../support/journal.ts";

import { call } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

const workersOf = (world) => world.leftovers().filter(({ command }) => command.includes("worker.js"));
const echo = ({ results }) => results.join("\n");
const OWN_COMMAND_LINE = "tr '\\0' ' ' < /proc/$PPID/cmdline";

describe.skipIf(process.config.variables.node_use_node_snapshot)("on a Node with no snapshot of its own", () => {
  const snapshotsOf = (world) =>
    world.exists(join(world.store, "cache")) ? readdirSync(join(world.store, "cache")) : [];
  const show = { Show: [bash(OWN_COMMAND_LINE), echo] };

  test("a run with many workers builds one, without what NODE_OPTIONS loads, and later workers start from it", async () => {
    const world = await createWorld({
      ...show,
      Lead: [[delegate("Wait"), delegate("Wait"), delegate("Wait")], "done"],
      Wait: async () => {
        await expect.poll(() => snapshotsOf(world)).toEqual([expect.stringMatching(/\.snapshot$/)]);
        return "built";
      },
    });
    rmSync(join(world.store, "cache"), { recursive: true });
    expect((await world.run("Show")).outcome.result).not.toContain("--snapshot-blob");
    expect(snapshotsOf(world)).toEqual([]);

    world.write("preload.cjs", 'globalThis.loaded = "by the options";');
    const NODE_OPTIONS = `--require ${world.cwd}/preload.cjs`;
    expect((await world.run("Lead", { env: { NODE_OPTIONS } })).outcome.status).toBe("succeeded");
    const flag = `--snapshot-blob=${join(world.store, "cache", snapshotsOf(world)[0])}`;
    expect((await world.run("Show")).outcome.result).toContain(flag);
    expect((await world.spawn([process.execPath, flag, "-p", "globalThis.loaded"]).exited).stdout).toBe("undefined\n");
  });

  test.each([0, 1_000_000])("one that is cut to %i bytes is removed, and its agent restarts", async (size) => {
    const world = await createWorld(show);
    for (const name of snapshotsOf(world)) truncateSync(join(world.store, "cache", name), size);
    const { outcome, events } = await world.run("Show");
    expect(outcome.status).toBe("succeeded");
    // The spare may have been taken before it was seen to have crashed too.
    expect(only(events, "recovery").map(({ cause }) => cause)).toBeOneOf([["crash"], ["crash", "crash"]]);
    expect(snapshotsOf(world)).toEqual([]);
    expect(outcome.result).not.toContain("--snapshot-blob");
  });
});

test("a command gets no variable that was set for its worker alone, and keeps the user's own", async () => {
  const world = await createWorld({ Show: [bash('echo "[$MALLOC_TRIM_THRESHOLD_]"'), echo] });
  expect((await world.run("Show")).outcome.result).toContain("[]");
  expect((await world.run("Show", { env: { MALLOC_TRIM_THRESHOLD_: "9999999" } })).outcome.result).toContain(
    "[9999999]",
  );
});

test("a worker that cannot be used again is replaced while it works", async () => {
  const alive = [];
  const world = await createWorld(
    {
      async Task() {
        // No agent here can delegate, so none has a spare. The first is not known to have a successor.
        await expect.poll(() => workersOf(world)).toHaveLength(alive.length === 0 ? 1 : 2);
        alive.push(workersOf(world).map(({ pid }) => pid));
        return "done";
      },
    },
    {
      files: { "tasks.txt": "Task 1\nTask 2\nTask 3\nTask 4\n", "nothing.ts": "export default () => {};" },
    },
  );
  world.configure({ limits: { concurrency: 1, depth: 0 }, extensions: [join(world.cwd, "nothing.ts")] });
  const { status, stderr } = await world.brood("batch", "tasks.txt");
  expect(status, stderr).toBe(0);
  const pids = only(await world.journal(), "attempt.started").map(({ pid }) => pid);
  expect(new Set(pids).size).toBe(4);
  expect(alive[1]).toContain(pids[2]);
  expect(alive[2]).toContain(pids[3]);
});

test("a spare is started for a child's children, unless there are more workers than slots", async () => {
  const counted = Promise.withResolvers();
  async function startChild(concurrency) {
    const world = await createWorld(
      { Lead: [delegate("Child"), "done"], Child: () => counted.promise },
      { settings: { limits: { concurrency } } },
    );
    const exited = world.brood("run", "Lead");
    await expect.poll(() => world.model.requests).toHaveLength(2);
    return { world, exited };
  }
  const [full, roomy] = [await startChild(1), await startChild(2)];
  // The spare of the run that began first would have come before this one.
  await expect.poll(() => workersOf(roomy.world)).toHaveLength(3);
  expect(workersOf(full.world)).toHaveLength(2);
  counted.resolve("ok");
  for (const { exited } of [full, roomy]) expect((await exited).stdout).toBe("done\n");
});

test("a new worker gets all of a long conversation, in order", async () => {
  const turns = Array.from({ length: 120 }, (_, turn) => call("read", { path: "lines", offset: turn + 1, limit: 1 }));
  const lines = turns.map((_, turn) => `line ${turn}\n`).join("");
  const world = await createWorld([...turns, "done", "still here"], { files: { lines } });
  await world.run("Read on");
  expect((await world.brood("resume", "--message", "Go on")).stdout).toBe("still here\n");
  const [before, after] = world.model.requests.slice(-2).map(({ messages }) => messages);
  expect([before.length, after.slice(0, before.length)]).toEqual([241, before]);
});

test("the first worker starts before git has been asked about the project, and is the lead's", async () => {
  const world = await createWorld({ Greet: ["hello"] }, { git: true });
  const git = execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim();
  world.write("../bin/git", `#!/bin/sh\nuntil [ -e ${world.folder}/go ]; do sleep 0.02; done\nexec ${git} "$@"\n`);
  chmodSync(join(world.folder, "bin/git"), 0o755);
  const run = world.start("run", "Greet", "--json", { env: { PATH: `${world.folder}/bin:${world.env.PATH}` } });
  await expect.poll(() => workersOf(world)).toHaveLength(1);
  const [{ pid }] = workersOf(world);
  world.write("../go", "");
  expect(await run.event("attempt.started")).toMatchObject({ agent: "1", pid });
  expect((await run.exited).status).toBe(0);
});

test("a run that is refused after its first worker has started leaves no process", async () => {
  const world = await createWorld();
  expect(await world.brood("run", "Greet", "--worktree")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("git"),
  });
  expect(world.leftovers()).toEqual([]);
});
