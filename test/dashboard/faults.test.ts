import { join } from "node:path";
import { build } from "esbuild";
import { expect } from "vitest";
import { needs } from "../support/needs.ts";
import { openTerminal } from "../support/terminal.ts";
import { createWorld } from "../support/world.ts";

const test = needs("tmux");

async function dashboardWith(fault, name = "faulty-dashboard") {
  const world = await createWorld();
  await build({
    entryPoints: [join(import.meta.dirname, `${name}.ts`)],
    outdir: world.folder,
    outExtension: { ".js": ".mjs" },
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    jsx: "automatic",
    external: ["react-devtools-core"],
    banner: { js: 'import{createRequire as from}from"node:module";const require=from(import.meta.url);' },
  });
  const thenShowModes = ["sh", "-c", '"$@"; status=$?; stty -a; exit $status', "sh"];
  const program = [...thenShowModes, process.execPath, join(world.folder, `${name}.mjs`)];
  return { ...openTerminal(world, [fault], { program }), world };
}

for (const fault of ["view", "journal"]) {
  test(`after a fault in the ${fault}, the warnings are kept and plain lines take over`, async () => {
    const terminal = await dashboardWith(fault);
    expect(await terminal.exited()).toBe(0);
    await terminal.shows(
      /^warning: Mind the gap\nThe dashboard stopped \(no such page\).*bash after-the-fault.*\sicanon/s,
    );
    expect(terminal.isRestored()).toBe(true);
  });
}

test("the terminal is given back when the process exits under the dashboard", async () => {
  const terminal = await dashboardWith("exit");
  expect(await terminal.exited()).toBe(7);
  await terminal.shows(/\sicanon .*\secho /s);
  expect(terminal.isRestored()).toBe(true);
});

test("a merge that outlasts the dashboard is waited for, and its outcome is printed", async () => {
  const terminal = await dashboardWith("", "closing-dashboard");
  await terminal.shows("d diff");
  terminal.type("dmy");
  await terminal.shows("Waiting for it to end");
  expect(terminal.isRestored()).toBe(true);
  terminal.world.write("go", "");
  expect(await terminal.exited()).toBe(0);
  await terminal.shows("Merged 1 file\n- a␛[2J");
});
