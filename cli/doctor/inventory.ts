import { sep } from "node:path";
import { type Findings, KINDS } from "../../orchestrator/settings/findings.ts";
import type { Folders } from "../../orchestrator/settings/paths.ts";
import { table } from "../output/table.ts";

/** What was found and where, then what was dropped from each file. */
export function inventory({ found, dropped }: Findings, { project, env }: Folders): string {
  const short = (text: string) => {
    const inProject = project === sep ? text : text.replaceAll(project + sep, "");
    return env.HOME && env.HOME !== sep ? inProject.replaceAll(env.HOME + sep, `~${sep}`) : inProject;
  };
  const rows = KINDS.flatMap((kind) => found.filter((item) => item.kind === kind)).map(({ kind, name, source }) => [
    `  ${kind}`,
    name,
    short(source),
  ]);
  const losses = [...Map.groupBy(dropped, ({ source }) => source)].flatMap(([source, items]) => [
    `  ${short(source)}`,
    ...items.map(({ what }) => `    ${short(what)}`),
  ]);
  // A path that is cut could not be opened, so the table is as wide as it needs.
  const sections = [rows.length && `Found\n${table(rows, 4096)}`, losses.length && `Dropped\n${losses.join("\n")}`];
  return sections.filter(Boolean).join("\n\n");
}
