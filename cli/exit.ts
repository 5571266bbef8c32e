import { constants } from "node:os";

export const EXIT = { succeeded: 0, failed: 1, wrongCall: 2, suspended: 3 } as const;

export const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
export type StopSignal = (typeof STOP_SIGNALS)[number];

export const exitAfter = (signal: StopSignal): number => 128 + constants.signals[signal];
