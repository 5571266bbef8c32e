import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Findings } from "./findings.ts";
import { claudeFolder, type ImportedProgram, piFolder, type Where } from "./paths.ts";
import { foldersToProject, pluginsAmongSkills } from "./source-folders.ts";

// The parts of a set-up that nothing reads, so that nothing else names them.

const THEMES = "Brood has no themes";
const KEYS = "Brood's keys are fixed";
const MEMORY = "Brood's agents keep no notes between runs";
/** In each program's folder. Its logs, sessions and caches are no set-up. */
const UNREAD: Record<ImportedProgram, Record<string, string>> = {
  claude: {
    "output-styles": "Brood has no output styles",
    workflows: "Brood runs only its own workflows",
    "agent-memory": MEMORY,
    "agent-memory-local": MEMORY,
    "keybindings.json": KEYS,
    themes: THEMES,
  },
  pi: { "keybindings.json": KEYS, themes: THEMES },
};
const ONLY_THERE = "it applies only to a run that starts in its folder";
const READ_UPWARD: Record<ImportedProgram, string[]> = {
  claude: [".claude/settings.json", ".claude/settings.local.json", ".claude/agents", ".claude/commands"],
  pi: [".pi"],
};

/** Of the user's folders, and of those from the project folder down to the working folder. */
export function nameUnread(where: Where, findings: Findings): void {
  const { project, env, importFrom } = where;
  const own = { claude: claudeFolder(env), pi: piFolder(env) };
  const reasons = new Map<string, string>();
  const add = (program: ImportedProgram, folder: string) => {
    for (const [name, reason] of Object.entries(UNREAD[program])) reasons.set(join(folder, name), reason);
  };
  for (const program of importFrom.own) add(program, own[program]);
  for (const program of importFrom.project)
    for (const folder of foldersToProject(where)) add(program, join(folder, `.${program}`));
  if (importFrom.project.includes("claude"))
    reasons.set(join(project, ".worktreeinclude"), "Brood's setting `worktreeSetup` prepares a worktree");
  for (const [path, reason] of reasons) dropIfThere(path, reason, findings);
}

/** Of any other folder in the project. */
export function nameUnreadIn(folder: string, where: Where, findings: Findings): void {
  const { importFrom } = where;
  for (const name of [".mcp.json", ...importFrom.project.flatMap((program) => READ_UPWARD[program])])
    dropIfThere(join(folder, name), ONLY_THERE, findings);
  const skills = join(folder, ".claude", "skills");
  if (!importFrom.project.includes("claude") || !existsSync(skills)) return;
  for (const { path } of pluginsAmongSkills(where, [{ path: skills, inProject: true }]))
    findings.drop(path, `the plugin, but for its skills: ${ONLY_THERE}`);
}

function dropIfThere(path: string, reason: string, findings: Findings): void {
  if (existsSync(path)) findings.drop(path, `all of it: ${reason}`);
}
