import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { bash, write } from "../support/calls.ts";
import { fault } from "../support/model.ts";
import { createPoolWorld, poolTest, useServers } from "../support/pool.ts";

const servers = useServers();

poolTest(
  "a takeover goes by the ignore rules as the agent has left them",
  async () => {
    let asked = 0;
    const world = await createPoolWorld(
      servers,
      {
        Lead: [
          bash("echo local.env > .gitignore; mkdir lib; echo code > lib/code"),
          write("lib/more", "more"),
          write("local.env", "private"),
          () => (++asked === 1 ? fault("silent") : "ok"),
        ],
      },
      { files: { ".gitignore": "lib\n" }, lease: "10s" },
    );
    const north = await world.machine("north");
    const run = await world.send("run", "Lead");
    await expect.poll(() => asked).toBe(1);
    await north.destroy();
    await world.machine("south");
    await world.brood("wait", run);
    const { stdout, stderr } = await world.brood("merge", run);
    expect(["lib/code", "lib/more", "local.env"].filter(world.exists), stdout + stderr).toEqual([
      "lib/code",
      "lib/more",
    ]);
  },
  180_000,
);

poolTest("a prune in another folder keeps unmerged work as a patch", async () => {
  const script = { Lead: [bash("echo one >> a.txt; printf 'a\\0b' > binary"), "ok"] };
  const world = await createPoolWorld(servers, script, { lease: "10s" });
  await world.machine("north");
  await world.brood("wait", await world.send("run", "Lead"));
  const cwd = join(world.folder, "elsewhere");
  mkdirSync(cwd);
  const { stderr } = await world.brood("prune", "--older-than", "0s", { cwd });
  const [patch] = /\S+\.patch/.exec(stderr) ?? [];
  expect(patch, stderr).toBeDefined();
  expect(await world.sql("TABLE brood.runs")).toEqual([]);
  await world.brood("prune", "--older-than", "0s", { cwd });
  world.git("apply", patch);
  expect([world.read("a.txt"), world.read("binary")]).toEqual(["start\none\n", "a\0b"]);
});
