import type { AgentSummary } from "../../state/agent-summary.ts";
import { backoffUntil, pendingInputsOf } from "../../state/display-state.ts";
import type { RunSnapshot } from "../../state/snapshot.ts";
import type { AgentState } from "../../state/state.ts";
import { describeCall, formatDuration, oneLine, plural } from "../text.ts";

const MAX_CHARACTERS = 160;

/** What an agent is doing, or why it did not succeed. Empty where its state says it all. */
export function describeDoing(snapshot: RunSnapshot, agent: AgentState, summary: AgentSummary): string {
  return oneLine(agent.ended ? (agent.ended.message ?? "") : describeWork(snapshot, agent, summary), MAX_CHARACTERS);
}

function describeWork({ run, now, liveOutput }: RunSnapshot, agent: AgentState, summary: AgentSummary): string {
  const silence = summary.quiet ? `Quiet for ${formatDuration(summary.idleMs)}: ` : "";
  switch (summary.state) {
    case "model":
      if (summary.quiet) return `${silence}the model is silent`;
      if (agent.modelRequest?.purpose === "summary") return "Summarising its conversation";
      return liveOutput.agents[agent.id]?.line || "Thinking…";
    case "tool": {
      const [call = agent.calls.values().next().value, ...others] = summary.calls;
      const more = others.length > 0 ? `(+${others.length}) ` : "";
      return call ? silence + more + describeCall(call.tool, call.args) : "";
    }
    case "waiting": {
      if (summary.asksParent) return "For its parent's answer";
      const ids = agent.children.filter((child) => !child.ended).map(({ id }) => id);
      return ids.length === 0 ? "" : `For ${ids.length > 3 ? plural(ids.length, "agent") : ids.join(", ")}`;
    }
    case "backoff": {
      const seconds = Math.ceil((backoffUntil(run, agent) - now) / 1000);
      return `Asks its model again in ${formatDuration(seconds * 1000)} (${agent.recovery?.cause ?? "rate_limit"})`;
    }
    case "paused":
      return agent.isPaused ? "Until you let it go on" : "Until you give it a message";
    case "blocked":
      return pendingInputsOf(run, agent)[0]?.text ?? "";
    default:
      return "";
  }
}
