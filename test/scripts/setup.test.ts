import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findProgram } from "../support/needs.ts";
import { BROOD, createWorld, ROOT } from "../support/world.ts";

test.each(["18.20.4", "20.20.2", "22.18.0"])("under Node %s the command prints one line", async (version) => {
  const world = await createWorld();
  const pretend = `data:text/javascript,Object.defineProperty(process.versions, "node", { value: "${version}" })`;
  const { status, stdout, stderr } = await world.spawn(BROOD.toSpliced(1, 0, "--import", pretend)).exited;
  expect({ status, stdout }).toEqual({ status: 2, stdout: "" });
  expect(stderr).toMatch(/^brood needs Node 22\.19 or later.*\n$/);
});

test("with neither a recent Node nor micromamba, one sentence says what to install", async () => {
  const world = await createWorld();
  cpSync(join(ROOT, "scripts"), join(world.cwd, "scripts"), { recursive: true });
  const PATH = join(world.folder, "bin");
  mkdirSync(PATH);
  symlinkSync(findProgram("dirname"), join(PATH, "dirname"));

  const { status, stdout, stderr } = await world.spawn(["scripts/run.sh", "start"], { env: { PATH } }).exited;
  expect({ status, stdout }).toEqual({ status: 2, stdout: "" });
  expect(stderr).toMatch(/^Install Node 22\.19 or later .* or micromamba .*\n$/);
});

test("npm start -s runs the command in the caller's folder, and adds nothing to standard output", async () => {
  const world = await createWorld(["Hello."]);
  const { status, stdout, stderr } = await world.spawn([
    "npm",
    "--prefix",
    ROOT,
    "start",
    "-s",
    "--",
    "run",
    "Greet me",
  ]).exited;
  expect({ status, stdout }, stderr).toEqual({ status: 0, stdout: "Hello.\n" });
  expect((await world.journal())[0].cwd).toBe(world.cwd);
});

/** A clone whose one package cannot be installed. */
async function brokenClone() {
  const dependencies = { gone: "file:gone.tgz" };
  const packages = { "": { dependencies }, "node_modules/gone": { version: "1.0.0", resolved: "file:gone.tgz" } };
  const { scripts } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  const files = {
    "package.json": JSON.stringify({ scripts, dependencies }),
    "package-lock.json": JSON.stringify({ lockfileVersion: 3, packages }),
  };
  const world = await createWorld([], { files, env: { npm_config_offline: "true" } });
  for (const name of ["scripts", ".npmrc"]) cpSync(join(ROOT, name), join(world.cwd, name), { recursive: true });
  return world;
}

test.each(["install", "start"])("when a package cannot be installed, npm %s prints the error", async (command) => {
  const { status, stderr } = await (await brokenClone()).spawn(["npm", command]).exited;
  expect(status).not.toBe(0);
  expect(stderr).toMatch(/ENOENT.*gone\.tgz/);
});
