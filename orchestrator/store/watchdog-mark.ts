import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { holderName } from "./lock.ts";

// A run has one watchdog at most: the process that this file names, while that lives. Only the run's holder writes it.

const pathOf = (folder: string) => join(folder, "watchdog");

export function markWatchdog(folder: string, pid: number | undefined): void {
  const name = pid && holderName(folder, pid);
  if (name) writeFileSync(pathOf(folder), `${pid} ${name}`);
  else rmSync(pathOf(folder), { force: true });
}

/** Its pid. */
export function findWatchdog(folder: string): number | undefined {
  try {
    const [pid, name] = readFileSync(pathOf(folder), "utf8").split(" ");
    return name && name === holderName(folder, Number(pid)) ? Number(pid) : undefined;
  } catch {
    return undefined;
  }
}
