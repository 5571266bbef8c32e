import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join, relative } from "node:path";
import type { RunState, WorktreeState } from "../../../state/state.ts";
import { isWithin } from "../../../system/paths.ts";
import { realPath } from "../../../system/real-path.ts";

/** Throws unless an agent's own folder is in its worktree. Git has no empty folders, so one of those is made. */
export function checkTaskFolder({ started }: RunState, worktree: WorktreeState, folder: string): void {
  const name = relative(worktree.cwd, folder);
  if (!isWithin(realPath(worktree.path), realPath(folder)))
    throw new Error(`The agent's cwd, ${name}, is a link that leads out of its worktree`);
  if (existsSync(folder)) return;
  const original = join(started.cwd, name);
  if (existsSync(original) && readdirSync(original).length > 0)
    throw new Error(`The agent's cwd, ${name}, is not in its worktree, which has no files that git ignores`);
  mkdirSync(folder, { recursive: true });
}
