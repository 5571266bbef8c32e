import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hold } from "../support/calls.ts";
import { only } from "../support/journal.ts";
import { killAll, statusOf } from "../support/keep-alive.ts";
import { createWorld } from "../support/world.ts";

async function startIn(world, name, ...flags) {
  const cwd = join(world.folder, name);
  mkdirSync(join(cwd, ".brood"), { recursive: true });
  const { stdout } = await world.brood("run", "Go", "--detach", ...flags, { cwd });
  await expect.poll(() => world.exists(join(cwd, "held"))).toBe(true);
  return stdout.trim();
}

test("two at once resume each dead run once, in its folder, and name the one that cannot be", async () => {
  const world = await createWorld([hold(), hold("pwd > here"), "Done"]);
  const gone = await startIn(world, "gone");
  const plain = await startIn(world, "plain");
  const kept = await startIn(world, "kept", "--keep-alive");
  const left = await startIn(world, "left");
  await killAll(world);
  await world.brood("suspend", left);
  rmSync(join(world.folder, "gone"), { recursive: true });

  const both = await Promise.all([world.brood("resume", "--all"), world.brood("resume", "--all")]);
  expect(both.flatMap(({ stdout }) => stdout.match(/\w+/g) ?? []).sort()).toEqual([plain, kept].sort());
  const named = expect.stringMatching(new RegExp(`Run ${gone} was not resumed.*does not exist`));
  expect(both).toContainEqual(expect.objectContaining({ status: 1, stderr: named }));
  for (const run of [plain, kept]) expect(only(await world.journal(run), "run.started")).toHaveLength(2);
  await expect.poll(() => world.exists("../plain/here")).toBe(true);
  expect(await statusOf(world, kept)).toMatchObject({ status: "running", keptAlive: true });

  const listed = async (folder, ...flags) =>
    JSON.parse((await world.brood("ls", "--json", ...flags, { cwd: join(world.folder, folder) })).stdout).map(
      ({ run }) => run,
    );
  expect(await listed("left", "--live")).toEqual([kept, plain]);
  expect(await listed("left", "--here")).toEqual([left]);
  expect(await listed("left", "--here", "--live")).toEqual([]);
});

test("--all refuses what is meant for one run", async () => {
  const world = await createWorld();
  expect(await world.brood("resume", "last", "--all")).toMatchObject({ status: 2 });
  const said = expect.stringContaining("--message");
  expect(await world.brood("resume", "--all", "--message", "Go")).toMatchObject({ status: 2, stderr: said });
});

test("a run that was told to stop is left alone, though its supervisor did not live to end it", async () => {
  const world = await createWorld([hold(), "Done"]);
  await startIn(world, "project");
  const suspend = world.start("suspend", "--grace", "1h");
  await suspend.printed(/1h/);
  await killAll(world);
  expect(await statusOf(world)).toMatchObject({ cause: "crash" });
  expect(await world.brood("resume", "--all")).toMatchObject({ status: 0, stdout: "" });
});
