import { setTimeout as sleep } from "node:timers/promises";

export const POLL_MS = 100;
/** How long a supervisor that is starting or ending is waited for. */
export const REACH_MS = 15_000;

/** Tries until `attempt` gives something, for as long as a run may be between two holders. */
export async function untilReached<Result>(attempt: () => Promise<Result | undefined>): Promise<Result | undefined> {
  for (let deadline = Number.POSITIVE_INFINITY; performance.now() < deadline; await sleep(POLL_MS)) {
    const result = await attempt();
    if (result !== undefined) return result;
    // In a pool, the first try may have taken a lease to find that the holder is gone.
    deadline = Math.min(deadline, performance.now() + REACH_MS);
  }
}
