import { basename, dirname, join } from "node:path";
import { redact } from "../../../protocol/secrets.ts";
import { foldersUpward, isWithin } from "../../../system/paths.ts";
import type { MayRead } from "../admission.ts";
import { Findings } from "../findings.ts";
import { excludedBy } from "../instructions/exclusions.ts";
import { locateImport } from "../instructions/imports.ts";
import { startingSources } from "../instructions/instructions.ts";
import { select } from "../instructions/selection.ts";
import { type Source, sourcesIn } from "../instructions/sources.ts";
import { visitFolders } from "../instructions/survey.ts";
import type { SentInstructions } from "../paths.ts";
import type { Sender } from "./sender.ts";

/** The texts of all the instructions that a machine would not find in its checkout, with their imports. */
export function packInstructions(sender: Sender, mayRead: MayRead): SentInstructions[] {
  const { where } = sender;
  const { cwd, project } = where;
  const findings = new Findings();
  const inProject = foldersUpward(cwd)
    .filter((folder) => isWithin(sender.root, folder))
    .toReversed();
  const ofFolders = new Map(inProject.map((folder) => [folder, sourcesIn(folder, where, findings)]));
  const placed = new Set([...ofFolders.values()].flat().map(({ path }) => path));
  const others = startingSources(cwd, where, findings).filter(({ path }) => !placed.has(path));
  visitFolders(project, findings, (folder) => {
    if (!ofFolders.has(folder)) ofFolders.set(folder, sourcesIn(folder, where, findings));
  });
  for (const warning of findings.warnings) sender.warnings.add(warning);
  return [
    ...packSources(others, undefined, sender, mayRead),
    ...[...ofFolders].flatMap(([folder, sources]) => packSources(sources, folder, sender, mayRead)),
  ];
}

/** Without `folder` they hold from an agent's start, wherever it works. */
function packSources(sources: Source[], folder: string | undefined, sender: Sender, mayRead: MayRead) {
  if (sources.length === 0) return [];
  const { where, settings } = sender;
  const reading = { where, findings: new Findings(), mayRead };
  const ordered = sources.toSorted((a, b) => Number(!b.paths) - Number(!a.paths));
  const here = select(ordered, reading).files;
  // Trust in a link or an import is trust in a path of this machine, so it does not travel.
  const there = select(
    ordered.filter(({ path, root }) => root && sender.travels(path)),
    {
      ...reading,
      where: { ...where, trusts: () => false },
      locate(...mention) {
        const found = locateImport(...mention);
        return { ...found, isFile: found.isFile && sender.travels(found.path) };
      },
    },
  ).files;

  const replace = (path: string) => isWithin(sender.root, path) && sender.replaced.add(sender.place(path));
  for (const source of sources) if (source.root && excludedBy(source, where)) replace(source.path);
  return here
    .filter(({ path }) => !there.some((found) => found.path === path))
    .map(({ path, text, kind, paths }): SentInstructions => {
      const isSource = sources.some((source) => source.path === path);
      if (isSource) sender.replaceIfLink(path);
      else if (folder) sender.replaced.add(sender.place(path));
      if (basename(path) === "AGENTS.override.md") replace(join(dirname(path), "AGENTS.md"));
      const copy = sender.addFile(path, Buffer.from(redact(text, settings.secrets)));
      return { path: copy, kind, paths, folder: folder && sender.place(folder) };
    });
}
