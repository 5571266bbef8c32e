import { relative } from "node:path";
import { shownName } from "../../../system/text/shown-name.ts";
import type { MayRead } from "../admission.ts";
import type { Findings } from "../findings.ts";
import type { Where } from "../paths.ts";
import { readSkills } from "../skills.ts";

const OPENING = "Skills for work in the folder that holds this one. When one fits the task, read its file first.";

/** The list of a subfolder's skills. Its paths start at their folder, so they hold in a worktree too. */
export function listSkillsIn(folder: string, where: Where, findings: Findings, mayRead: MayRead): string {
  // Without a base, the rules judge each as they do a subfolder's instructions.
  const lines = readSkills(where, findings, mayRead, [{ path: folder, inProject: true }])
    .filter(({ hidden }) => !hidden)
    .map(({ name, description, path }) => `- ${name}: ${description} (${shownName(relative(folder, path))} in it)`);
  return lines.length > 0 ? [OPENING, ...lines].join("\n") : "";
}
