import type { AgentSummary } from "../state/agent-summary.ts";
import { backoffUntil, pendingInputsOf } from "../state/display-state.ts";
import type { RunSnapshot } from "../state/snapshot.ts";
import type { AgentState } from "../state/state.ts";
import { describeCall, formatDuration, oneLine, plural } from "./text.ts";

/** What an agent that has not ended is doing, as one sanitized line. Empty where its state says it all. */
export function describeDoing(snapshot: RunSnapshot, agent: AgentState, summary: AgentSummary): string {
  return oneLine(describeWork(snapshot, agent, summary));
}

function describeWork({ run, now, liveOutput }: RunSnapshot, agent: AgentState, summary: AgentSummary): string {
  switch (summary.state) {
    case "model":
      if (summary.quiet) return "the model is silent";
      if (agent.modelRequest?.purpose === "summary") return "summarising its conversation";
      return liveOutput.agents[agent.id]?.line || "thinking…";
    case "tool": {
      const [call = agent.calls.values().next().value, ...others] = summary.calls;
      const more = others.length > 0 ? `(+${others.length}) ` : "";
      return call ? more + describeCall(call.tool, call.args) : "";
    }
    case "waiting": {
      if (summary.asksParent) return "for its parent's answer";
      const ids = agent.children.filter((child) => !child.ended).map(({ id }) => id);
      return ids.length === 0 ? "" : `for ${ids.length > 3 ? plural(ids.length, "agent") : ids.join(", ")}`;
    }
    case "queued":
      return summary.waitsForMemory ? "memory is short" : "";
    case "backoff":
      return `${agent.recovery?.cause ?? "rate_limit"} for ${formatDuration(Math.ceil((backoffUntil(run, agent) - now) / 1000) * 1000)}`;
    case "paused":
      return agent.isPaused ? "until you let it go on" : "until you give it a message";
    case "blocked":
      return pendingInputsOf(run, agent)[0]?.text ?? "";
    default:
      return "";
  }
}
