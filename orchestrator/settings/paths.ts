import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import type { PROGRAMS } from "./settings-file.ts";

export type ImportedProgram = (typeof PROGRAMS)[number];

export interface Folders {
  project: string;
  env: NodeJS.ProcessEnv;
}

/** Where to look for the files that a person wrote. */
export interface Where extends Folders {
  /** The working folder: the project folder, or one below it. */
  cwd: string;
  /** The folders that hold each kind of file. For one name, the first wins. */
  folders: Record<"agents" | "skills" | "prompts", SourceFolder[]>;
  /** The other programs whose files are read: among the user's own, and in the project. */
  importFrom: Record<"own" | "project", readonly ImportedProgram[]> & {
    /** For the user's own files in the project. It differs from `own` on a pool's machine, where they are the sender's. */
    local?: readonly ImportedProgram[];
  };
  /** On a pool's machine: what the sender's set-up has beside the project's files, and the files that it stands in for. */
  sent?: { instructions: SentInstructions[]; replaced: string[] };
  /** Claude Code's settings files, the weakest first. */
  claude: ClaudeSettings[];
  /** Whether the person has run `brood trust` here. */
  isTrusted: boolean;
  trusts(reach: Reach): boolean;
}

/** What a file wants beyond its own text, and needs trust for: another file, or a command. */
export interface Reach {
  /** From the project folder. */
  file: string;
  key: "link" | "import" | "shell" | "hooks";
  value: string;
  /** The digest of the scripts that a command names. */
  code?: string;
}

/** On a pool's machine, whose a source is. The project's files and the flags have neither mark. */
export interface Side {
  /** The machine's own. It adds to the run's restrictions, and nothing of the run's loosens it. */
  ofMachine?: true;
  /** The sender has read it, and left out what waited for trust. */
  isSent?: true;
}

/** A text that the sender has read, with no import left to follow. */
export interface SentInstructions {
  path: string;
  /** The project's folder that it is for. Without one it holds everywhere. */
  folder?: string;
  kind?: "managed" | "rule" | "Pi's prompt" | "skills";
  paths?: string[];
}

export interface ClaudeSettings extends Side {
  path: string;
  scope: "user" | "project" | "local";
  /** An organisation's. It counts as the user's own, and no other file overrides it. */
  isManaged?: true;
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
  /** The folder that it is read for lying in. One that a setting names has none. */
  base?: string;
  package?: Package;
  /** A template that a manifest names or spells out. `path` is then not to be read. */
  inline?: { name: string; text: string };
}

export const SETTINGS_NAMES = ["config.yaml", "config.yml", "config.json"];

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

export const claudeFolder = (env: NodeJS.ProcessEnv) =>
  pathFrom(homeFolder(env), env.CLAUDE_CONFIG_DIR || ".claude", env);

export const piFolder = (env: NodeJS.ProcessEnv) =>
  pathFrom(homeFolder(env), env.PI_CODING_AGENT_DIR || ".pi/agent", env);

export function packagesFolder(env: NodeJS.ProcessEnv): string {
  const xdg = env.XDG_DATA_HOME;
  return join(xdg && isAbsolute(xdg) ? xdg : join(homeFolder(env), ".local", "share"), "brood", "packages");
}

export function storeFolder(env: NodeJS.ProcessEnv): string {
  if (env.BROOD_HOME) return resolve(env.BROOD_HOME);
  return join(env.XDG_STATE_HOME || join(homeFolder(env), ".local", "state"), "brood");
}
