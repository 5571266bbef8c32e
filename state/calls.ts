import type { Event, EventOf } from "../protocol/events.ts";
import { shownName } from "../system/text/shown-name.ts";
import type { CommandOutcome } from "./state.ts";

/** The tools that run a shell command: Brood's own, Pi's and Codex's, and the kind that ACP gives to any. */
const COMMAND_TOOLS = ["bash", "verify", "execute", "exec_command"];

const HALF_COMMAND_CHARACTERS = 50;

export interface CallRecord {
  start: EventOf<"tool.started">;
  end?: EventOf<"tool.ended">;
}

/** In order. A call that ran again after a crash counts once, as its latest run. */
export function callsIn(events: Iterable<Event>): CallRecord[] {
  const calls = new Map<string, CallRecord>();
  for (const event of events) {
    if (event.type === "tool.started") calls.set(event.toolCallId, { start: event });
    if (event.type === "tool.ended") Object.assign(calls.get(event.toolCallId) ?? {}, { end: event });
  }
  return [...calls.values()];
}

/** Undefined for a call that is no command, or has only started a job. */
export function commandOutcomeOf(
  { agent, tool, args: asked, seq }: EventOf<"tool.started">,
  { status, exitStatus, ranWith: args = asked }: EventOf<"tool.ended">,
): CommandOutcome | undefined {
  if (!COMMAND_TOOLS.includes(tool.toLowerCase())) return undefined;
  if (args.background === true && status === "ok") return undefined;
  const command = [args.command ?? args.title ?? tool].flat().join(" ");
  return { agent, tool, command, cwd: typeof args.cwd === "string" ? args.cwd : undefined, seq, status, exitStatus };
}

export function describeEnding(outcome: CommandOutcome): string {
  return `${outcome.cwd === undefined ? "" : `in ${shownName(outcome.cwd)} `}${describeStatus(outcome)}`;
}

function describeStatus({ status, exitStatus }: CommandOutcome): string {
  if (status === "interrupted") return "was interrupted";
  if (exitStatus === undefined) return status === "ok" ? "succeeded" : "failed";
  return describeCommandExit(exitStatus);
}

export const describeCommandExit = (status: number) =>
  status === 0 ? "exited 0" : `failed with exit status ${status}`;

/** On one line. A long one keeps its end too, where the check comes after what prepares it. */
export function quoteCommand(command: string): string {
  const line = command.replace(/\s+/g, " ").trim();
  const half = HALF_COMMAND_CHARACTERS;
  return `\`${line.length > 2 * half ? `${line.slice(0, half)} … ${line.slice(-half)}`.toWellFormed() : line}\``;
}
