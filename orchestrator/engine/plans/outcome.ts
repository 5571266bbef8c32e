import type { EventOf } from "../../../protocol/events.ts";
import type { AgentState, RunState } from "../../../state/state.ts";
import { failedChildrenOf } from "../../../state/tree.ts";
import type { Run } from "../run.ts";

export type Outcome = Pick<
  EventOf<"run.ended">,
  "status" | "cause" | "message" | "signal" | "result" | "branch" | "failedStep" | "failedTasks" | "failedModels"
>;

export const ABORTED: Outcome = { status: "aborted", cause: "user", message: "A person aborted the run" };

/** Why a step is aborted when its workflow ends first. */
export const LEFT_BEHIND = "The run ended without it";

export function outcomeOf({ status, cause, message, result, branch }: EventOf<"agent.ended">): Outcome {
  return { status, cause, message, result, branch };
}

/** What any `run.ended` says of the whole run. */
export function totalsOf(
  state: RunState,
): Pick<EventOf<"run.ended">, "usage" | "unavailableServers" | "failedChildren"> {
  const { usage, unavailableServers: servers } = state;
  return {
    unavailableServers: servers.size > 0 ? [...servers].sort() : undefined,
    failedChildren: failedChildrenOf(state).length || undefined,
    usage,
  };
}

export async function endOf({ writer }: Run, agent: AgentState): Promise<EventOf<"agent.ended">> {
  while (!agent.ended) await writer.until(() => agent.ended);
  return agent.ended;
}

/** Takes what must be done once the run's outcome is decided, and before the run ends. */
export type Defer = (cleanUp: () => Promise<void>) => void;
