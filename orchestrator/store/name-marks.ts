import { hash } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { syncToDisk } from "../../system/sync.ts";

// An empty file for each name that a run has had, so that a search opens few journals. A mark is made before its event
// and never removed, so it says only that the run may have the name. The journal decides.

const markOf = (folder: string, name: string) => join(folder, `name-${hash("sha256", name).slice(0, 16)}`);

export const mayBeNamed = (folder: string, name: string) => existsSync(markOf(folder, name));

export function markName(folder: string, name: string): void {
  if (mayBeNamed(folder, name)) return;
  writeFileSync(markOf(folder, name), "");
  syncToDisk(folder);
}
