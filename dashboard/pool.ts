import type { PoolStanding } from "../state/event-source.ts";
import { oneLine } from "./text.ts";

const MAX_CHARACTERS = 1000;

/** Why a pool's run does not move on the screen. A live view leaves out the short wait that every start has. */
export function describeHoldUp(pool: PoolStanding | undefined): string | undefined {
  if (pool?.outage) return `${pool.outage} What is shown may be out of date.`;
  return pool?.isBrief ? undefined : pool?.waitingFor;
}

/** That, or else the machine, as one sanitized line. */
export function describePlace(pool: PoolStanding | undefined): string {
  return oneLine(describeHoldUp(pool) ?? (pool?.machine ? `on ${pool.machine}` : ""), MAX_CHARACTERS);
}

/** For a run that is queued. */
export function describeQueue(pool: PoolStanding | undefined): string {
  return pool?.waitingFor ?? `The run is about to start${pool?.machine ? ` on ${pool.machine}` : ""}.`;
}
