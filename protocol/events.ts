import { type Static, Type } from "typebox";
import { Compaction } from "./compaction.ts";
import { Conversation, Image, Reply, Sender } from "./conversation.ts";
import { EFFORTS } from "./effort.ts";
import { agent, Count, event, Flag, Nullable, Optional, Text, Texts } from "./event-fields.ts";
import { Cause, Failure } from "./failure.ts";
import { ChangesEvent, RecordingEvent } from "./file-events.ts";
import { Budget, Facts, Flags, Plan } from "./plan.ts";
import { Seen } from "./seen.ts";
import { SliceEvent } from "./slice-events.ts";
import { SteeringEvent } from "./steering-events.ts";
import { TraceCarrier } from "./trace-context.ts";
import { Usage } from "./usage.ts";
import { Place, SavedWork, Worktree, WorktreeEvent } from "./worktree-events.ts";

// These schemas are the journal's format. Stored runs must stay readable: add optional fields and new types only.

const Json = Type.Record(Text(), Type.Unknown());
const opens = { agent, span: Text(), parentSpan: Text() };
const closes = { agent, span: Text(), status: Type.Enum(["ok", "error", "interrupted"]) };
const call = { toolCallId: Text(), parentToolCallId: Nullable(Text()), tool: Text() };
const verdict = { cause: Optional(Cause), message: Optional(Text()) };
const AgentStatus = Type.Enum(["succeeded", "failed", "aborted"]);

const Topic = Type.Enum([
  "loop",
  "turns",
  "timeout",
  "length",
  "verify",
  "schema",
  "resume",
  "malformed",
  "empty",
  "repeat",
  "moved",
  "hook",
  "context",
  "instructions",
  "facts",
  "todo",
  "job",
  "tokens",
  "budget",
  "deadline",
  "unanswered",
  "expired",
  "interrupt",
]);

const RunEvent = Type.Union([
  event("run.started", {
    span: Text(),
    traceId: Text(),
    pid: Count(),
    /** Of Brood, of the machine, and of `HEAD` in a git project, each as this start found it. */
    version: Optional(Text()),
    host: Optional(Text()),
    commit: Optional(Text()),
    /** It only ends what was aborted while the run lay suspended, and is no resume. */
    offline: Optional(Flag()),
    /** The trace context that Brood itself was started in. */
    outer: Optional(TraceCarrier),
    /** The sampler's verdict on this start, and `OTEL_PROPAGATORS`. */
    sampled: Optional(Flag()),
    propagators: Optional(Texts),
    project: Text(),
    cwd: Text(),
    /** The top of the person's folder, as checkpoints see it. A start without it has recorded no changes. */
    root: Optional(Text()),
    /** Only in a run's first event. */
    plan: Optional(Plan),
    pool: Optional(Place),
    flags: Flags,
    budget: Budget,
    /** Whether `notify` is set, so that a later start sends what this one could not. */
    notifies: Optional(Flag()),
    /** `timeouts.stuck`, where it is set, so that every view goes by it. */
    stuckMs: Optional(Nullable(Count())),
    /** The names of the providers' key variables, for whoever runs git for this run without its settings. */
    keyVariables: Optional(Texts),
    /** Its commands had an environment of their own, which is not stored. */
    hasOwnEnv: Optional(Flag()),
    /** Of the agents that name none. A resume keeps it, unless its settings name one. */
    model: Optional(Text()),
    /** A resume was given `--model`, and did not merely keep it. */
    isModelGiven: Optional(Flag()),
    /** By provider, the host that its requests go to. */
    hosts: Optional(Type.Record(Text(), Text())),
    /** It has a watchdog, which goes by these. An automatic start is the watchdog's own, and not a person's. */
    keepAlive: Optional(
      Type.Object({
        maxDelayMs: Count(),
        timeoutMs: Nullable(Count()),
        isAutomatic: Optional(Flag()),
        /** A pool stands in for the watchdog. */
        inPool: Optional(Flag()),
      }),
    ),
    /** For the system prompt: what this start found. */
    facts: Optional(Facts),
  }),
  event("run.ended", {
    span: Text(),
    status: Type.Enum(["succeeded", "failed", "aborted", "suspended"]),
    ...verdict,
    result: Optional(Text()),
    /** The one that suspended it, such as `SIGINT`. */
    signal: Optional(Text()),
    /** The lead's. */
    branch: Optional(Text()),
    /** The agent by whose end a workflow failed. */
    failedStep: Optional(agent),
    /** In an outage: those that the agent which met it has tried. */
    failedModels: Optional(Texts),
    /** The MCP servers that did not start for some agent, since the `run.ended` before this one. */
    unavailableServers: Optional(Texts),
    /** How many tasks of a batch that has failed stand failed, and how many agents below the top-level ones. */
    failedTasks: Optional(Count()),
    failedChildren: Optional(Count()),
    /** The process of a conversation, in which what the lead has left running lives on. */
    keeper: Optional(Type.Object({ pid: Count(), since: Text() })),
    usage: Usage,
  }),
  /** Only a person's resume of this very run continues it now. It comes before or after the end that it is about. */
  event("resume.cancelled", { ...verdict, signal: Optional(Text()) }),
  /** It has come from another checkout. These paths replace all earlier ones. */
  event("run.imported", {
    project: Text(),
    cwd: Text(),
    root: Text(),
    /** What its processes carry from now on, in place of its id, which a copy in another store may have too. */
    mark: Text(),
    /** Where its long outputs are. */
    output: Text(),
    config: Optional(Text()),
    workflow: Optional(Text()),
    worktrees: Type.Array(Type.Object({ ...SavedWork.properties, worktree: Worktree })),
  }),
  /** A pool's run has a new holder, who needs its files. These paths replace all earlier ones. */
  event("run.moved", { project: Text(), cwd: Text(), root: Text(), workflow: Optional(Text()), pool: Place }),
  /** A person aborted the whole run. Its agents end first. */
  event("run.aborting", {}),
  /** Something that a person should know and that stops nothing. `server` is an MCP server that did not start. */
  event("warning", { agent: Optional(agent), message: Text(), server: Optional(Text()) }),
]);

