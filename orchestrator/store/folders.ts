import { createHash, randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { syncToDisk } from "../../system/sync.ts";

// A run's folder is named START-PROJECT-ID, so that runs are listed and found without opening any journal.
const FOLDER_NAME = /^(?<startedAt>\d+)-(?<project>[0-9a-f]{8})-(?<id>[0-9a-f]+)$/;

export interface RunFolder {
  id: string;
  /** In epoch milliseconds. */
  startedAt: number;
  store: string;
  folder: string;
}

/** Where this machine keeps a run's files. No path in a store is derived anywhere else. */
export function pathsOf({ id, store, folder }: RunFolder) {
  return {
    store,
    run: folder,
    /** Each agent's worktree is a folder in here, and what no commit could take from it is one in `kept`. */
    worktrees: join(folder, "worktrees"),
    kept: join(folder, "kept"),
    /** What is kept of those once the run is pruned. */
    keptAfterPrune: join(store, "kept", id),
    checkpoints: join(folder, "checkpoints"),
    scratch: join(folder, "scratch"),
    output: join(folder, "output"),
    /** How far each collector has had the run's spans. */
    bookmarks: join(folder, "bookmarks"),
    notices: join(folder, "notices"),
    setbacks: join(folder, "setbacks"),
    /** A stored run may have noted its merges here, and not in its journal. */
    mergeNote: join(folder, "merged"),
  };
}
export type RunPaths = ReturnType<typeof pathsOf>;

export const newRunId = () => randomBytes(5).toString("hex");

export function createRunFolder(store: string, project: string, wanted?: string): RunFolder {
  const isFree = wanted && !listRunFolders(store).some(({ id }) => id === wanted);
  const id = isFree ? wanted : newRunId();
  // Whatever has been done to the clock, this one is the project's last.
  const startedAt = Math.max(Date.now(), (listRunFolders(store, project)[0]?.startedAt ?? 0) + 1);
  return makeRunFolder(store, { id, startedAt, project });
}

/** It may be there already. */
export function makeRunFolder(store: string, run: { id: string; startedAt: number; project: string }): RunFolder {
  const { id, startedAt, project } = run;
  const folder = join(store, "runs", `${startedAt}-${keyOf(project)}-${id}`);
  if (existsSync(folder)) return { id, startedAt, store, folder };
  const outermost = mkdirSync(folder, { recursive: true, mode: 0o700 }) ?? folder;
  // The store may lie in a repository, where `git add` and `git clean` must pass it by.
  writeFileSync(join(folder, ".gitignore"), "*\n");
  // A new name lasts only once the folder that holds it is synced. SQLite does that for the journal's own files.
  for (let made = folder; made.length >= outermost.length; made = dirname(made)) syncToDisk(dirname(made));
  return { id, startedAt, store, folder };
}

/** Newest first: those of one project folder, or all. */
export function listRunFolders(store: string, project?: string): RunFolder[] {
  const runs = join(store, "runs");
  const wanted = project && keyOf(project);
  return (existsSync(runs) ? readdirSync(runs) : [])
    .flatMap((name) => {
      const parts = FOLDER_NAME.exec(name)?.groups;
      if (!parts?.id || (wanted && parts.project !== wanted)) return [];
      return [{ id: parts.id, startedAt: Number(parts.startedAt), store, folder: join(runs, name) }];
    })
    .sort((a, b) => b.startedAt - a.startedAt);
}

const keyOf = (project: string) => createHash("sha256").update(project).digest("hex").slice(0, 8);
