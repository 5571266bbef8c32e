import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { bash, write } from "../support/calls.ts";
import { only } from "../support/journal.ts";
import { fault } from "../support/model.ts";
import { createPoolWorld, poolTest, useServers } from "../support/pool.ts";

const servers = useServers();

/** The lead makes these calls, its machine dies, another finishes the run, and the person merges it. */
async function mergeAfterTakeover(calls, options) {
  let asked = 0;
  const script = { Lead: [...calls, () => (++asked === 1 ? fault("silent") : "ok")] };
  const world = await createPoolWorld(servers, script, { ...options, lease: "10s" });
  const north = await world.machine("north");
  const run = await world.send("run", "Lead");
  await expect.poll(() => asked).toBe(1);
  await north.destroy();
  await world.machine("south");
  await world.brood("wait", run);
  const { stdout, stderr } = await world.brood("merge", run);
  return { world, run, said: stdout + stderr };
}

poolTest("a takeover goes by the ignore rules as the agent has left them", async () => {
  const { world, said } = await mergeAfterTakeover(
    [
      bash("echo local.env > .gitignore; mkdir lib; echo code > lib/code"),
      write("lib/more", "more"),
      write("local.env", "private"),
    ],
    { files: { ".gitignore": "lib\n" } },
  );
  expect(["lib/code", "lib/more", "local.env"].filter(world.exists), said).toEqual(["lib/code", "lib/more"]);
});

poolTest("a takeover takes for work neither a set-up's ignored file nor a folder that ignores itself", async () => {
  const { world, run, said } = await mergeAfterTakeover(
    [bash("echo other > .gitignore; mkdir cache; echo '*' > cache/.gitignore; echo work > b.txt")],
    { files: { ".gitignore": "my.env\n" }, settings: { worktreeSetup: "echo KEY > my.env" } },
  );
  expect(["b.txt", "my.env", "cache/.gitignore"].filter(world.exists), said).toEqual(["b.txt"]);
  expect(only(await world.journal(run), "warning").map(({ message }) => message)).toContainEqual(
    expect.stringMatching(/worktreeSetup may have made them: my\.env$/),
  );
});

poolTest("unmerged work spares its run from a prune elsewhere, and in a plain folder is kept as a patch", async () => {
  const script = { Lead: [bash("echo one >> a.txt; printf 'a\\0b' > binary"), "ok"], Look: [bash("ls"), "ok"] };
  const world = await createPoolWorld(servers, script, { git: false, lease: "10s" });
  await world.machine("north");
  const [run, idle] = [await world.send("run", "Lead"), await world.send("run", "Look")];
  for (const each of [run, idle]) await world.brood("wait", each);
  const cwd = join(world.folder, "elsewhere");
  mkdirSync(cwd);
  const events = await world.journal(run);
  expect(await world.brood("prune", "--older-than", "0s", { cwd })).toMatchObject({
    status: 0,
    stdout: "Deleted 1 of 2 runs, and spared 1 with unmerged work.\n",
    stderr: expect.stringContaining(`prune it in ${world.cwd}.`),
  });
  expect(await world.journal(run), "it is no younger for that").toEqual(events);

  const { stderr } = await world.brood("prune", "--older-than", "0s");
  expect(await world.sql("TABLE brood.runs")).toEqual([]);
  world.git("apply", /\S+\.patch/.exec(stderr)[0]);
  expect([world.read("a.txt"), world.read("binary")]).toEqual(["start\none\n", "a\0b"]);
});
