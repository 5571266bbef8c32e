import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative, resolve } from "node:path";

/** By their names alone. A folder is within itself. */
export function isWithin(folder: string, path: string): boolean {
  return relative(folder, path).split("/")[0] !== "..";
}

/** A path as the model's tools take it, where a leading `~` is the user's home. */
export const expandHome = (path: string) => path.replace(/^~(?=\/|$)/, () => homedir());

/** From `start` to the root. */
export function foldersUpward(start: string): string[] {
  const folder = resolve(start);
  return folder === dirname(folder) ? [folder] : [folder, ...foldersUpward(dirname(folder))];
}

/** Whether a folder is the top of a git checkout. */
export const isCheckout = (folder: string) => existsSync(join(folder, ".git"));

/** The top of the git checkout that holds a folder. */
export const findCheckout = (folder: string) => foldersUpward(folder).find(isCheckout);
