import { copyFileSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { DatabaseSync } from "node:sqlite";
import { pathToFileURL } from "node:url";
import { failedWith, openDatabase, SQLITE } from "../../system/database.ts";
import { hasHolderWithoutLock } from "./lock.ts";

/** Even to read, SQLite writes the index of its log beside the file. This opens a journal where it may not, too. */
export function openForReading(path: string, timeout: number): DatabaseSync {
  const open = (file: string, query = "") => {
    const database = openDatabase(`${pathToFileURL(file)}${query}`, { readOnly: true, timeout });
    try {
      database.exec("PRAGMA schema_version"); // The files are opened by the first read.
      return database;
    } catch (error) {
      database.close();
      throw error;
    }
  };
  try {
    // With no lock in sight a reader would empty that index to build it anew, under a writer that has it mapped.
    return open(path, hasHolderWithoutLock(dirname(path)) ? "?readonly_shm=1" : "");
  } catch (error) {
    if (!failedWith(error, SQLITE.readOnly, SQLITE.cannotOpen)) throw error;
  }
  if (!statSync(`${path}-wal`, { throwIfNoEntry: false })?.size) return open(path, "?immutable=1");

  const scratch = mkdtempSync(join(tmpdir(), "brood-journal-"));
  try {
    for (const ending of ["", "-wal"]) copyFileSync(path + ending, join(scratch, `copy${ending}`));
    return open(join(scratch, "copy"));
  } finally {
    rmSync(scratch, { recursive: true }); // What is open stays readable.
  }
}
