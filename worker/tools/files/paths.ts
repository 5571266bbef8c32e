import { lstatSync, readlinkSync, realpathSync, type Stats, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import type { CallContext } from "../tool.ts";

const MAX_LINKS = 40;

export function absolutePath(path: string, cwd: string): string {
  return resolve(cwd, path === "~" || path.startsWith("~/") ? homedir() + path.slice(1) : path);
}

/** Finds what a reading tool was pointed at, once the sandbox has allowed it. */
export function locate(given: string, call: CallContext): { path: string; stats: Stats } {
  call.signal.throwIfAborted();
  const path = absolutePath(given, call.cwd);
  call.confinement.checkRead(path);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new Error(`${path} does not exist.`);
  return { path, stats };
}

/** Where a write to `path` would land, though the file, its folders or a link's target may not exist yet. */
export function realPath(path: string, links = 0): string {
  if (links > MAX_LINKS) throw new Error(`${path} leads through too many symbolic links.`);
  try {
    return realpathSync.native(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
  }
  const folder = realPath(dirname(path), links);
  const entry = join(folder, basename(path));
  const isLink = lstatSync(entry, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink ? realPath(resolve(folder, readlinkSync(entry)), links + 1) : entry;
}

export function requireFile(path: string, stats: Stats): void {
  if (stats.isDirectory()) throw new Error(`${path} is a folder, not a file. Use ls to list it.`);
  if (!stats.isFile()) throw new Error(`${path} is a pipe, socket or device, not a regular file.`);
}
