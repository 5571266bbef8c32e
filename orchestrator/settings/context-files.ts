import { basename, join } from "node:path";
import { within } from "../../system/errors.ts";
import { foldersUpward, isWithin } from "../../system/paths.ts";
import { isPresent, readText } from "./files.ts";
import type { Findings } from "./findings.ts";
import { checkLinks } from "./links.ts";
import { homeFolder, type Where } from "./paths.ts";
import { isProject } from "./project.ts";
import type { Settings } from "./settings.ts";

const spellings = (...names: string[]) => names.flatMap((name) => [`${name}.md`, `${name}.MD`]);
const COMMON_NAMES = spellings("AGENTS", "Agents", "agents");
const CLAUDE_NAMES = spellings("CLAUDE", "Claude", "claude");

/**
 * One file for each folder from the root down to the project: `AGENTS.md`, or else `CLAUDE.md`. It may forbid
 * something, so one that cannot be read is an error.
 */
export function readContextFiles(where: Where, findings: Findings): Settings["contextFiles"] {
  return foldersUpward(where.project)
    .toReversed()
    .flatMap((folder) => {
      const root = projectAround(folder, where);
      const isImported = where.importFrom[root ? "project" : "own"].includes("claude");
      const names = isImported ? [...COMMON_NAMES, ...CLAUDE_NAMES] : COMMON_NAMES;
      for (const path of names.map((name) => join(folder, name)).filter(isPresent)) {
        const text = within(path, () => {
          // A download has no `.git` to show where it begins.
          if (!isWithin(folder, homeFolder(where.env))) checkLinks(path, where, root ?? folder);
          return readText(path).trim();
        });
        if (!text) continue;
        findings.find("context", basename(path), path);
        return [{ path, text }];
      }
      return [];
    });
}

/** A folder above the project may belong to the same clone. Any other is the user's own, as is the home folder. */
function projectAround(folder: string, { project, env }: Where): string | undefined {
  const home = homeFolder(env);
  if (folder === project) return project === home ? undefined : project;
  return foldersUpward(folder).find((each) => isProject(each) && !isWithin(each, home));
}
