import { constants, renameSync, type Stats, statSync } from "node:fs";
import { access, mkdir, open, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { draftOf } from "../../../protocol/draft.ts";
import { BLANK, type Secrets, secretsIn } from "../../../protocol/secrets.ts";
import { realPath } from "../../../system/real-path.ts";
import type { CallContext } from "../tool.ts";
import { unlessAborted } from "../unless-aborted.ts";
import { absolutePath, requireFile } from "./paths.ts";

/** The most that `write` and `edit` take into memory. */
export const MAX_FILE_BYTES = 32_000_000;

export interface HeldFile {
  /** With links resolved, so that a link stays a link and two names for one file share a lock. */
  path: string;
  /** Undefined when there is no such file yet. */
  stats: Stats | undefined;
  draft: string;
}

/** Waits until no other call, of any run, is changing the file. */
export async function holdFile(given: string, call: CallContext): Promise<HeldFile> {
  call.signal.throwIfAborted();
  if (given.endsWith("/")) throw new Error(`${given} names a folder, not a file.`);
  const path = realPath(absolutePath(given, call.cwd));
  call.confinement.checkWrite(path);
  await unlessAborted(call.lockFile(path), call.signal);
  call.confinement.checkWrite(path); // During the wait a command may have put a link in the way.
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats) requireFile(path, stats);
  return { path, stats, draft: draftOf(path, call.toolCallId) };
}

/** A model that was shown a blank for a key takes it for the file's own text. */
export function checkKeysKept(before: Buffer, after: Buffer, secrets: Secrets): void {
  if (!after.includes(BLANK)) return;
  const [old, next] = [before.toString(), after.toString()];
  const losesKey = secretsIn(old, secrets).some(([, key]) => next.split(key).length < old.split(key).length);
  if (losesKey && next.split(BLANK).length > old.split(BLANK).length)
    throw new Error(
      `This would put ${BLANK} in the place of a real key. Nothing was changed. Edit only the other lines.`,
    );
}

/** Writes beside the file and renames, so that whenever the worker dies the file is whole, old or new. */
export async function replaceFile({ path, stats, draft }: HeldFile, content: string | Buffer): Promise<void> {
  // A rename asks only the folder's permission, and would replace a read-only file.
  if (stats) await access(path, constants.W_OK);
  else await mkdir(dirname(path), { recursive: true });
  const file = await open(draft, "wx", stats ? 0o600 : 0o666);
  try {
    await file.writeFile(content);
    if (stats) {
      await file.chown(stats.uid, stats.gid).catch(() => {}); // Only root may give a file away.
      await file.chmod(stats.mode);
    }
    await file.datasync();
    // The lock binds neither a person's editor nor a command.
    if (versionOf(statSync(path, { throwIfNoEntry: false })) !== versionOf(stats))
      throw new Error(`${path} was changed by someone else just now, and is left as it is. Read it again.`);
    renameSync(draft, path);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  } finally {
    await file.close();
  }
}

const versionOf = (stats: Stats | undefined) => stats && `${stats.ino} ${stats.size} ${stats.mtimeMs}`;
