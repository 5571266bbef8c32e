import { NotApplied, PartlyApplied, StoreError, UsageError } from "../system/errors.ts";

export const EXIT = { succeeded: 0, failed: 1, wrongCall: 2, suspended: 3 } as const;

export function exitFor(error: unknown): number {
  if (error instanceof NotApplied || error instanceof PartlyApplied) return EXIT.failed;
  if (error instanceof UsageError) return EXIT.wrongCall;
  return error instanceof StoreError ? EXIT.suspended : EXIT.failed;
}

export { exitAfter, STOP_SIGNALS, type StopSignal } from "../system/stop-signals.ts";
