import { renameSync, writeFileSync } from "node:fs";

/** Writes a file so that a reader finds all of its old content or all of the new. With `flush`, also after a power cut. */
export function writeWholeSync(path: string, content: string, options: { mode?: number; flush?: boolean }): void {
  const draft = `${path}.${process.pid}`;
  writeFileSync(draft, content, options);
  renameSync(draft, path);
}
