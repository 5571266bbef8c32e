import type { DatabaseSync, DatabaseSyncOptions } from "node:sqlite";

let sqlite: typeof import("node:sqlite") | undefined;

export function openDatabase(path: string, options: DatabaseSyncOptions): DatabaseSync {
  sqlite ??= loadQuietly();
  return new sqlite.DatabaseSync(path, options);
}

export const SQLITE = { busy: 5, readOnly: 8, cannotOpen: 14 };

export function failedWith(error: unknown, ...codes: number[]): boolean {
  // The upper bytes only tell the cases of one code apart.
  return error instanceof Error && "errcode" in error && codes.includes(Number(error.errcode) & 0xff);
}

/**
 * Locks a file by an open transaction on it, as an empty database. That is a lock of the kernel's, which it releases
 * when the holder dies, however it dies. Returns the function that releases it, or undefined when someone else holds it.
 */
export function lockExclusively(path: string, timeout: number): (() => void) | undefined {
  const database = openDatabase(path, { timeout });
  try {
    database.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    return () => database.close();
  } catch (error) {
    database.close();
    if (failedWith(error, SQLITE.busy)) return undefined;
    throw error;
  }
}

/** Node 22 warns, as it loads SQLite, that it is experimental. That is for Brood's authors, not for its users. */
function loadQuietly(): typeof import("node:sqlite") {
  const { emitWarning } = process;
  process.emitWarning = () => {};
  try {
    return process.getBuiltinModule("node:sqlite");
  } finally {
    process.emitWarning = emitWarning;
  }
}
