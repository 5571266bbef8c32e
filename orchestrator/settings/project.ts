import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

export const isProject = (folder: string) => existsSync(join(folder, ".brood")) || existsSync(join(folder, ".git"));

/** The nearest folder upward that holds `.brood` or `.git`, else `cwd` itself. */
export function projectFolder(cwd: string): string {
  return foldersUpward(cwd).find(isProject) ?? resolve(cwd);
}

/** From `start` to the root. */
export function foldersUpward(start: string): string[] {
  const folder = resolve(start);
  return folder === dirname(folder) ? [folder] : [folder, ...foldersUpward(dirname(folder))];
}
