import { globSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hold } from "../support/calls.ts";
import { wrapPs } from "../support/process-tables.ts";
import { createWorld } from "../support/world.ts";

async function startHeld() {
  const world = await createWorld([hold("echo once >> log"), "done"]);
  const ps = wrapPs(world.folder);
  Object.assign(world.env, ps.env);
  const run = world.start("run", "--json", "Go");
  const { since } = await run.event("process.started");
  expect(since, "the worker reads ps too").toMatch(/^\d+$/);
  await expect.poll(() => world.exists("held")).toBe(true);
  return { world, ps, run };
}

test("while ps fails, a supervisor that has lost its kernel lock still counts as live, and no run starts", async () => {
  const { world, ps, run } = await startHeld();
  const [lock] = globSync("**/lock", { cwd: world.store });
  rmSync(join(world.store, lock));
  const listed = async () => (await world.brood("ls", "--json")).stdout;
  expect(await listed()).toContain('"running"');
  ps.doFirst("exit 1");
  expect(await listed()).toContain('"running"');
  for (const args of [["resume"], ["run", "Another"]])
    expect(await world.brood(...args)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("cannot be listed"),
    });
  ps.repair();
  world.write("go", "");
  expect((await run.exited).status).toBe(0);
});

test("if ps fails when a worker dies, its agent does not go on beside its command, and a resume finishes", async () => {
  const { world, ps, run } = await startHeld();
  ps.doFirst("exit 1");
  process.kill((await run.event("attempt.started")).pid, "SIGKILL");
  const { status, stderr } = await run.exited;
  expect(status).toBe(3);
  expect(stderr).toContain("Processes cannot be listed");
  expect(world.model.requests).toHaveLength(1);
  ps.repair();
  expect(await world.brood("resume")).toMatchObject({ status: 0, stdout: "done\n" });
  expect([world.read("log"), world.leftovers()]).toEqual(["once\n", []]);
});
