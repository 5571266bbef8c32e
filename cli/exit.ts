import { constants } from "node:os";
import { NotApplied, PartlyApplied, StoreError, UsageError } from "../system/errors.ts";

export const EXIT = { succeeded: 0, failed: 1, wrongCall: 2, suspended: 3 } as const;

export function exitFor(error: unknown): number {
  if (error instanceof NotApplied || error instanceof PartlyApplied) return EXIT.failed;
  if (error instanceof UsageError) return EXIT.wrongCall;
  return error instanceof StoreError ? EXIT.suspended : EXIT.failed;
}

export const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
export type StopSignal = (typeof STOP_SIGNALS)[number];

export const exitAfter = (signal: StopSignal): number => 128 + constants.signals[signal];
