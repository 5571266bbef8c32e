import type { EventOf } from "../../../protocol/events.ts";
import type { AgentSummary } from "../../../state/agent-summary.ts";
import { backoffUntil, type DisplayState, pendingInputsOf } from "../../../state/display-state.ts";
import type { AgentState } from "../../../state/state.ts";
import { describeCall, formatDuration, oneLine, plural } from "../../text.ts";
import type { Scene } from "../scene.ts";
import { markdownLine } from "./markdown.ts";
import { accent, alarm, bad, dim, good, patient, plain, type Style, thought, wary } from "./style.ts";

/** Every state is shown by its own sign and its name, so none is told by colour alone. */
export const LOOKS: Record<DisplayState | "quiet", { sign: string; style: Style; meaning: string }> = {
  blocked: { sign: "?", style: alarm, meaning: "waits for your answer" },
  quiet: { sign: "!", style: alarm, meaning: "no progress for a while" },
  backoff: { sign: "↻", style: wary, meaning: "waits to ask its model again" },
  failed: { sign: "✗", style: bad, meaning: "past all recovery" },
  model: { sign: "●", style: thought, meaning: "its model is answering" },
  tool: { sign: "▸", style: accent, meaning: "a call is running" },
  waiting: { sign: "○", style: patient, meaning: "for its children or its parent" },
  queued: { sign: "·", style: dim, meaning: "for a slot to work in" },
  paused: { sign: "‖", style: wary, meaning: "held until you let it go on" },
  suspended: { sign: "■", style: wary, meaning: "the run is suspended" },
  succeeded: { sign: "✓", style: good, meaning: "it has answered" },
  aborted: { sign: "⊘", style: dim, meaning: "stopped from above" },
};

export const lookOf = ({ state, quiet }: AgentSummary) => (quiet ? "quiet" : state);

/** What an agent is doing, as one styled line. */
export function doing(scene: Scene, agent: AgentState, { state, quiet, calls, asksParent }: AgentSummary): string {
  const { run, now, liveOutput } = scene;
  const { recovery, ended } = agent;
  const recovering = recovery ? wary(`↻ ${recovery.cause} `) : "";
  if (ended?.status === "succeeded") return dim(answerLine(ended));
  if (ended) return LOOKS[ended.status].style(oneLine([ended.cause, ended.message].filter(Boolean).join(": ")));
  switch (state) {
    case "model": {
      const line = oneLine(liveOutput.agents[agent.id]?.line ?? "");
      if (quiet) return recovering + alarm("the model is silent");
      if (agent.modelRequest?.purpose === "summary") return recovering + dim("summarising its conversation");
      return recovering + (line || dim("thinking…"));
    }
    case "tool": {
      const [call = agent.calls.values().next().value, ...others] = calls;
      const style = quiet ? alarm : plain;
      const more = others.length > 0 ? dim(`(+${others.length}) `) : "";
      return recovering + more + (call ? style(describeCall(call.tool, call.args)) : "");
    }
    case "waiting": {
      if (asksParent) return recovering + wary("for its parent's answer");
      const ids = agent.children.filter((child) => !child.ended).map(({ id }) => id);
      return (
        recovering +
        dim(ids.length > 3 ? `for ${plural(ids.length, "agent")}` : ids.length > 0 ? `for ${ids.join(", ")}` : "")
      );
    }
    case "backoff":
      return wary(`${recovery?.cause ?? "rate_limit"} for ${countdown(backoffUntil(run, agent) - now)}`);
    case "paused":
      return wary(agent.isPaused ? "until you let it go on" : "until you give it a message");
    case "blocked":
      return alarm(oneLine(pendingInputsOf(run, agent)[0]?.text ?? ""));
    default:
      return recovering + dim(oneLine(agent.task));
  }
}

const answerLines = new WeakMap<EventOf<"agent.ended">, string>();

function answerLine(ended: EventOf<"agent.ended">): string {
  const line = answerLines.get(ended) ?? markdownLine(ended.result ?? "");
  answerLines.set(ended, line);
  return line;
}

/** Clocks tick in whole seconds: finer ones would only flicker. */
export const elapsed = (ms: number) => (ms < 1000 ? "0s" : formatDuration(ms));
export const countdown = (ms: number) => elapsed(Math.ceil(ms / 1000) * 1000);
