import { lockExclusively } from "../../system/database.ts";

// One notifier at a time sends a run's notices. The next one holds a second lock while it waits, which hurries the first.

/** How long the notifiers of earlier starts are waited for, which may still be sending their last notices. */
const LOCK_MS = 60_000;

/** Returns the function that ends the turn, or undefined if it never came. */
export function takeTurn(log: string): (() => void) | undefined {
  const stopWaiting = lockExclusively(`${log}.next`, LOCK_MS);
  try {
    return lockExclusively(`${log}.lock`, LOCK_MS);
  } finally {
    stopWaiting?.();
  }
}

export function isAwaited(log: string): boolean {
  try {
    const release = lockExclusively(`${log}.next`, 0);
    release?.();
    return !release;
  } catch {
    return true; // The run has been pruned.
  }
}