const AgentEvent = Type.Union([
  event("agent.created", {
    agent,
    name: Text(),
    task: Text(),
    parent: Nullable(agent),
    parentToolCallId: Nullable(Text()),
    /** A workflow's name for this step. */
    key: Optional(Text()),
    /** These four are as its parent asked. `cwd` is from the run's folder, and `maxTokens` is for it and all below it. */
    label: Optional(Text()),
    cwd: Optional(Text()),
    model: Optional(Text()),
    maxTokens: Optional(Count()),
    schema: Optional(Json),
    worktree: Optional(Worktree),
    /** It is to have a worktree, whose snapshot could not be taken yet. */
    awaitsWorktree: Optional(Flag()),
    /** The conversation that it was forked from, and the deferred tools that had been found in it. */
    history: Optional(Conversation),
    foundTools: Optional(Texts),
  }),
  /** Its outcome is decided. It ends once its processes, its descendants and its worktree have been put away. */
  event("agent.ending", { agent, status: AgentStatus, ...verdict }),
  event("agent.ended", {
    agent,
    status: AgentStatus,
    ...verdict,
    result: Optional(Text()),
    /** Answers that it gave before that one, and that a message overtook. Oldest first. */
    earlierAnswers: Optional(Texts),
    /** And those that a Stop hook or `verify` turned down. */
    refusedAnswers: Optional(Texts),
    /** Has its work, if it changed anything in a worktree. */
    branch: Optional(Text()),
  }),
  event("agent.continued", {
    agent,
    parentToolCallId: Nullable(Text()),
    /** The agent that continued it, and so gets its next answer. */
    by: Nullable(agent),
    /** It starts over with this, and has neither its conversation nor its worktree any more. */
    task: Optional(Text()),
  }),
  event("agent.compacted", { agent, ...Compaction.properties }),
  /** Another runtime's own name for this agent's conversation. */
  event("agent.session", { agent, session: Text() }),
  event("message.queued", {
    agent,
    from: Sender,
    text: Text(),
    followUp: Optional(Flag()),
    toolCallId: Optional(Text()),
    /** The child whose call `toolCallId` waits for an answer to this. */
    asker: Optional(agent),
    topic: Optional(Topic),
  }),
  /** `id` is the `seq` of the event that queued a message, if one did. Brood's own notices have a `topic`. */
  event("message.delivered", {
    agent,
    from: Sender,
    text: Text(),
    id: Optional(Count()),
    topic: Optional(Topic),
  }),
  /** The hooks have had their say between two steps. `letter` is the queued message that they were asked about. */
  event("hooks.ended", {
    agent,
    moment: Type.Enum(["start", "prompt", "stop"]),
    letter: Optional(Count()),
    context: Optional(Text()),
    blocked: Optional(Text()),
  }),
  event("recovery", {
    agent,
    cause: Cause,
    action: Type.Enum(["retry", "restart", "compact", "fallback", "nudge"]),
    message: Optional(Text()),
    /** For a retry: how long it waits. */
    delayMs: Optional(Count()),
    /** The model that takes over. */
    model: Optional(Text()),
    /** The retry leaves out images and past reasoning. */
    withoutExtras: Optional(Flag()),
    /** What a person wants a compaction to keep. */
    instructions: Optional(Text()),
    /** The runtime that made this recovery by itself. It asks nothing of Brood. */
    runtime: Optional(Text()),
  }),
  event("request.opened", {
    agent,
    request: Text(),
    kind: Type.Enum(["approval", "question"]),
    toolCallId: Text(),
    text: Text(),
    /** The rules that ask for this approval, if nothing else does. The answer `always` lifts them. */
    rules: Optional(Texts),
    /** Its call has asked before, as a `fetch` does again after a redirect. */
    isFurther: Optional(Flag()),
  }),
  /** With no `answer`, nobody was there to give one, or it is no longer needed. */
  event("request.closed", {
    agent,
    request: Text(),
    kind: Type.Enum(["approval", "question"]),
    answer: Optional(Text()),
    /** The `timeouts.ask` that ran out. */
    timedOutMs: Optional(Count()),
  }),
]);

