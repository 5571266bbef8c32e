import { constants, type Stats, statSync } from "node:fs";
import { access, mkdir, open, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { realPath } from "../../real-path.ts";
import type { CallContext } from "../tool.ts";
import { unlessAborted } from "../unless-aborted.ts";
import { absolutePath, requireFile } from "./paths.ts";

export interface HeldFile {
  /** With links resolved, so that a link stays a link and two names for one file share a lock. */
  path: string;
  /** Undefined when there is no such file yet. */
  stats: Stats | undefined;
}

/** Waits until no other call of the run is changing the file. */
export async function holdFile(given: string, call: CallContext): Promise<HeldFile> {
  call.signal.throwIfAborted();
  if (given.endsWith("/")) throw new Error(`${given} names a folder, not a file.`);
  const path = realPath(absolutePath(given, call.cwd));
  call.confinement.checkWrite(path);
  await unlessAborted(call.lockFile(path), call.signal);
  call.confinement.checkWrite(path); // During the wait a command may have put a link in the way.
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats) requireFile(path, stats);
  return { path, stats };
}

/** Writes beside the file and renames, so that whenever the worker dies the file is whole, old or new. */
export async function replaceFile({ path, stats }: HeldFile, content: string | Buffer): Promise<void> {
  // A rename asks only the folder's leave, and would replace a read-only file.
  if (stats) await access(path, constants.W_OK);
  else await mkdir(dirname(path), { recursive: true });
  const draft = join(dirname(path), `.brood-${crypto.randomUUID()}.tmp`);
  const file = await open(draft, "wx", stats ? 0o600 : 0o666);
  try {
    await file.writeFile(content);
    if (stats) {
      await file.chown(stats.uid, stats.gid).catch(() => {}); // Only root may give a file away.
      await file.chmod(stats.mode);
    }
    await file.datasync();
    await rename(draft, path);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  } finally {
    await file.close();
  }
}
