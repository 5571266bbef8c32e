import type { EventOf } from "../protocol/events.ts";
import type { BatchTask } from "../protocol/plan.ts";
import { addUsage, NO_USAGE, type Usage } from "../protocol/usage.ts";
import { batchTaskOf, taskIdOf } from "./batch.ts";
import { type DisplayState, displayStateOf } from "./display-state.ts";
import { endOf, type RunSnapshot } from "./snapshot.ts";
import type { AgentState } from "./state.ts";
import { branchOf, descendantsOf } from "./tree.ts";

/** One task of a batch, in any view. */
export interface TaskSummary extends Pick<EventOf<"agent.ended">, "cause" | "message" | "branch"> {
  id: string;
  task: string;
  /** Null until it has one. */
  agent: string | null;
  status: DisplayState;
  result: string | null;
  /** Of its agent and all below it. These add up to the run's. */
  usage: Usage;
}

/** `number` counts from 1, up to the number of the batch's tasks. */
export function summarizeTask(snapshot: RunSnapshot, number: number): TaskSummary {
  const { run, supervised, now } = snapshot;
  const agent = run.agents.get(String(number));
  const { result = null, cause, message } = agent?.ended ?? {};
  return {
    id: taskIdOf(run.plan, String(number)) as string,
    task: (batchTaskOf(run.plan, String(number)) as BatchTask).task,
    agent: agent?.id ?? null,
    status: agent ? displayStateOf(run, agent, supervised, now) : stateBeforeAgent(snapshot),
    result,
    cause,
    message,
    branch: agent?.worktree && branchOf(agent.worktree),
    usage: usageOf(agent ? [agent, ...descendantsOf(agent)] : []),
  };
}

function stateBeforeAgent(snapshot: RunSnapshot): DisplayState {
  if (!endOf(snapshot)) return "queued";
  return snapshot.run.ended?.status === "aborted" ? "aborted" : "suspended";
}

/** An agent that has had no reply has cost nothing, and must not make the sum unknown. */
function usageOf(agents: AgentState[]): Usage {
  const used = agents.map(({ usage }) => usage).filter((usage) => usage !== NO_USAGE);
  return used.reduce(addUsage, { ...NO_USAGE, cost: 0 });
}
