import { readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { SETTINGS_NAMES, userFolder } from "./paths.ts";
import { projectFolder } from "./project.ts";
import type { Invocation } from "./sources.ts";

export interface PoolSettings {
  temporal: string;
  /** A PostgreSQL URL, perhaps with its password. */
  database: string;
  queue: string;
  leaseMs: number;
}

/** As a key, and not in a comment. */
const POOL_KEY = /(^|^(?![ \t]*#).*[{,])[ \t]*["']?pool["']?[ \t]*:/m;

/**
 * The pool that the settings name, if any. Throws a `UsageError` if they name one that cannot be used. Every command
 * asks, so the parser is loaded only for a file that may have the key.
 */
export async function findPool(invocation: Invocation): Promise<PoolSettings | undefined> {
  const { cwd, flags, env } = invocation;
  const inFolder = (folder: string) => SETTINGS_NAMES.map((name) => join(folder, name)).filter(mayNamePool);
  const files = {
    user: inFolder(userFolder(env)),
    // A machine serves the pool that it was started for, whatever a run's project says.
    project: flags.sent ? [] : inFolder(join(projectFolder(cwd), ".brood")),
    named: flags.config === undefined ? [] : [resolve(cwd, flags.config)].filter(mayNamePool),
  };
  if (Object.values(files).flat().length === 0 && !flags.settings?.pool) return undefined;
  const { readPool } = await import("./read-pool.ts");
  return readPool(files, invocation);
}

function mayNamePool(path: string): boolean {
  try {
    if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
    // Without the zero bytes of UTF-16, and a byte-order mark.
    return POOL_KEY.test(readFileSync(path, "latin1").replace(/[\0\x80-\xff]/g, ""));
  } catch {
    return false; // A command that needs the settings says what is wrong with them.
  }
}
