import { statSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative } from "node:path";
import type { Worktree } from "../../../protocol/worktree-events.ts";
import type { RunState } from "../../../state/state.ts";
import { worktreeNamed } from "../../../state/tree.ts";
import { findCheckout, isWithin } from "../../../system/paths.ts";
import { realPath } from "../../../system/real-path.ts";

/** Of a git index with about 5,000 files. */
const LARGE_INDEX_BYTES = 500_000;

/** Where agents work: the person's own folder, or a worktree. Events name its files from `project`, and git from `root`. */
export interface Folder {
  id: string;
  root: string;
  project: string;
  worktree?: Worktree;
}

export function folderNamed(run: RunState, id: string): Folder {
  const { cwd, project, root = findCheckout(project) ?? project } = run.started;
  const worktree = worktreeNamed(run, id);
  if (!worktree) return { id, root, project };
  return { id, worktree, root: realPath(worktree.path), project: join(realPath(worktree.cwd), relative(cwd, project)) };
}

export const fromRoot = ({ root, project }: Pick<Folder, "root" | "project">, path: string) =>
  root === project ? path : relative(root, join(project, path));

export const fromProject = ({ root, project }: Pick<Folder, "root" | "project">, path: string) =>
  root === project ? path : relative(project, join(root, path));

/** As far as that can be told without looking through it. */
export function isLarge({ root }: Folder): boolean {
  try {
    return statSync(join(root, ".git/index")).size > LARGE_INDEX_BYTES;
  } catch {
    return false;
  }
}

export const holdsHome = (folder: string, env: NodeJS.ProcessEnv) =>
  isWithin(realPath(folder), realPath(env.HOME || homedir()));
