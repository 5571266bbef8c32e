import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { foldersUpward, isCheckout } from "../../system/paths.ts";

export const isProject = (folder: string) => existsSync(join(folder, ".brood")) || isCheckout(folder);

/** The nearest folder upward that holds `.brood` or `.git`, else `cwd` itself. */
export function projectFolder(cwd: string): string {
  return foldersUpward(cwd).find(isProject) ?? resolve(cwd);
}
