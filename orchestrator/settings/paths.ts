import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { PROGRAMS } from "./settings-file.ts";

type ImportedProgram = (typeof PROGRAMS)[number];

export interface Folders {
  project: string;
  env: NodeJS.ProcessEnv;
}

/** Where to look for the files that a person wrote. */
export interface Where extends Folders {
  /** The other programs whose files are read: among the user's own, and in the project. */
  importFrom: Record<"own" | "project", readonly ImportedProgram[]>;
  /** Whether a link that leads out of the project is trusted. */
  mayFollow(link: { file: string; key: "link"; value: string }): boolean;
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
export function foldersOf(kind: keyof typeof FOLDERS, where: Where): { path: string; inProject: boolean }[] {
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

export function storeFolder(env: NodeJS.ProcessEnv): string {
  if (env.BROOD_HOME) return resolve(env.BROOD_HOME);
  return join(env.XDG_STATE_HOME || join(homeFolder(env), ".local", "state"), "brood");
}
