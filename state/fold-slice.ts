import type { EventOf } from "../protocol/events.ts";
import { forgetFailures } from "./fold-agent.ts";
import { reopenWorktreesInUse } from "./fold-worktree.ts";
import type { MutableAgentState, MutableRunState } from "./state.ts";

/** What a resume does for a whole run, a slice's start does for the tasks of that slice. */
export function resumeSlice(run: MutableRunState, { slice = 0 }: EventOf<"slice.started">): void {
  const withAllBelow = (agent: MutableAgentState): MutableAgentState[] => [
    agent,
    ...agent.children.flatMap(withAllBelow),
  ];
  const agents = (run.slices.get(slice) ?? []).flatMap(withAllBelow);
  for (const agent of agents) forgetFailures(agent);
  reopenWorktreesInUse(
    run,
    agents.flatMap(({ worktree }) => worktree ?? []),
  );
}
