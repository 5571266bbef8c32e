import { isWait } from "../protocol/delegation.ts";
import { DEFAULT_STUCK_MS } from "../protocol/notice.ts";
import { activityOf, isWorking } from "./agent-summary.ts";
import type { RunSnapshot } from "./snapshot.ts";
import type { AgentState, RunState } from "./state.ts";

export interface Stuck {
  /** Its call or its model says nothing, or else its model requests keep failing. */
  why: "silent" | "failing";
  forMs: number;
}

/** How long an agent may get nowhere before a person should look. Null is for ever. */
const stuckAfterMs = ({ started: { stuckMs = DEFAULT_STUCK_MS } }: RunState) => stuckMs;

/** Whether an agent that should be at work has got nowhere for that long. To wait for a person, a child or a job is not. */
export function stuckOf(snapshot: RunSnapshot, agent: AgentState): Stuck | undefined {
  const { run, now, liveOutput } = snapshot;
  const { state, idleMs } = activityOf(snapshot, agent);
  const limit = stuckAfterMs(run);
  if (limit === null || !(isWorking(state) || state === "backoff")) return undefined;
  const streamedAt = liveOutput.agents[agent.id]?.at ?? 0;
  const isStreaming = agent.modelRequest !== undefined && streamedAt >= Date.parse(agent.modelRequest.time);
  const failingMs = isStreaming ? 0 : now - (agent.failures.retryingSince ?? now);
  if (failingMs >= limit) return { why: "failing", forMs: failingMs };
  return idleMs >= limit && awaitsOutput(agent) ? { why: "silent", forMs: idleMs } : undefined;
}

/** A script is silent for as long as its own calls wait. */
function awaitsOutput({ modelRequest, tools }: AgentState): boolean {
  const calls = [...tools.values()];
  const isInnermost = (span: string) => !calls.some(({ parentSpan }) => parentSpan === span);
  return (
    modelRequest !== undefined || calls.some((call) => isInnermost(call.span) && !isWait(call) && call.tool !== "jobs")
  );
}
