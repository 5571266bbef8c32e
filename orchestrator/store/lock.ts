import { existsSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { failedWith, lockExclusively, openDatabase, SQLITE } from "../../system/database.ts";
import { processTable } from "../../system/processes.ts";

// The kernel drops a process's lock on a file when any part of that process closes the file, as a host program does
// that copies the store. So the holder also leaves its name, and the run is locked for as long as that process lives.

/** Long enough to outlast a reader's look, or a supervisor that has written its last event. */
const PATIENCE_MS = 500;
const HOLDER = /^holder-(?<pid>\d+)-/;

/** Returns the function that releases the lock, or undefined when someone else holds it. */
export function takeLock(folder: string): (() => void) | undefined {
  const name = holderName(folder, process.pid); // First, since it throws if processes cannot be listed.
  const release = lockExclusively(join(folder, "lock"), PATIENCE_MS);
  if (!release) return undefined;
  if (hasLivingHolder(folder)) return void release();
  const removeHolders = () => {
    for (const holder of holdersIn(folder)) rmSync(join(folder, holder), { force: true });
  };
  try {
    removeHolders();
    if (name) writeFileSync(join(folder, name), "");
  } catch {
    // On a full disk the kernel's lock must do, or no run could be pruned to make room.
  }
  return () => {
    try {
      removeHolders();
    } finally {
      release();
    }
  };
}

export const isLocked = (folder: string) => hasKernelLock(folder) || hasLivingHolder(folder);

/** Whether another process holds the run and has lost its locks. */
export const hasHolderWithoutLock = (folder: string) => hasLivingHolder(folder) && !hasKernelLock(folder);

function hasKernelLock(folder: string): boolean {
  const path = join(folder, "lock");
  if (!existsSync(path)) return false;
  const database = openDatabase(path, { readOnly: true });
  try {
    database.exec("PRAGMA schema_version");
    return false;
  } catch (error) {
    return failedWith(error, SQLITE.busy);
  } finally {
    database.close();
  }
}

/** SQLite itself keeps track of what this process holds. */
function hasLivingHolder(folder: string): boolean {
  return holdersIn(folder).some((name) => {
    const pid = Number(HOLDER.exec(name)?.groups?.pid);
    try {
      return pid !== process.pid && name === holderName(folder, pid);
    } catch {
      return true; // Something has that pid, and nothing shows that it is not the holder.
    }
  });
}

const holdersIn = (folder: string) =>
  (existsSync(folder) ? readdirSync(folder) : []).filter((name) => HOLDER.test(name));

/** The start time tells the process from a later one with its pid, and the inode tells the folder from a copy. */
export function holderName(folder: string, pid: number): string | undefined {
  const since = processTable.inspect(pid)?.since;
  return since && `holder-${pid}-${since.replace(":", "-")}-${statSync(folder, { throwIfNoEntry: false })?.ino}`;
}
