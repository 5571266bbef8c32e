import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import type { Settings } from "../../protocol/settings.ts";
import { readText } from "./files.ts";
import type { Findings } from "./findings.ts";
import { foldersUpward } from "./project.ts";

const NAMES = ["AGENTS", "Agents", "agents", "CLAUDE", "Claude", "claude"].flatMap((name) => [
  `${name}.md`,
  `${name}.MD`,
]);

/** One file for each folder from the root down to the project: `AGENTS.md`, or else `CLAUDE.md`. */
export function readContextFiles(project: string, findings: Findings): Settings["contextFiles"] {
  return foldersUpward(project)
    .toReversed()
    .flatMap((folder) => {
      for (const path of NAMES.map((name) => join(folder, name)).filter(existsSync)) {
        const text = findings.orSkip(path, () => readText(path).trim());
        if (!text) continue;
        findings.find("context", basename(path), path);
        return [{ path, text }];
      }
      return [];
    });
}
