import { type Static, Type } from "typebox";
import { UsageError } from "../system/errors.ts";
import { Conversation } from "./conversation.ts";
import { DelegateArguments } from "./delegation.ts";
import { EFFORTS } from "./effort.ts";
import { Count, Flag, Nullable, Optional, Text } from "./event-fields.ts";

export const MAX_TASK_BYTES = 4 * 1024 * 1024;

/** Refuses what cannot be put to a model. */
export function checkText(text: string, what: "task" | "message" | "answer"): void {
  if (text.trim() === "") throw new UsageError(`The ${what} is empty. Put it in words.`);
  if (Buffer.byteLength(text) > MAX_TASK_BYTES) {
    throw new UsageError(`The ${what} is over 4 MB. Put the bulk in a file, and name that file instead.`);
  }
}

/** One task of a batch. */
export const BatchTask = Type.Object({
  task: Type.String(),
  id: Type.Optional(Type.String()),
  agent: Type.Optional(Type.String()),
  verify: Type.Optional(Type.String()),
  model: Type.Optional(Type.String()),
  /** From the run's folder, and inside its project. */
  cwd: Type.Optional(Type.String()),
});
export type BatchTask = Static<typeof BatchTask>;

export const Budget = Type.Object({ tokens: Nullable(Count()), cost: Nullable(Count()) });

/** `branch` is empty for a detached HEAD, and `uncommitted` counts paths. */
export const Facts = Type.Object({
  date: Text(),
  hasPerson: Flag(),
  branch: Optional(Text()),
  uncommitted: Optional(Count()),
});

/** What a run sets out to do, which decides its top-level agents. */
export const Plan = Type.Union([
  Type.Object({
    kind: Type.Literal("task"),
    task: Type.String(),
    /** In a fork: the conversation that the lead starts from, task included. */
    history: Type.Optional(Conversation),
    foundTools: Type.Optional(Type.Array(Type.String())),
    /** In a fork: the run that it comes from, and the span of that run's start at the time. */
    forkedFrom: Type.Optional(Type.Object({ run: Type.String(), traceId: Type.String(), span: Type.String() })),
    /** In a fork: what the system prompt of its origin's lead says, which its own repeats so that the cache holds. */
    leadFacts: Type.Optional(Type.Object({ facts: Facts, budget: Budget })),
    /** For the lead, when an MCP client delegates. */
    isolation: DelegateArguments.properties.isolation,
    schema: DelegateArguments.properties.schema,
    label: DelegateArguments.properties.label,
    cwd: DelegateArguments.properties.cwd,
    model: DelegateArguments.properties.model,
    maxTokens: DelegateArguments.properties.maxTokens,
  }),
  Type.Object({
    kind: Type.Literal("batch"),
    file: Type.String(),
    jobs: Type.Array(BatchTask),
    /** In a slice of a batch: the number that each of its tasks has in the whole. */
    numbers: Type.Optional(Type.Array(Type.Number())),
  }),
  Type.Object({ kind: Type.Literal("workflow"), file: Type.String(), task: Type.String() }),
]);
export type Plan = Static<typeof Plan>;

/** The last layer of settings. A run keeps its flags across resumes, unless they are given anew. */
export const Flags = Type.Partial(
  Type.Object({
    /** An absolute path. */
    config: Type.String(),
    /** A program's settings, in the file's format and with the standing of `config`. */
    settings: Type.Record(Type.String(), Type.Unknown()),
    /** On a pool's machine: the folder that has the sender's settings. */
    sent: Type.String(),
    model: Type.String(),
    effort: Type.Enum(EFFORTS),
    agent: Type.String(),
    tools: Type.Array(Type.String()),
    concurrency: Type.Number(),
    maxCost: Type.Number(),
    maxTokens: Type.Number(),
    maxFailures: Type.Number(),
    name: Type.String(),
    /** A duration with its unit. */
    timeout: Type.String(),
    readOnly: Type.Boolean(),
    sandbox: Type.Boolean(),
    keepAlive: Type.Boolean(),
    /** These three are for the top-level agents. */
    worktree: Type.Boolean(),
    verify: Type.String(),
    schema: Type.Record(Type.String(), Type.Unknown()),
  }),
);
export type Flags = Static<typeof Flags>;
