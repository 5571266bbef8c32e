import { readFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { addCommands } from "../../cli/commands/definitions.ts";
import { createProgram } from "../../cli/program.ts";
import { createWorld, ROOT } from "../support/world.ts";

const program = addCommands(createProgram());
const visibleIn = (parent, path = []) =>
  parent.commands
    .filter((command) => parent.createHelp().visibleCommands(parent).includes(command))
    .flatMap((command) => [
      [[...path, command.name()].join(" "), command],
      ...visibleIn(command, [...path, command.name()]),
    ]);
const manual = readFileSync(join(ROOT, "docs/commands.md"), "utf8");

test.for(visibleIn(program))("%s has an example, and is in the manual with its flags", ([name, command]) => {
  let help = "";
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  expect(help).toMatch(new RegExp(`Examples:[^]*brood ${name}`));
  expect(manual).toMatch(new RegExp(`^\\| \`${name}\\b`, "m"));
  for (const { long, short } of command.options) {
    expect(
      [long, short].some((flag) => flag && manual.includes(flag)),
      long,
    ).toBe(true);
  }
});

test("printing, which every command loads at once, brings no package with it", async () => {
  const options = { absWorkingDir: ROOT, bundle: true, platform: "node", write: false, metafile: true };
  const { metafile } = await build({ entryPoints: ["cli/output/print.ts"], ...options });
  expect(Object.keys(metafile.inputs).filter((path) => path.includes("node_modules"))).toEqual([]);
});

test("a wrong call of a nested command points to its own help", async () => {
  const world = await createWorld();
  expect((await world.brood("pool", "work", "--nothing")).stderr).toContain("See `brood pool work --help`.");
  const unknown = await world.brood("schedule", "list");
  expect(unknown).toMatchObject({ status: 2, stderr: expect.stringContaining("`brood schedule --help` lists") });
});
