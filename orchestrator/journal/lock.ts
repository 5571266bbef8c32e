import { existsSync } from "node:fs";
import { join } from "node:path";
import { openDatabase } from "./database.ts";

// The lock is an open transaction on an empty database. That is a lock of the kernel's, which it releases when
// the holder dies, however it dies.

const SQLITE_BUSY = 5;
/** Long enough to outlast a reader's look, or a supervisor that has written its last event. */
const PATIENCE_MS = 500;

/** Returns the function that releases the lock, or undefined when someone else holds it. */
export function takeLock(folder: string): (() => void) | undefined {
  const database = openDatabase(join(folder, "lock"), { timeout: PATIENCE_MS });
  try {
    database.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    return () => database.close();
  } catch (error) {
    database.close();
    if (isBusy(error)) return undefined;
    throw error;
  }
}

export function isLocked(folder: string): boolean {
  const path = join(folder, "lock");
  if (!existsSync(path)) return false;
  const database = openDatabase(path, { readOnly: true });
  try {
    database.exec("PRAGMA schema_version");
    return false;
  } catch (error) {
    return isBusy(error);
  } finally {
    database.close();
  }
}

const isBusy = (error: unknown) => error instanceof Error && "errcode" in error && error.errcode === SQLITE_BUSY;
