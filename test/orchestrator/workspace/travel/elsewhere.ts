import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";

/** Another machine: a folder that `make` makes, by default a fresh clone, and a store of its own. */
export function elsewhere(world, name = "there", make = 'git clone -q --single-branch --no-local project "$1"') {
  const cwd = join(world.folder, name);
  const store = join(world.folder, `${name}-store`);
  execFileSync("sh", ["-ec", make, "sh", name], { cwd: world.folder, env: world.env });
  const there = {
    cwd,
    store,
    start: (...args) => world.start(...args, { cwd, env: { BROOD_HOME: store } }),
    brood: (...args) => there.start(...args).exited,
    git: (...args) => execFileSync("git", args, { cwd, env: world.env, encoding: "utf8" }),
    read: (path) => readFileSync(join(cwd, path), "utf8"),
    exists: (path) => existsSync(join(cwd, path)),
  };
  return there;
}

/** Runs a command that must succeed. */
export async function ok(place, ...args) {
  const exit = await place.brood(...args);
  expect(exit.status, `${args[0]}: ${exit.stderr}`).toBe(0);
  return exit;
}

/** Resolves to what the export said. */
export async function move(world, from, to, ...flags) {
  const file = join(world.folder, "run.brood");
  const { stderr } = await ok(from, "export", "last", "-o", file, ...flags);
  await ok(to, "import", file);
  return stderr;
}

/** Starts a command, and stops it by a signal once `isReady` holds. */
export async function interrupt(place, args, isReady, signal = "SIGTERM") {
  const run = place.start(...args);
  await expect.poll(isReady).toBeTruthy();
  run.kill(signal);
  await run.exited;
}

export const filesIn = ({ stdout }) => JSON.parse(stdout).files.map(({ path, change }) => `${change} ${path}`);

export const hasSucceeded = async (place, task) =>
  JSON.parse((await place.brood("status", "--json")).stdout).agents[task - 1].state === "succeeded";
