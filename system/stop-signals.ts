import { readFileSync } from "node:fs";
import { constants } from "node:os";

export const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
export type StopSignal = (typeof STOP_SIGNALS)[number];

export const exitAfter = (signal: StopSignal): number => 128 + constants.signals[signal];

/** One that was sent to a process which is stopped, and so has not received it. Only Linux shows that. */
export function pendingStopSignal(pid: number): StopSignal | undefined {
  try {
    const mask = BigInt(`0x${/^ShdPnd:\s*(\w+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]}`);
    return STOP_SIGNALS.find((name) => (mask >> BigInt(constants.signals[name] - 1)) & 1n);
  } catch {
    return undefined;
  }
}
