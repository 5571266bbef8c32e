import { readFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { addCommands } from "../../cli/commands/definitions.ts";
import { createProgram } from "../../cli/program.ts";
import { ROOT } from "../support/world.ts";

const program = addCommands(createProgram());
const visible = program.commands.filter((command) => program.createHelp().visibleCommands(program).includes(command));
const manual = readFileSync(join(ROOT, "docs/commands.md"), "utf8");

test.for(visible.map((command) => [command.name(), command]))(
  "%s has an example, and is in the manual with its flags",
  ([name, command]) => {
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
  },
);

test("printing, which every command loads at once, brings no package with it", async () => {
  const options = { absWorkingDir: ROOT, bundle: true, platform: "node", write: false, metafile: true };
  const { metafile } = await build({ entryPoints: ["cli/output/print.ts"], ...options });
  expect(Object.keys(metafile.inputs).filter((path) => path.includes("node_modules"))).toEqual([]);
});
