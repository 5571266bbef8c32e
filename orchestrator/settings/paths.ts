import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { PROGRAMS } from "./settings-file.ts";

export type ImportedProgram = (typeof PROGRAMS)[number];

export interface Folders {
  project: string;
  env: NodeJS.ProcessEnv;
}

/** Where to look for the files that a person wrote. */
export interface Where extends Folders {
  /** The other programs whose files are read: among the user's own, and in the project. */
  importFrom: Record<"own" | "project", readonly ImportedProgram[]>;
  /** Claude Code's settings files, the weakest first. */
  claude: ClaudeSettings[];
  /** Whether the person has run `brood trust` here. */
  isTrusted: boolean;
  /** Whether a link or an import that leads out of the project is trusted, or a shell line in one of its prompts. */
  mayFollow(link: { file: string; key: "link" | "import" | "shell"; value: string }): boolean;
}

export interface ClaudeSettings {
  path: string;
  scope: "user" | "project" | "local";
  values: Record<string, unknown>;
}

export interface Package {
  name: string;
  root: string;
  /** Such as `CLAUDE_PLUGIN_ROOT`. Its files name them as `${NAME}`, and its commands find them in their environment. */
  variables: Record<string, string>;
}

/** A folder of agents, skills or templates, or one such file. */
export interface SourceFolder {
  path: string;
  inProject: boolean;
  package?: Package;
}

const FOLDERS = {
  agents: { project: [".brood/agents", ".claude/agents", ".pi/agents"], home: [".claude/agents", ".pi/agent/agents"] },
  skills: {
    project: [".brood/skills", ".agents/skills", ".claude/skills", ".pi/skills"],
    home: [".agents/skills", ".claude/skills", ".pi/agent/skills"],
  },
  prompts: {
    project: [".brood/prompts", ".claude/commands", ".pi/prompts"],
    home: [".claude/commands", ".pi/agent/prompts"],
  },
};

/** The folders that hold one kind of file. For one name, the first wins. */
export function foldersOf(kind: keyof typeof FOLDERS, where: Where): SourceFolder[] {
  const { project, env, importFrom } = where;
  const below = (root: string, folders: string[], imported: readonly ImportedProgram[]) =>
    folders
      .filter((folder) => PROGRAMS.every((name) => imported.includes(name) || !folder.startsWith(`.${name}/`)))
      .map((folder) => join(root, folder));
  const own = [join(userFolder(env), kind), ...below(homeFolder(env), FOLDERS[kind].home, importFrom.own)];
  // A home folder can be the project folder too. What is there is still the user's own.
  const projects = below(project, FOLDERS[kind].project, importFrom.project).filter((path) => !own.includes(path));
  return [...projects.map((path) => ({ path, inProject: true })), ...own.map((path) => ({ path, inProject: false }))];
}

export function userFolder(env: NodeJS.ProcessEnv): string {
  const xdg = env.XDG_CONFIG_HOME;
  return join(xdg && isAbsolute(xdg) ? xdg : join(homeFolder(env), ".config"), "brood");
}

/** A path as written in a file: from that file's folder, or from `~`. */
export function pathFrom(folder: string, path: string, env: NodeJS.ProcessEnv): string {
  return /^~(\/|$)/.test(path) ? join(homeFolder(env), path.slice(1)) : resolve(folder, path);
}

/** A command runs in its agent's folder, so its words that are plainly paths are resolved first. `.` stays as it is. */
export function commandFrom(folder: string, words: string[], env: NodeJS.ProcessEnv): string[] {
  const isPath = (word: string, index: number) => (index === 0 ? word.includes("/") : /^(\.\.?|~)\/./.test(word));
  return words.map((word, index) => (isPath(word, index) ? pathFrom(folder, word, env) : word));
}

export function homeFolder(env: NodeJS.ProcessEnv): string {
  return resolve(env.HOME || homedir());
}

export const claudeFolder = (env: NodeJS.ProcessEnv) => env.CLAUDE_CONFIG_DIR || join(homeFolder(env), ".claude");

export const piFolder = (env: NodeJS.ProcessEnv) =>
  pathFrom(homeFolder(env), env.PI_CODING_AGENT_DIR || ".pi/agent", env);

export function storeFolder(env: NodeJS.ProcessEnv): string {
  if (env.BROOD_HOME) return resolve(env.BROOD_HOME);
  return join(env.XDG_STATE_HOME || join(homeFolder(env), ".local", "state"), "brood");
}
