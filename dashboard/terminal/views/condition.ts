import { isWait } from "../../../protocol/delegation.ts";
import { type Activity, activityOf, backoffUntil, pendingInputsOf } from "../../../state/activity.ts";
import type { AgentState } from "../../../state/state.ts";
import { describeCall, formatDuration, oneLine, plural } from "../../text.ts";
import type { Scene } from "../scene.ts";
import { accent, alarm, bad, dim, good, patient, plain, type Style, thought, wary } from "./style.ts";

/** An agent counts as quiet after this long without progress, or after a third of its timeout if that is sooner. */
const QUIET_MS = 30_000;

/** Every state has its own sign and word, so none is told by colour alone. */
export const LOOKS: Record<Activity | "quiet", { sign: string; word: string; style: Style; meaning: string }> = {
  blocked: { sign: "?", word: "asks", style: alarm, meaning: "waits for your answer" },
  quiet: { sign: "!", word: "quiet", style: alarm, meaning: "no progress for a while" },
  backoff: { sign: "↻", word: "backoff", style: wary, meaning: "waits to ask its model again" },
  failed: { sign: "✗", word: "failed", style: bad, meaning: "past all recovery" },
  model: { sign: "●", word: "model", style: thought, meaning: "its model is answering" },
  tool: { sign: "▸", word: "tool", style: accent, meaning: "a call is running" },
  waiting: { sign: "○", word: "waiting", style: patient, meaning: "for its children" },
  queued: { sign: "·", word: "queued", style: dim, meaning: "for a slot to work in" },
  suspended: { sign: "‖", word: "paused", style: wary, meaning: "the run is suspended" },
  succeeded: { sign: "✓", word: "done", style: good, meaning: "it has answered" },
  aborted: { sign: "⊘", word: "aborted", style: dim, meaning: "stopped from above" },
};

export interface Condition {
  state: keyof typeof LOOKS;
  activity: Activity;
  /** Since its last progress. Only for an agent that should be making some. */
  quietMs?: number;
  /** Until its request or its call times out. */
  leftMs?: number;
}

export function conditionOf({ run, supervised, now, liveOutput, timeline }: Scene, agent: AgentState): Condition {
  const activity = activityOf(run, agent, supervised, now);
  if (activity !== "model" && activity !== "tool") return { state: activity, activity };
  // Not its latest event: a message sent to a stuck agent is no progress. Nor does the wait for an approval count.
  const phaseStart = timeline.lanes.get(agent.id)?.current?.start ?? agent.lastEventAt;
  const startOf = (span?: { time: string }) => Math.max(phaseStart, span ? Date.parse(span.time) : 0);
  const calls = workOf(agent);
  const progressAt = Math.max(startOf(agent.modelRequest ?? calls.at(-1)), liveOutput.agents[agent.id]?.at ?? 0);
  const quietMs = Math.max(0, now - progressAt);
  const call = agent.modelRequest ? undefined : calls[0];
  const timeoutMs = (call ?? agent.modelRequest)?.timeoutMs ?? Number.POSITIVE_INFINITY;
  // A call's clock runs from its start; a model's starts again whenever it streams.
  const leftMs = (call ? startOf(call) : progressAt) + timeoutMs - now;
  return {
    state: quietMs >= Math.min(QUIET_MS, timeoutMs / 3) ? "quiet" : activity,
    activity,
    quietMs,
    leftMs: leftMs > 0 && Number.isFinite(leftMs) ? leftMs : undefined,
  };
}

export function needsAttention({ state }: Condition): boolean {
  return state === "blocked" || state === "quiet" || state === "backoff" || state === "failed";
}

/** What an agent is doing, as one styled line. */
export function doing(scene: Scene, agent: AgentState, { state, activity }: Condition): string {
  const { run, now, liveOutput } = scene;
  const { recovery, ended } = agent;
  const recovering = recovery ? wary(`↻ ${recovery.cause} `) : "";
  if (ended?.status === "succeeded") return dim(oneLine(ended.result ?? ""));
  if (ended) return LOOKS[ended.status].style(oneLine([ended.cause, ended.message].filter(Boolean).join(": ")));
  switch (activity) {
    case "model": {
      const line = oneLine(liveOutput.agents[agent.id]?.line ?? "");
      if (state === "quiet") return recovering + alarm("the model is silent");
      if (agent.modelRequest?.purpose === "summary") return recovering + dim("summarising its conversation");
      return recovering + (line || dim("thinking…"));
    }
    case "tool": {
      const [call = agent.calls.values().next().value, ...others] = workOf(agent);
      const style = state === "quiet" ? alarm : plain;
      const more = others.length > 0 ? dim(`(+${others.length}) `) : "";
      return recovering + more + (call ? style(describeCall(call.tool, call.args)) : "");
    }
    case "waiting": {
      const ids = agent.children.filter((child) => !child.ended).map(({ id }) => id);
      return (
        recovering +
        dim(ids.length > 3 ? `for ${plural(ids.length, "agent")}` : ids.length > 0 ? `for ${ids.join(", ")}` : "")
      );
    }
    case "backoff":
      return wary(`${recovery?.cause ?? "rate_limit"}, ${countdown(backoffUntil(run, agent) - now)} left`);
    case "blocked":
      return alarm(oneLine(pendingInputsOf(run, agent)[0]?.text ?? ""));
    default:
      return recovering + dim(oneLine(agent.task));
  }
}

/** Its open calls that do work of their own, oldest first. */
export const workOf = (agent: AgentState) => [...agent.tools.values()].filter((call) => !isWait(call));

/** Clocks tick in whole seconds: finer ones would only flicker. */
export const elapsed = (ms: number) => (ms < 1000 ? "0s" : formatDuration(ms));
export const countdown = (ms: number) => elapsed(Math.ceil(ms / 1000) * 1000);
