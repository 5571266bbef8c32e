/** A wrong call or setting. The message names the cause and the remedy, and is shown without a stack trace. */
export class UsageError extends Error {
  override name = "UsageError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Puts `source` before the message of whatever `read` throws. */
export function within<T>(source: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new UsageError(`${source}: ${messageOf(error)}`, { cause: error });
  }
}

/** The journal cannot be written. What it already holds is intact. */
export class StoreError extends Error {
  override name = "StoreError";
}
