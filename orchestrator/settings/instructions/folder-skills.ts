import { dirname, relative } from "node:path";
import { shownName } from "../../../system/text/shown-name.ts";
import type { MayRead } from "../admission.ts";
import type { Findings } from "../findings.ts";
import type { Where } from "../paths.ts";
import { readSkills } from "../skills.ts";

/** The list of a subfolder's skills. Its paths start at their folder, so they hold in a worktree too. */
export function listSkillsIn(folder: string, where: Where, findings: Findings, mayRead: MayRead): string {
  // Without a base, the rules judge each as they do a subfolder's instructions.
  const lines = readSkills(where, findings, mayRead, [{ path: folder, inProject: true }])
    .filter(({ hidden }) => !hidden)
    .map(({ name, description, path }) => `- ${name}: ${description} (${shownName(relative(folder, path))})`);
  const owner = shownName(relative(where.project, dirname(dirname(folder))));
  const opening = `Skills for work in ${owner}, with paths from its .claude/skills. When one fits the task, read its file first.`;
  return lines.length > 0 ? [opening, ...lines].join("\n") : "";
}
