import { type Static, Type } from "typebox";
import type { Applied, MergeRequest } from "./changes.ts";
import { EFFORTS } from "./effort.ts";

/** Of one request from another program, on a run's socket or to `brood mcp`. It has room for the longest task as JSON. */
export const MAX_REQUEST_BYTES = 16 * 1024 * 1024;

const name = Type.String({ maxLength: 1000 });
const agent = name;

/** What a person can do to a run. Keys, commands and the library all send these. */
export const Command = Type.Union([
  Type.Object({ action: Type.Literal("steer"), agent, text: Type.String(), followUp: Type.Optional(Type.Boolean()) }),
  // With `hold` and no text, the agent then waits for a person's message.
  Type.Object({
    action: Type.Literal("interrupt"),
    agent,
    text: Type.Optional(Type.String()),
    hold: Type.Optional(Type.Boolean()),
  }),
  Type.Object({ action: Type.Literal("pause"), agent: Type.Optional(agent) }),
  Type.Object({ action: Type.Literal("unpause"), agent: Type.Optional(agent) }),
  Type.Object({
    action: Type.Literal("configure"),
    agent,
    model: Type.Optional(name),
    effort: Type.Optional(Type.Enum(EFFORTS)),
  }),
  Type.Object({ action: Type.Literal("abort"), agent: Type.Optional(agent) }),
  Type.Object({ action: Type.Literal("restart"), agent, model: Type.Optional(name) }),
  Type.Object({ action: Type.Literal("compact"), agent, instructions: Type.Optional(Type.String()) }),
  Type.Object({ action: Type.Literal("answer"), request: name, text: Type.String() }),
  // With `signal` or `message`, a front end that follows a pool's run says why.
  Type.Object({
    action: Type.Literal("suspend"),
    graceMs: Type.Optional(Type.Number({ minimum: 0 })),
    signal: Type.Optional(name),
    message: Type.Optional(name),
  }),
  // No control, but a report from `merge --branch`. `closed` is the `seq` of the closing whose work it took.
  Type.Object({
    action: Type.Literal("landed"),
    agent,
    branch: name,
    commit: name,
    landed: name,
    closed: Type.Number(),
  }),
]);
export type Command = Static<typeof Command>;
/** These take effect as one event. A suspension is recorded only by the end that it leads to. */
export type RecordedCommand = Exclude<Command, { action: "suspend" }>;

/** Whether it is a suspend, or an abort of the whole run. */
export const stopsRun = (
  command: Command,
): command is Extract<Command, { action: "suspend" }> | { action: "abort"; agent?: undefined } =>
  command.action === "suspend" || (command.action === "abort" && command.agent === undefined);

/** What is streaming right now. It is in no event, and a watcher asks for it, so a slow one costs the run nothing. */
export interface LiveOutput {
  /** For each agent that streams: when it last did (epoch ms), and the line that it is on. */
  agents: Record<string, { at: number; line: string }>;
  /** For the agent that was asked about: the end of each open span's text or output, by span. */
  tails: Record<string, string>;
  /** For that agent: the end of each running job's output, by the job's id. */
  jobs?: Record<string, string>;
  /** Only while memory is short: the agents that would otherwise have a slot. */
  shortage?: { freeMb: number; agents: string[] };
}

/** What a live run's socket serves. */
export interface ControlMethods {
  command(command: Command): Promise<void>;
  /** Into the person's files. Null when the run is ending, and can be held in a moment. */
  merge(request: MergeRequest): Promise<{ applied: Applied } | { refusal: string } | null>;
  liveOutput(about: { agent?: string }): Promise<LiveOutput>;
}
