import type { PoolStatus } from "../../state/event-source.ts";
import { describeWait, type RunRow } from "./run-row.ts";

/** Within this a free machine takes a run, also one that it has to ask for again. */
const BRIEF_MS = 2500;

/** What a run's row says to a reader. `waitedMs` is how long that knows it to have had no supervisor. */
export function standingOf(row: RunRow, waitedMs: number): PoolStatus {
  const { project, isHeld, machine, dueInMs, hasRequest, machines, refusals } = row;
  const waitingFor = describeWait(row);
  return {
    project,
    machine: (isHeld && machine) || undefined,
    isDue: dueInMs === 0,
    hasRequest,
    waitingFor,
    isBrief: waitingFor !== undefined && machines > refusals.length && waitedMs < BRIEF_MS,
  };
}
