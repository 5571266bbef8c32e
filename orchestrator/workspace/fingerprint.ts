import { createHash } from "node:crypto";
import { closeSync, constants, lstatSync, openSync, readdirSync, readlinkSync, readSync, type Stats } from "node:fs";
import { dirname, join } from "node:path";
import { bytesOf } from "./git.ts";

/** A folder with nothing in it but folders. */
export const EMPTY_FOLDER = "folder";
const CHUNK_BYTES = 256 * 1024;

/** Tells what is at a path from anything else that could be there: its kind, mode and bytes. Undefined for nothing. */
export function fingerprintOf(root: string, path: string): string | undefined {
  const stats = statsOf(root, path);
  const full = join(root, path);
  if (!stats) return undefined;
  if (stats.isDirectory()) return filesBelow(root, path).length === 0 ? EMPTY_FOLDER : "full folder";
  const hash = createHash("sha256");
  if (stats.isSymbolicLink()) return `link ${hash.update(readlinkSync(full, "buffer")).digest("base64url")}`;
  if (!stats.isFile()) return "special file";
  const descriptor = openSync(full, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, stats.size + 1));
    for (let count = readSync(descriptor, chunk); count > 0; count = readSync(descriptor, chunk))
      hash.update(chunk.subarray(0, count));
  } finally {
    closeSync(descriptor);
  }
  return `file ${(stats.mode & 0o7777).toString(8)} ${hash.digest("base64url")}`;
}

/** No link is followed, on the way either: what lies behind one is not in `root`. */
export function statsOf(root: string, path: string): Stats | undefined {
  if (dirname(path) !== "." && !statsOf(root, dirname(path))?.isDirectory()) return undefined;
  return lstatSync(bytesOf(join(root, path)), { throwIfNoEntry: false });
}

/** All in a folder that is not a folder, at any depth. */
export function filesBelow(root: string, folder: string): string[] {
  return readdirSync(join(root, folder), { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? filesBelow(root, join(folder, entry.name)) : join(folder, entry.name),
  );
}
