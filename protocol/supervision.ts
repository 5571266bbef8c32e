import type { KnownProcess } from "../system/processes.ts";
import type { Model } from "./assignment.ts";
import type { HookVerdict, Moment } from "./command-hooks.ts";
import type { Compaction } from "./compaction.ts";
import type { Message, Reply, ToolResult } from "./conversation.ts";
import type { Effort } from "./effort.ts";
import type { Failure } from "./failure.ts";
import type { JobEnd, Survivors } from "./jobs.ts";
import type { McpStart } from "./mcp-server.ts";
import type { Secrets } from "./secrets.ts";
import type { Seen } from "./seen.ts";
import type { TraceCarrier } from "./trace-context.ts";
import type { Tokens } from "./usage.ts";

/** What a worker asks of the supervisor. When a call returns, what it reported is in the journal. */
export interface Supervision {
  /**
   * Waits until the agent may go on. `withGrant` asks for a reply's grant along with its step, which saves a call when
   * no hook has to run between the two.
   */
  next(context: ContextSize & { withGrant?: boolean }): Promise<Step>;
  /** Asks permission for one request, to the agent's model unless another is named. `estimate` is its size in tokens. */
  startModel(request: { purpose: "reply" | "summary"; model?: string; estimate: number }): Promise<ModelGrant>;
  /**
   * Returns the ids of the reply's calls, in order: each is the model's own, unless that was missing or taken.
   * `streamed` is how many characters came, from a worker that has not passed them all on.
   */
  endModel(ending: { span: string; streamed?: number } & ModelOutcome & ExternalNotes): Promise<string[]>;
  /** Ends a request that an interrupt has stopped. That is no failure. */
  dropModel(ending: { span: string; streamed?: number }): Promise<void>;
  /**
   * Waits until the request with the span `of`, for which the server counted `tokens`, is to be sent again to keep it in
   * the cache. Null says that it no longer is.
   */
  startRefresh(request: { of: string; tokens: Tokens }): Promise<{ span: string; timeoutMs: number } | null>;
  endRefresh(ending: { span: string } & Omit<ModelOutcome, "reply" | "finishReason">): Promise<void>;
  /** For a request that has had no answer: how long ago its server last worked on one that may be ahead in its queue. */
  queueMoved(request: { span: string }): Promise<number | null>;
  endHooks(ending: { moment: Moment; verdict: HookVerdict }): Promise<void>;
  /** Takes what a hook has exported, and gives all such variables that commands may have, and the run's secrets. */
  keepVariables(added: {
    variables: Record<string, string>;
  }): Promise<{ variables: Record<string, string>; secrets: Secrets }>;
  compacted(compaction: Compaction): Promise<void>;
  startTool(call: CallStart): Promise<StartedCall>;
  /** What changes from here to the call's end is the call's work. */
  recordChanges(request: { span: string } & RecordingScope): Promise<void>;
  /** `essence` stands for the call and its result in the search for loops, where those hold ids and times. */
  endTool(ending: {
    span: string;
    result: ToolResult;
    seen?: Seen;
    command?: CommandEnd;
    essence?: string;
    /** An interrupt has stopped it. */
    isInterrupted?: boolean;
    /** For how long the tool itself ran. Default: since the call's start. */
    ranMs?: number;
    ranWith?: Record<string, unknown>;
  }): Promise<void>;
  /** The call has started this command as a job. Returns the job's id. */
  startJob(call: { span: string; command: string; isFiltered: boolean }): Promise<string>;
  /** More output of the job that this call started. */
  streamJob(piece: { span: string; text: string }): Promise<void>;
  endJob(end: JobEnd): Promise<void>;
  /** Makes the child of a `delegate` call, and does not wait for it. */
  createChild(call: { span: string; args: Record<string, unknown> }): Promise<void>;
  /** Runs `delegate`, `agents`, `ask`, `todo` or `jobs`, which are the supervisor's own. */
  serve(call: { span: string; args: Record<string, unknown> }): Promise<Served>;
  /** Asks the person whether a call may run. */
  approve(request: { span: string } & Approval): Promise<boolean>;
  /** Holds a file against every other agent, of any run, until the call ends, and records its change. */
  lockFile(request: { span: string; path: string }): Promise<void>;
  /** What came of another agent's start of an MCP server. Null says to start it, and then to `shareServer`. */
  lookUpServer(request: { server: string }): Promise<McpStart | null>;
  shareServer(news: { server: string; start: McpStart }): Promise<void>;
  /** The agent cannot be run at all. */
  fail(failure: Failure): Promise<void>;
  heartbeat(): Promise<void>;
  /** More text of a reply, or output of a tool. An empty text only says that there is progress. */
  stream(piece: { span: string; text: string }): Promise<void>;
  processStarted(process: KnownProcess): Promise<void>;
  /** `server` is the MCP server that did not start, when that is the news. */
  warn(warning: { message: string; server?: string }): Promise<void>;
}

