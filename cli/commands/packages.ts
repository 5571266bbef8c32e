import { relative, sep } from "node:path";
import { plural } from "../../dashboard/text.ts";
import { addPackage, removePackage } from "../../orchestrator/settings/packages/install/install.ts";
import type { Preview } from "../../orchestrator/settings/packages/install/preview.ts";
import { isWithin } from "../../system/paths.ts";
import { namesOf } from "../../system/text/names.ts";
import { shownName } from "../../system/text/shown-name.ts";
import { describeGrants } from "../output/grants.ts";
import { print } from "../output/print.ts";
import type { Invocation } from "../program.ts";
import { asPerson } from "./as-person.ts";

export async function add({ cwd, args: [written] }: Invocation<unknown, [string]>) {
  const { source, isUpdate, ...preview } = await asPerson("add a package", cwd, (request) =>
    addPackage(written, request),
  );
  const { name, root, grants } = preview;
  const section = (title: string, lines: string[]) => (lines.length > 0 ? [title, ...lines] : []);
  const lines = [
    `${isUpdate ? "Updated" : "Added"} ${name} from ${source}, for all your projects. Its files are in ${root}.`,
    ...section("It brings:", contents(preview)),
    ...(grants.length > 0 ? section("It may:", describeGrants(grants)) : ["It runs nothing by itself."]),
    ...section("This does not apply:", losses(preview)),
    `To take it out, run \`brood remove ${name}\`.`,
  ];
  await print(lines.join("\n"));
}

export async function remove({ cwd, args: [written] }: Invocation<unknown, [string]>) {
  const { name, data } = await asPerson("remove a package", cwd, (request) => removePackage(written, request));
  await print(`Removed ${name}.${data ? ` What it has stored is still in ${data}.` : ""}`);
}

function contents({ root, findings }: Preview): string[] {
  const own = findings.found.filter(({ source }) => isWithin(root, source));
  return [...Map.groupBy(own, ({ kind }) => kind)].map(
    ([kind, all]) => `  ${plural(all.length, kind)}: ${namesOf(all.map(({ name }) => name))}`,
  );
}

function losses({ root, findings }: Preview): string[] {
  const dropped = findings.dropped.map(({ source, what }) => `${relative(root, source)}: ${what}`);
  return [...new Set([...findings.warnings, ...dropped])].map(
    (line) => `  ${shownName(line.replaceAll(root + sep, ""))}`,
  );
}
