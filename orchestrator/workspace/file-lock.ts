import { hash } from "node:crypto";
import { addAbortListener, setMaxListeners } from "node:events";
import { accessSync, constants, lstatSync, mkdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Countdown } from "../../system/countdown.ts";
import { lockExclusively } from "../../system/database.ts";
import { UsageError } from "../../system/errors.ts";
import { KeyedMutex } from "../../system/keyed-mutex.ts";
import { tryTo } from "./try-to.ts";

/** Paths share this many locks, which bounds both the lock files and the descriptors that a large merge holds. */
const LOCKS = 256;
const POLL_MS = 5;
const MAX_WAIT_MS = 10 * 60_000;

const inThisProcess = new KeyedMutex();

/** Holds files, by their real paths, against every run of this user on this machine, until `held` aborts. */
export async function lockFiles(paths: string[], held: AbortSignal): Promise<void> {
  const numbers = new Set(paths.map((path) => hash("sha256", path, "buffer").readUInt16BE() % LOCKS));
  // Always in one order, so that no two holders wait for each other.
  for (const number of [...numbers].sort((a, b) => a - b)) await lock(String(number), held);
}

/** `signal` ends the wait for the locks, but not the work. */
export async function withFilesLocked<Result>(paths: string[], signal: AbortSignal, work: () => Promise<Result>) {
  const held = new AbortController();
  setMaxListeners(0, held.signal);
  try {
    const waiting = addAbortListener(signal, () => held.abort(signal.reason));
    await lockFiles(paths, held.signal).finally(() => waiting[Symbol.dispose]());
    held.signal.throwIfAborted();
    return await work();
  } finally {
    held.abort();
  }
}

async function lock(name: string, held: AbortSignal): Promise<void> {
  const { acquired, release } = inThisProcess.acquire(name);
  let unlock: (() => void) | undefined;
  let isLate = false;
  addAbortListener(held, () => {
    unlock?.();
    release();
  });
  await acquired;
  const patience = new Countdown(MAX_WAIT_MS, () => {
    isLate = true;
  });
  try {
    for (; !isLate; await sleep(POLL_MS)) {
      held.throwIfAborted();
      unlock = lockExclusively(join(lockFolder(), name), 0);
      if (unlock) return;
    }
    throw new UsageError("Another run has held a lock on these files for ten minutes. It may have been stopped.");
  } finally {
    patience.stop();
  }
}

/** Not in the store or under `TMPDIR`, if that can be helped: two runs need not agree on either. */
function lockFolder(): string {
  const user = process.getuid?.();
  const parent = tryTo(() => accessSync("/tmp", constants.W_OK)) ? "/tmp" : tmpdir();
  const folder = join(parent, `brood-locks-${user}`);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (lstatSync(folder).uid !== user)
    throw new UsageError(`Files cannot be locked, since ${folder} is another user's.`);
  return folder;
}