const SpanEvent = Type.Union([
  /** It has the `model` that it means to ask, or else another `runtime`. `ownModel` is the one that its definition names. */
  event("attempt.started", {
    ...opens,
    pid: Count(),
    model: Optional(Text()),
    ownModel: Optional(Text()),
    /** A digest of the prompt in its definition. */
    prompt: Optional(Text()),
    runtime: Optional(Text()),
  }),
  event("attempt.ended", {
    ...closes,
    failure: Optional(Failure),
    /** How much of the agent's time limit it has used. */
    workedMs: Optional(Count()),
    /** The calls whose processes were still running, and were stopped. */
    stopped: Optional(Texts),
    /** Its jobs and other processes go on, for as long as the conversation is open. */
    isKept: Optional(Flag()),
  }),
  event("model.started", {
    ...opens,
    /** `provider/id`. */
    model: Text(),
    /** `cache` is a refresh. `tool` is another runtime's, for a tool's or an extension's own request. */
    purpose: Type.Enum(["reply", "summary", "cache", "tool"]),
    contextWindow: Optional(Count()),
    /** The level that was sent. */
    effort: Optional(Type.Enum(EFFORTS)),
    /** The provider's `cacheTtl`. */
    cacheTtlMs: Optional(Count()),
    /** Of the request alone, for whoever has to end it without its worker. */
    estimate: Optional(Usage),
    /** How long it may be silent before it counts as stalled. */
    timeoutMs: Optional(Count()),
  }),
  event("model.ended", {
    ...closes,
    model: Text(),
    usage: Optional(Usage),
    /** Stands in for `usage` in budgets when the server gave none, or not all. */
    estimate: Optional(Usage),
    /** A later request's usage includes this one's tokens. */
    usageFollows: Optional(Flag()),
    reply: Optional(Reply),
    failure: Optional(Failure),
    /** The server's own words for the model that answered and for why it stopped. */
    responseModel: Optional(Text()),
    finishReason: Optional(Text()),
  }),
  event("tool.started", { ...opens, ...call, args: Json, replaySafe: Flag(), timeoutMs: Optional(Count()) }),
  event("tool.ended", {
    ...closes,
    ...call,
    result: Text(),
    images: Optional(Type.Array(Image)),
    found: Optional(Type.Array(Text())),
    /** This end is not the call's result: the call will run again. */
    replay: Optional(Flag()),
    /** Queued messages, by id, that reached the agent inside this result. */
    takes: Optional(Type.Array(Count())),
    /** Of the call and its result, so that loops can be seen without keeping either. */
    digest: Optional(Text()),
    /** It ran for a second or more, so that to repeat it is to poll and not to loop. */
    isSlow: Optional(Flag()),
    seen: Optional(Seen),
    /** Its arguments, where a hook has changed them. */
    ranWith: Optional(Json),
    /** Of a command that exited by itself. */
    exitStatus: Optional(Count()),
  }),
  /** `since` is the kernel's start time, which tells this process from a later one with its pid. */
  event("process.started", { agent, pid: Count(), since: Text() }),
]);

export const Event = Type.Union([
  RunEvent,
  AgentEvent,
  SteeringEvent,
  SliceEvent,
  WorktreeEvent,
  RecordingEvent,
  ChangesEvent,
  SpanEvent,
]);
export type Event =
  | Static<typeof RunEvent>
  | Static<typeof AgentEvent>
  | Static<typeof SteeringEvent>
  | Static<typeof SliceEvent>
  | Static<typeof WorktreeEvent>
  | Static<typeof RecordingEvent>
  | Static<typeof ChangesEvent>
  | Static<typeof SpanEvent>;
export type EventOf<Name extends Event["type"]> = Extract<Event, { type: Name }>;

/** An event before the supervisor has given it its place in the journal. */
export type Draft<Of extends Event = Event> = Of extends unknown ? Omit<Of, "seq" | "time" | "run"> : never;
