import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { ROOT } from "../support/world.ts";

/** Makes these packages importable in a world's project, and `brood` too. */
export function install(world, ...packages) {
  const modules = join(world.folder, "node_modules");
  mkdirSync(modules);
  symlinkSync(ROOT, join(modules, "brood"));
  for (const name of packages) symlinkSync(join(ROOT, "node_modules", name), join(modules, name));
}

/** Runs a program that uses the library. It must exit by itself, cleanly. `printed` is what it gave to `print`. */
export async function runProgram(world, source, options) {
  world.write(
    "program.mjs",
    `import { list, open, resume, start } from "brood";
     const print = (value) => console.log(JSON.stringify(value));
     const until = async (run, type, n = 1) => { for await (const e of run.events()) if (e.type === type && !--n) return e; };
     ${source}`,
  );
  const { status, stdout, stderr } = await world.spawn([process.execPath, "program.mjs"], options).exited;
  expect(status, stderr).toBe(0);
  expect(world.leftovers()).toEqual([]);
  return { printed: stdout ? JSON.parse(stdout) : undefined, stderr };
}
