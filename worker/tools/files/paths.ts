import { type Stats, statSync } from "node:fs";
import { resolve } from "node:path";
import { expandHome } from "../../../system/paths.ts";
import { realPath } from "../../../system/real-path.ts";
import type { CallContext } from "../tool.ts";
import { lookAlikeOf } from "./look-alikes.ts";

export function absolutePath(path: string, cwd: string): string {
  return resolve(cwd, expandHome(path));
}

/** The file that a write would change. A path that leads nowhere stands for itself. */
export function targetOf(path: string, cwd: string): string {
  try {
    return realPath(absolutePath(path, cwd));
  } catch {
    return path;
  }
}

/** Finds what a reading tool was pointed at, once the sandbox has allowed it. */
export function locate(given: string, call: CallContext): { path: string; stats: Stats } {
  call.signal.throwIfAborted();
  const path = absolutePath(given, call.cwd);
  call.confinement.checkRead(path);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new Error(`${path} does not exist. ${lookAlikeOf(path) ?? ""}`.trimEnd());
  return { path, stats };
}

export function requireFile(path: string, stats: Stats): void {
  if (stats.isDirectory()) throw new Error(`${path} is a folder, not a file. Use ls to list it.`);
  if (!stats.isFile()) throw new Error(`${path} is a pipe, socket or device, not a regular file.`);
}