export interface StartedCall {
  span: string;
  toolCallId: string;
  trace: TraceCarrier;
  /** An interrupt has come first, so the call does not run, and this is its result. */
  interruption?: string;
}

/** `rules` are those that ask, if nothing else does. */
export interface Approval {
  text: string;
  rules?: string[];
}

export interface Served extends ToolResult {
  /** Each follows the text, unless a rule guards its file, which is named by its absolute path. */
  patches?: { path: string; text: string }[];
  /** The command whose output this is, for the hooks on commands. */
  outputOf?: string;
}

/** In tokens, by the worker's estimate. */
export interface ContextSize {
  tokens: number;
  /** What a compaction would leave in any case. Another runtime, which compacts by itself, gives none. */
  floor?: number;
}

export type Step =
  /** Append these messages, and ask the model. `model` names the one that would answer, and `window` is its size. */
  | { kind: "reply"; messages: Message[]; model: string; window?: number; grant?: ModelGrant }
  /** Shorten the conversation to well under `ceiling` tokens. `failures` counts its summary requests so far. */
  | {
      kind: "compact";
      ceiling: number;
      failures: number;
      withoutModel: boolean;
      instructions?: string;
      isManual?: boolean;
    }
  /** Run one of the user's own commands, as a call that is no part of the conversation. */
  | { kind: "command"; tool: "verify" | "setup"; command: string; cwd?: string }
  | { kind: "hooks"; moment: Moment }
  | { kind: "stop" };

export interface ModelGrant {
  span: string;
  model: Model;
  effort?: Effort;
  /** The last reply ran out of output before it had an answer. */
  needsRoom?: boolean;
  withoutExtras?: boolean;
  /** The longest time without a byte, and without content. Null is no limit. */
  silenceMs: number | null;
  progressMs: number | null;
}

/** `cost` is in USD, where the server or another runtime reports it. */
export type ModelOutcome = { tokens?: Tokens; cost?: number; responseModel?: string; finishReason?: string } & (
  | { reply: Reply; failure?: undefined }
  | { failure: Failure; reply?: undefined }
);

/** What only another runtime says of a request. */
export interface ExternalNotes {
  /** A later request's usage will include this one's. */
  usageFollows?: boolean;
  /** It has spent more than `tokens`: about this many, or 0 if there is no telling. */
  uncounted?: number;
  /** It deals with this failure by itself, so the policy is not asked. */
  isHandled?: boolean;
}

export interface RecordingScope {
  wholeFolder?: boolean;
  /** The absolute path of a file that the call names. It counts even if it is ignored. */
  path?: string;
  /** For a call that does not wait for the answer: see the event `recording.opened`. */
  since?: number;
  isLate?: boolean;
}

export interface CommandEnd {
  exitStatus?: number;
  left?: Survivors;
}

export interface CallStart {
  /** Absent when no model made the call: the supervisor then makes one. */
  toolCallId?: string;
  /** Among the calls of the reply that this attempt has just ended, if any. `endModel` may have given it another id. */
  position?: number;
  tool: string;
  args: Record<string, unknown>;
  replaySafe: boolean;
  timeoutMs?: number;
  /** The span of the `codemode` call that made this one. */
  within?: string;
  /** Its result passes a hook, so what it streams is for watchers alone, and never for the journal. */
  isFiltered?: boolean;
}
