// Written out, and not derived from the journal's schemas, so that no change there can alter a promise in silence.

/**
 * An event of one type, or of any. Events have further types and fields, which may change: ignore them, and expect
 * new values of `cause`.
 */
export type RunEvent<Type extends keyof Fields = keyof Fields> = {
  [Each in Type]: { seq: number; time: string; run: string; type: Each; slice?: number } & Fields[Each];
}[Type];

interface Fields {
  "run.started": { span: string; traceId: string; pid: number; version?: string; host?: string; commit?: string };
  "run.ended": Verdict & { span: string; status: AgentStatus | "suspended"; usage: Usage; failedChildren?: number };
  "resume.cancelled": { cause?: string };
  "run.imported": { project: string; cwd: string };
  "run.moved": { project: string; cwd: string };
  "slice.started": { pid: number; host?: string };
  "slice.ended": { status: AgentStatus | "suspended"; cause?: string };
  "agent.created": { agent: string; name: string; task: string; parent: string | null; label?: string } & UnderCall;
  "agent.ended": Verdict & { agent: string; status: AgentStatus };
  "agent.continued": UnderCall & { agent: string; task?: string };
  "attempt.started": Span & { pid: number; prompt?: string };
  "attempt.ended": EndedSpan;
  "model.started": Span & { model: string; purpose: "reply" | "summary" | "cache" | "tool" };
  "model.ended": EndedSpan & { model: string; usage?: Usage };
  "tool.started": Span & CallFields & { args: Record<string, unknown> };
  "tool.ended": EndedSpan & CallFields & { result: string };
  recovery: { agent: string; cause: string; action: "retry" | "restart" | "compact" | "fallback" | "nudge" };
  "agent.interrupted": { agent: string; text?: string };
  /** With no `agent`, for the whole run. */
  paused: { agent?: string };
  unpaused: { agent?: string };
  "todo.updated": { agent: string; items: { text: string; status: "open" | "active" | "done" }[] };
  "job.started": { agent: string; job: string; toolCallId: string; command: string };
  "job.ended": { agent: string; job: string; status: "exited" | "killed" | "stopped" | "lost"; exitStatus?: number };
  "request.opened": InputFields & { rules?: string[] };
  "request.closed": InputFields & { timedOutMs?: number };
  /** `agent` and `toolCallId` are null where they cannot be known. */
  "files.changed": {
    agent: string | null;
    toolCallId: string | null;
    files: ChangedFile[];
    candidates?: { agent: string; toolCallId: string; background?: boolean }[];
    maybePerson?: boolean;
  };
  "changes.merged": Applied;
  "changes.undone": Applied;
  "changes.redone": Applied;
  "changes.landed": { agent: string; branch: string; landed: string };
}

/** `path` is from the project folder. */
export type ChangedFile = { path: string; change: "added" | "modified" | "deleted" };

type Applied = { agent?: string; files: ChangedFile[]; by: "agent" | "person" };
type AgentStatus = "succeeded" | "failed" | "aborted";
type Verdict = { cause?: string; result?: string };
type Span = { agent: string; span: string };
type EndedSpan = Span & { status: "ok" | "error" | "interrupted" };
type UnderCall = { parentToolCallId: string | null };
type CallFields = UnderCall & { toolCallId: string; tool: string };
type InputFields = { agent: string; request: string; kind: "approval" | "question" };

interface Usage {
  /** Includes both cache counts. */
  input: number;
  cachedInput: number;
  cacheWrite: number;
  /** Includes reasoning. */
  output: number;
  /** In USD, or null when any part of it is unknown. */
  cost: number | null;
}
