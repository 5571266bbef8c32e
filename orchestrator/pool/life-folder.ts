import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { lockExclusively } from "../../system/database.ts";
import { removeFolder } from "../../system/remove-folder.ts";
import { sweep } from "../engine/take-over.ts";
import type { Pool } from "./pool.ts";

// Each supervisor on a machine has a folder, named by the mark that its processes carry.

/** Time enough for a supervisor to start and lock its folder. */
const YOUNG_MS = 60_000;

const livesOf = ({ folder }: Pool) => join(folder, "lives");

export function makeLifeFolder(pool: Pool): string {
  const folder = join(livesOf(pool), randomBytes(5).toString("hex"));
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return folder;
}

export const markOf = (folder: string) => basename(folder);

/** Its supervisor holds this until it exits. */
export const lockLifeFolder = (folder: string) => lockExclusively(join(folder, "lock"), 0);

/** Ends what the life has left running, and deletes its files. */
export async function clearLife(folder: string): Promise<void> {
  await sweep(markOf(folder));
  await removeFolder(folder);
}

/** For what was left by a `pool work` that was killed with its supervisors. It never rejects. */
export async function clearDeadLives(pool: Pool): Promise<void> {
  for (const name of existsSync(livesOf(pool)) ? readdirSync(livesOf(pool)) : []) {
    const folder = join(livesOf(pool), name);
    try {
      const unlock = Date.now() - statSync(folder).mtimeMs > YOUNG_MS && lockLifeFolder(folder);
      if (unlock) await clearLife(folder).finally(unlock);
    } catch {
      // Another machine on this computer has come first.
    }
  }
}
