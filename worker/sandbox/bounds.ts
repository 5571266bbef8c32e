import { relative } from "node:path";
import { isWithin } from "../../system/paths.ts";
import { realPath } from "../../system/real-path.ts";

/** All are real paths. */
export interface Bounds {
  write: string[];
  /** Open for reading, though inside a hidden folder. */
  read: string[];
  hidden: string[];
  /** Read-only, though inside a writable folder. They need not exist. */
  frozen: string[];
}

export function checkRead(bounds: Bounds, path: string): void {
  const real = realPath(path);
  // File tools run in the worker, whose `/proc` shows other processes' environments. A command gets its own.
  if (isWithin("/proc", real) || isHidden(real, bounds.hidden, [...bounds.write, ...bounds.read])) {
    throw new Error(`The sandbox hides ${real}.`);
  }
}

export function checkWrite(bounds: Bounds, path: string): void {
  const real = realPath(path);
  const root = bounds.write.find((folder) => isWithin(folder, real));
  if (root === undefined || isHidden(real, bounds.hidden, bounds.write)) {
    throw new Error(`The sandbox does not allow writing ${real}. Writable: ${bounds.write.join(", ")}.`);
  }
  const inRepository = relative(root, real).toLowerCase().split("/").includes(".git");
  if (inRepository || bounds.frozen.some((frozen) => isWithin(frozen.toLowerCase(), real.toLowerCase()))) {
    throw new Error(`The sandbox keeps ${real} read-only, because programs outside the sandbox act on it.`);
  }
}

/** The innermost folder decides. */
function isHidden(path: string, hidden: string[], open: string[]): boolean {
  const around = (folders: string[]) => folders.filter((folder) => isWithin(folder, path));
  return around(hidden).some((closed) => !around(open).some((folder) => folder !== closed && isWithin(closed, folder)));
}
