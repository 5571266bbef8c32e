import { createHash, randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { UsageError } from "../../system/errors.ts";
import { syncToDisk } from "../../system/sync.ts";

// A run's folder is named START-PROJECT-ID, so that runs are listed and found without opening any journal.
const FOLDER_NAME = /^(?<startedAt>\d+)-(?<project>[0-9a-f]{8})-(?<id>[0-9a-f]+)$/;

export interface StoredRun {
  id: string;
  folder: string;
  /** In epoch milliseconds. */
  startedAt: number;
}

/** Each agent's worktree is a folder in here, and what no commit could take from it is one in the other. */
export const worktreesFolderOf = ({ folder }: StoredRun) => join(folder, "worktrees");
export const keptFolderOf = ({ folder }: StoredRun) => join(folder, "kept");
export const scratchFolderOf = ({ folder }: StoredRun) => join(folder, "scratch");
export const outputFolderOf = ({ folder }: StoredRun) => join(folder, "output");

export function createRunFolder(store: string, project: string): StoredRun {
  const id = randomBytes(5).toString("hex");
  // Whatever has been done to the clock, this one is the project's last.
  const startedAt = Math.max(Date.now(), (listRuns(store, project)[0]?.startedAt ?? 0) + 1);
  const folder = join(store, "runs", `${startedAt}-${keyOf(project)}-${id}`);
  const outermost = mkdirSync(folder, { recursive: true, mode: 0o700 }) ?? folder;
  // The store may lie in a repository, where `git add` and `git clean` must pass it by.
  writeFileSync(join(folder, ".gitignore"), "*\n");
  // A new name lasts only once the folder that holds it is synced. SQLite does that for the journal's own files.
  for (let made = folder; made.length >= outermost.length; made = dirname(made)) syncToDisk(dirname(made));
  return { id, folder, startedAt };
}

/** Newest first: those of one project folder, or all. */
export function listRuns(store: string, project?: string): StoredRun[] {
  const runs = join(store, "runs");
  const wanted = project && keyOf(project);
  return (existsSync(runs) ? readdirSync(runs) : [])
    .flatMap((name) => {
      const parts = FOLDER_NAME.exec(name)?.groups;
      if (!parts?.id || (wanted && parts.project !== wanted)) return [];
      return [{ id: parts.id, folder: join(runs, name), startedAt: Number(parts.startedAt) }];
    })
    .sort((a, b) => b.startedAt - a.startedAt);
}

/** `reference` is an id, a unique prefix of one, or `last`. */
export function findRun(store: string, reference: string, project: string): StoredRun {
  if (reference === "last") {
    const [last] = listRuns(store, project);
    if (!last) throw new UsageError(`There is no run of ${project} yet. \`brood ls\` lists the runs of all folders.`);
    return last;
  }
  const matches = reference ? listRuns(store).filter(({ id }) => id.startsWith(reference)) : [];
  if (matches.length > 1) {
    throw new UsageError(
      `${matches.length} runs begin with "${reference}", such as ${matches[0]?.id} and ${matches[1]?.id}. Give more of the id.`,
    );
  }
  if (!matches[0]) throw new UsageError(`There is no run "${reference}". \`brood ls\` lists the runs.`);
  return matches[0];
}

const keyOf = (project: string) => createHash("sha256").update(project).digest("hex").slice(0, 8);
