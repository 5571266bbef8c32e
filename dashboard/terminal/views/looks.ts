import type { EventOf } from "../../../protocol/events.ts";
import type { Activity, AgentSummary } from "../../../state/agent-summary.ts";
import type { DisplayState } from "../../../state/display-state.ts";
import type { AgentState } from "../../../state/state.ts";
import { describeDoing } from "../../doing.ts";
import { formatDuration, oneLine } from "../../text.ts";
import type { Scene } from "../scene.ts";
import { markdownLine } from "./markdown.ts";
import { accent, alarm, bad, dim, good, patient, type Style, thought, wary } from "./style.ts";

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

export const lookOf = ({ state, quiet }: Activity) => (quiet ? "quiet" : state);

/** What an agent is doing, as one styled line. */
export function doing(scene: Scene, agent: AgentState, summary: AgentSummary): string {
  const { recovery, ended } = agent;
  const recovering = recovery ? wary(`↻ ${recovery.cause} `) : "";
  if (ended?.status === "succeeded") return dim(answerLine(ended));
  if (ended) return LOOKS[ended.status].style(oneLine([ended.cause, ended.message].filter(Boolean).join(": ")));
  const text = describeDoing(scene, agent, summary);
  switch (summary.state) {
    case "model":
    case "tool":
      return recovering + (summary.quiet ? alarm(text) : text);
    case "waiting":
      return recovering + (summary.asksParent ? wary : dim)(text);
    case "backoff":
    case "paused":
      return wary(text);
    case "blocked":
      return alarm(text);
    default:
      return recovering + (text ? wary(text) : dim(oneLine(agent.task)));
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
