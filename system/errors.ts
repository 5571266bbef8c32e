/** A wrong call or setting. The message names the cause and the remedy, and is shown without a stack trace. */
export class UsageError extends Error {
  override name = "UsageError";
}

/** A merge or an undo was rightly asked for and could not be made, as at a conflict. No file was changed. */
export class NotApplied extends UsageError {}

/** Others have changed the same lines of these files, whose paths are from the project. */
export class Conflict extends NotApplied {
  readonly paths: string[];

  constructor(message: string, paths: string[]) {
    super(message);
    this.paths = paths;
  }
}

/** The changes were not made, and could not all be taken back either. The message says how things stand. */
export class PartlyApplied extends UsageError {}

/** A command was sent to a supervisor, which may or may not have taken it. */
export class Unanswered extends UsageError {}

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
