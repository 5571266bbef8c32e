import { BatchCrew } from "./crews/batch.ts";
import { HookedCrew } from "./crews/hooked.ts";
import { MergingCrew } from "./crews/merging.ts";
import { PiCrew } from "./crews/pi.ts";
import { SteeredCrew } from "./crews/steered.ts";
import { TreeCrew } from "./crews/tree.ts";
import { WorkflowCrew } from "./crews/workflow.ts";

/**
 * The kinds of run, with the most faults that one gets: fewer where a fault costs more, so that each takes about as much
 * of the processor. The slowest come first, so that a soak does not end with one of them alone.
 */
export const KINDS = {
  pool: { Crew: TreeCrew, faults: 80, isInPool: true },
  "pool-batch": { Crew: BatchCrew, faults: 60, isInPool: true },
  merging: { Crew: MergingCrew, faults: 60 },
  pi: { Crew: PiCrew, faults: 120 },
  steered: { Crew: SteeredCrew, faults: 120, hasPerson: true },
  batch: { Crew: BatchCrew, faults: 80 },
  hooked: { Crew: HookedCrew, faults: 120 },
  workflow: { Crew: WorkflowCrew, faults: 150 },
  tree: { Crew: TreeCrew, faults: 210 },
};

/** All that decides one run. Any four seeds in a row give a kind each pairing of `isKeptAlive` and `isOrdinary`. */
export function planOf(kind, seed, goal, keepsAllAlive) {
  const variant = seed + Object.keys(KINDS).indexOf(kind);
  return {
    ...KINDS[kind],
    kind,
    seed,
    goal,
    isKeptAlive: keepsAllAlive || variant % 2 === 0,
    isOrdinary: variant % 4 >= 2,
    again: `npm run soak -- --only ${kind} --seed ${seed} --faults ${goal}${keepsAllAlive ? " --keep-alive" : ""}`,
  };
}
