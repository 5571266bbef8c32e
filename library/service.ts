import { Runs } from "../orchestrator/runs/runs.ts";
import type { Flags } from "../protocol/plan.ts";
import { UsageError } from "../system/errors.ts";

export const warn = (message: string) => process.emitWarning(message, "BroodWarning");

/** With the environment as it is at this call. `settings` may name a pool. */
export const openService = (settings?: Flags["settings"], cwd = process.cwd()) =>
  new Runs({ cwd, env: { ...process.env }, flags: { settings }, warn });

export function findRun(runs: Runs, id: string): Promise<string> {
  if (typeof id !== "string") throw new UsageError("A run's id is a string, such as `run.id`.");
  return runs.find(id);
}
