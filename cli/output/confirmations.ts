import { describeResume } from "../../dashboard/keep-alive.ts";
import { describeQueue } from "../../dashboard/pool.ts";
import { describeCall, describePause } from "../../dashboard/text.ts";
import type { Command } from "../../protocol/control.ts";
import { isAtOrBelow } from "../../state/changes.ts";
import { displayStateOf, mustPause } from "../../state/display-state.ts";
import type { EventSource } from "../../state/event-source.ts";
import { pauseOf } from "../../state/pause.ts";
import { RunReader } from "../../state/reader.ts";
import { summarizeRun } from "../../state/run-summary.ts";
import type { AgentState, RunState } from "../../state/state.ts";
import { agentsOf, findAgent } from "../../state/tree.ts";
import { namesOf } from "../../system/text/names.ts";

export type Control = Exclude<Command, { action: "suspend" | "landed" | "configure" }>;

/** What a command that is in the journal does, and what keeps it from taking effect. `known` has read most of that. */
export function confirm(source: EventSource, command: Control, wasLive: boolean, known?: RunReader): string {
  let interrupted = "";
  const reader = new RunReader(source, (event, run) => {
    // A moment later, what it has stopped is no longer open.
    if (command.action === "interrupt" && event.type === "agent.interrupted" && event.agent === command.agent)
      interrupted = wasLive ? describeOpen(findAgent(run, event.agent)) : "";
  });
  const snapshot = (known && command.action !== "interrupt" ? known : reader).read();
  const { run } = snapshot;
  const summary = summarizeRun(snapshot);
  const coming = summary.status === "queued" ? describeQueue(summary.pool) : describeResume(summary);
  const isDue = wasLive || (command.action === "abort" && command.agent === undefined);
  return [
    describeEffect(run, command, interrupted, wasLive),
    describeRemainingPause(run, command),
    coming ?? (isDue ? "" : `The run is not live. To go on: brood resume ${run.id}`),
  ]
    .filter(Boolean)
    .join("\n");
}

function describeEffect(run: RunState, command: Control, interrupted: string, wasLive: boolean): string {
  if (command.action === "answer") return `Request ${command.request} is answered.`;
  const { agent } = command;
  const allAre = agent === undefined ? "The run is" : `Agent ${agent} and all below it are`;
  switch (command.action) {
    case "steer":
      return `Agent ${agent} gets the message ${command.followUp ? "when it would otherwise end" : "before its next model request"}.`;
    case "interrupt": {
      const stopped = interrupted ? `is interrupted in ${interrupted}` : "had no request or call running";
      return `Agent ${agent} ${stopped}.${command.text === undefined ? "" : " It gets the message before its next model request."}`;
    }
    case "pause":
      return `${allAre} paused.${wasLive ? describeBusy(run, agent) : ""} To let it go on: brood unpause ${run.id}${agent ? ` ${agent}` : ""}`;
    case "unpause":
      return `${allAre} unpaused.`;
    case "restart":
      return `Agent ${agent} restarts${command.model ? ` on ${command.model}` : ""}.`;
    case "compact":
      return `Agent ${agent} is compacted before its next model request.`;
    case "abort":
      return `${allAre} aborted.`;
  }
}

function describeOpen({ modelRequest, tools }: AgentState): string {
  const calls = Array.from(tools.values(), ({ tool, args }) => `\`${describeCall(tool, args)}\``);
  return modelRequest ? "its model request" : calls.join(", ");
}

function describeBusy(run: RunState, top: string | undefined): string {
  const busy = agentsOf(run)
    .filter(({ id }) => isAtOrBelow(id, top))
    .filter((agent) => mustPause(agent) && displayStateOf(run, agent, true) !== "paused")
    .map(({ id }) => id);
  if (busy.length === 0) return "";
  return ` ${busy.length === 1 ? "Agent" : "Agents"} ${namesOf(busy)} will first finish what has begun.`;
}

function describeRemainingPause(run: RunState, command: Control): string {
  const pause = pauseOf(run);
  if (!pause || command.action === "pause" || command.action === "abort") return "";
  const isHeldUp =
    command.action === "answer" || command.action === "unpause" || mustPause(findAgent(run, command.agent));
  return isHeldUp ? describePause(run.id, pause) : "";
}
