import type { DatabaseSync, DatabaseSyncOptions } from "node:sqlite";

let sqlite: typeof import("node:sqlite") | undefined;

export function openDatabase(path: string, options: DatabaseSyncOptions): DatabaseSync {
  sqlite ??= loadQuietly();
  return new sqlite.DatabaseSync(path, options);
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
