import { BatchCrew } from "./crews/batch.ts";
import { HookedCrew } from "./crews/hooked.ts";
import { MergingCrew } from "./crews/merging.ts";
import { PiCrew } from "./crews/pi.ts";
import { SteeredCrew } from "./crews/steered.ts";
import { TreeCrew } from "./crews/tree.ts";
import { WorkflowCrew } from "./crews/workflow.ts";

/** The kinds of run. The slowest come first, so that a soak does not end with one of them alone. */
export const KINDS = {
  pool: { Crew: TreeCrew, isInPool: true },
  "pool-batch": { Crew: BatchCrew, isInPool: true },
  merging: { Crew: MergingCrew },
  pi: { Crew: PiCrew },
  steered: { Crew: SteeredCrew, hasPerson: true },
  batch: { Crew: BatchCrew },
  hooked: { Crew: HookedCrew },
  workflow: { Crew: WorkflowCrew },
  tree: { Crew: TreeCrew },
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
