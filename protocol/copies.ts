import { join, relative } from "node:path";
import { findCheckout } from "../system/paths.ts";
import { realPath } from "../system/real-path.ts";

/** The run's copies of the person's checkout. */
export interface Copies {
  /** Each folder in one of these is a copy. */
  folders: string[];
  /** The top of the original, for an imported run. That may be in no git checkout. */
  originalRoot?: string;
  /** The run's working folder in the original. */
  originalCwd: string;
  /** The worktree that this agent works in. */
  own?: string;
}

export const originalOf = ({ originalRoot, originalCwd }: Copies) =>
  originalRoot ?? findCheckout(realPath(originalCwd));

/** Gives the path in the person's checkout that a path in a copy stands for. Any other path stands for itself. */
export function toOriginal(copies: Copies): (path: string) => string {
  const [{ folders }, checkout] = [copies, originalOf(copies)];
  const holders = [...new Set([...folders, ...folders.map(realPath)])];
  return (path) => {
    const holder = holders.find((folder) => path.startsWith(`${folder}/`));
    return holder && checkout ? join(checkout, ...relative(holder, path).split("/").slice(1)) : path;
  };
}
