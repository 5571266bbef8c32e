import type { Version } from "../protocol/changes.ts";
import type { Sender } from "../protocol/conversation.ts";
import type { Effort } from "../protocol/effort.ts";
import type { Event, EventOf } from "../protocol/events.ts";
import type { Cause, Failure } from "../protocol/failure.ts";
import type { Flags, Plan } from "../protocol/plan.ts";
import type { Todo } from "../protocol/steering-events.ts";
import type { Usage } from "../protocol/usage.ts";
import type { Place, SavedWork, Worktree } from "../protocol/worktree-events.ts";
import type { CacheRecord } from "./cache.ts";
import type { Repetition } from "./repetition.ts";

// Only the fold changes state. All other code gets these read-only types.
export type RunState = Frozen<MutableRunState>;
export type AgentState = Frozen<MutableAgentState>;
export type JobState = Frozen<MutableJobState>;
export type WorktreeState = Frozen<MutableWorktreeState>;

/** Values that come straight from the journal keep their own types. */
type Frozen<Value> = Value extends Event | Plan | Flags | Failure | Place
  ? Value
  : Value extends Map<infer Key, infer Item>
    ? ReadonlyMap<Key, Frozen<Item>>
    : Value extends Set<infer Item>
      ? ReadonlySet<Item>
      : Value extends object
        ? { readonly [Key in keyof Value]: Frozen<Value[Key]> }
        : Value;

/** What the journal says about a run. Replies and results stay in the journal, so this grows only by ids and outcomes. */
export interface MutableRunState extends CacheRecord {
  id: string;
  /** By this its processes are found: its id, unless it is imported or a pool's. */
  mark: string;
  seq: number;
  plan: Plan;
  /** Of the first and the latest event, in epoch milliseconds. */
  startedAt: number;
  lastEventAt: number;
  /** The latest start or resume, and its end once it has one. */
  started: EventOf<"run.started">;
  ended?: EventOf<"run.ended">;
  /** Its latest end as `failed`, or for too many failures. What had failed by then is tried again by a later start. */
  lastFailure?: EventOf<"run.ended">;
  hasStoppedForFailures: boolean;
  /** Whether a resume has named another model, which then outranks those of a batch's tasks. */
  isModelReplaced: boolean;
  /** The person's `HEAD` at its first start. */
  firstCommit?: string;
  /** No agent changes the person's folder, since it is imported or a pool's. This is where it came to, and when. */
  isolation?: { seq: number; root: string; output: string };
  /** For a pool's run: its latest place. The paths and processes in this state are of that place alone. */
  pool?: Place;
  /** The checkout of a person's that its merges and undos are about, and all that it has been in, as it left them. */
  checkout?: string;
  checkouts: Map<string, CheckoutRecord>;
  /** From an import to the next resume: the flags that run code or bring settings, which `started` then lacks. */
  untrusted?: Pick<Flags, "config" | "settings" | "verify">;
  /** Where the agents of an isolated run work that have no worktree of their own. */
  sharedWorktree?: MutableWorktreeState;
  /** Each start or resume, up to the last moment at which its supervisor is known to have lived. */
  periods: { start: number; end: number }[];
  /** Only if that start had a watchdog. */
  keepAlive?: MutableKeepAlive;
  resumeCancelled?: EventOf<"resume.cancelled">;
  aborting: boolean;
  /** Whether a new top-level agent begins paused. */
  isPaused: boolean;
  /** The `ask` rules that a person has lifted for the rest of the run. */
  liftedRules: Set<string>;
  /** The limits of which the lead has been told that little is left. */
  nearlySpent: Set<"budget" | "deadline">;
  /** The first start that has facts. The system prompt keeps to that one. */
  promptStart?: EventOf<"run.started">;
  /** The process of the conversation that has last kept processes of the lead's. */
  keeper?: EventOf<"run.ended">["keeper"];
  usage: Usage;
  models: Map<string, ModelUsage>;
  /** What budgets count: known usage, and estimates where a server gave none. */
  spent: { tokens: number; cost: number };
  /** In the order of their creation. */
  agents: Map<string, MutableAgentState>;
  /** In the order of their ids. */
  topLevel: MutableAgentState[];
  /** How many of those have ended: in all, without success, and since the latest start or resume. */
  ends: { all: number; unsuccessful: number; lately: number };
  /** In a batch that is dealt out: the top-level agents of each slice. */
  slices: Map<number, MutableAgentState[]>;
  /** Requests that wait for a person, and how many there have ever been. */
  pendingInputs: Map<string, EventOf<"request.opened">>;
  inputCount: number;
  callIds: Set<string>;
  /** By model: until when its server asked to be left alone, and the `seq` that began the newest request that it answered. */
  rateLimitedUntil: Map<string, number>;
  lastAnswered: Map<string, number>;
  /** Providers that have accepted a connection in this run. */
  reached: Set<string>;
  /** Commands started since the latest start or resume. */
  processes: { pid: number; since: string }[];
  /** All that changed files, in order. */
  changes: Change[];
  /** By the `seq` of a change that has been undone, by path: the `seq` of the undo that took it out of that file. */
  undone: Map<number, Map<string, number>>;
  unrecorded: EventOf<"files.unrecorded">[];
  /** Whether some start of it kept no record of changes. */
  predatesCheckpoints: boolean;
  /** By the agent whose worktree it is, or `PERSONS_FOLDER`. */
  folders: Map<string, FolderRecord>;
  /** The latest `verify` that has ended, or while there is none, the latest command. */
  lastCheck?: CommandOutcome;
  /** By their staging folder: changes to files that have begun and not ended. And the folders of those that have. */
  applying: Map<string, EventOf<"changes.applying">>;
  spentStaging: string[];
  /** What the person has been warned of since then. */
  warnings: Set<string>;
  /** The MCP servers that some agent has had to do without. */
  unavailableServers: Set<string>;
}

export interface MutableKeepAlive extends NonNullable<EventOf<"run.started">["keepAlive"]> {
  /** When a person last started or resumed the run. Its time limit counts from then. */
  since: number;
  /** Those that have been recorded in a row, with no progress between them. */
  deaths: number;
  /** Until one of its models is back. */
  outage?: Outage;
  /** By the cause of a failure: when its server said to come back. */
  namedTimes: Map<Cause, number>;
  /** The end of the wait after an outage. */
  waitsUntil?: number;
}

export interface Outage {
  /** The `seq` of its first suspension. */
  since: number;
  models: string[];
  /** How many have been in vain. */
  resumes: number;
}

export interface MutableAgentState extends CacheRecord {
  id: string;
  name: string;
  task: string;
  key?: string;
  label?: string;
  /** From the run's folder, if its parent or one above that has named one. */
  cwd?: string;
  /** What it and all below it may use, and have used since it was last continued. */
  maxTokens?: number;
  spentTokens: number;
  schema?: Record<string, unknown>;
  parent?: MutableAgentState;
  children: MutableAgentState[];
  /** The call that it runs under, and the agent that made that call and gets its answer. */
  parentToolCallId: string | null;
  reportsTo?: MutableAgentState;
  /** The span of that call. A top-level agent has none. */
  parentSpan?: string;
  /** So that a replayed call takes effect once: the agent that each call started or continued, and the calls that sent a message. */
  reachedBy: Map<string, MutableAgentState>;
  sent: Set<string>;
  createdSeq: number;
  /** Of the event at which it last started over. */
  startedOverSeq?: number;
  /** Also those that a later one has taken back, since yet another may return to them. */
  rewinds?: EventOf<"agent.rewound">[];
  createdAt: number;
  lastEventAt: number;
  usage: Usage;
  /** Tokens in its context at its latest reply, and the room that its model has. */
  context: { tokens: number; window?: number };
  /** What its latest request left in the server's cache, if the server said so. */
  cached?: CachedPrompt;
  /** Whether it began with its parent's conversation. */
  isFork?: boolean;
  /** The model of its latest request, the one that a person chose, and the one that it fell back to. */
  model?: string;
  chosenModel?: string;
  fallbackModel?: string;
  /** The one that its parent named. It is also the first that is chosen. */
  givenModel?: string;
  /** What a person has asked for since the latest start. */
  chosenEffort?: Effort;
  /** The one that its definition named, when it last named one. */
  ownModel?: string;
  session?: string;
  /** Whether it has a worktree of its own, or is to have one. */
  isIsolated: boolean;
  worktree?: MutableWorktreeState;
  /** The run's, for a top-level agent. */
  sharedWorktree?: MutableWorktreeState;
  /** Whether it has yet to be told that the run is in another place. */
  hasMoved?: boolean;

  /** Whether another runtime has yet to count the tokens of its latest requests. */
  awaitsUsage?: boolean;

  /** Its open spans. */
  attempt?: EventOf<"attempt.started">;
  modelRequest?: EventOf<"model.started">;
  /** One that lies beside the conversation, and may overlap `modelRequest`. */
  sideRequest?: EventOf<"model.started">;
  tools: Map<string, EventOf<"tool.started">>;
  /** The calls of its latest reply that have no result yet, in order. */
  calls: Map<string, PendingCall>;
  /** Whether it has waited for others since its latest request, and so may have to queue for a slot. */
  hasWaited?: boolean;
  /** What the person answered, by the call that asked. It outlives a crash, so that nobody is asked twice. */
  answers: Map<string, string | { timedOutMs: number }>;
  /** When it last stopped waiting for a person. */
  answeredAt?: number;
  /** Its questions to its parent, by the call that waits for the reply. `seq` is that of the parent's letter. */
  questions: Map<string, { seq: number; reply?: EventOf<"message.queued"> }>;
  inbox: Letter[];
  /** By id, in the order of their starts. */
  jobs: Map<string, MutableJobState>;
  todos: Todo[];
  /** Whether its conversation may have lost them. */
  areTodosDue?: boolean;
  /** What it was last told of the facts that have changed since its system prompt. */
  changedFacts?: string;
  /** It makes no model request: until it is unpaused, or until a person's message. */
  isPaused: boolean;
  isHeld?: boolean;
  /** From an interrupt to its next request: no further call of its latest reply begins, and no wait goes on. */
  isInterrupted?: boolean;
  hooks: HookProgress;

  /** Its latest reply, if that made no call and nothing has been said to it since. */
  answer?: {
    text: string;
    cutOff: boolean;
    callAsText?: boolean;
    isGiven?: boolean;
    stopHooks?: { blocked?: string };
    verified?: { passed: boolean; output: string; isInterrupted: boolean };
  };
  /** The start of an answer that was cut off, to which the next reply is joined. */
  answerSoFar: string;
  /** Whole answers that nobody has been given, because a message came before the agent's end. */
  earlierAnswers: string[];
  /** Those that a Stop hook or `verify` turned down. */
  refusedAnswers: string[];
  /** A reply that was taken for a call written as text. It was an answer if no call follows it. */
  doubtedAnswer?: string;
  work: Work;
  failures: FailureCounts;
  compaction?: {
    instructions?: string;
    failures: number;
    outOfRoom?: number;
    withoutModel: boolean;
    isManual?: boolean;
  };
  /** Whether it has replied since it was last compacted, so that there is something to gain. */
  compactable: boolean;
  /** Its latest recovery, until its next reply shows that it is over. */
  recovery?: EventOf<"recovery">;
  recoveries: number;
  retryAt?: number;

  pendingOutcome?: { status: EventOf<"agent.ended">["status"]; cause?: Cause; message?: string };
  ended?: EventOf<"agent.ended">;
}

export interface CachedPrompt {
  tokens: number;
  usedAt: number;
  model: string;
  effort?: Effort;
  /** The digest of its tools and system prompt. */
  binding?: string;
  rewrittenBy?: "compaction" | "rewind";
}

export type Change = EventOf<"files.changed" | "changes.merged" | "changes.undone" | "changes.redone">;

type CheckoutRecord = Pick<MutableRunState, "changes" | "undone" | "applying">;

export interface FolderRecord {
  latest?: EventOf<"checkpoint.taken">;
  /** By path: versions on record that are newer than that checkpoint. */
  known: Map<string, Version>;
  /** By call: those that are open. */
  recordings: Map<string, EventOf<"recording.opened">>;
}

export interface CommandOutcome extends Pick<EventOf<"tool.ended">, "agent" | "tool" | "status" | "exitStatus"> {
  command: string;
  /** If the call named one. */
  cwd?: string;
  /** Of its start. */
  seq: number;
}

export interface ModelUsage {
  requests: number;
  failed: number;
  usage: Usage;
}

export interface PendingCall {
  tool: string;
  args: Record<string, unknown>;
  /** Until its first start: the span of the attempt in which the model made it. */
  unstartedIn?: string;
  /** Its arguments have a path of a place that the run has left. */
  namesOldPlace?: boolean;
}

/** A message that has not reached its agent yet. A child's report is written from that child's end when it does. */
export type Letter = { id: number } & (TextLetter | { from: "child"; ended: EventOf<"agent.ended"> });

interface TextLetter {
  /** From a child, it is a question. */
  from: Sender;
  text: string;
  followUp: boolean;
  topic?: EventOf<"message.delivered">["topic"];
  isChecked?: boolean;
  /** It is no reason for another request, once its agent has finished. */
  isMinor?: boolean;
}

interface MutableJobState extends Pick<EventOf<"job.started">, "command" | "cwd" | "toolCallId" | "seq"> {
  id: string;
  startedAt: number;
  /** It has outlived the attempt that started it. */
  isKept?: boolean;
  ended?: Pick<EventOf<"job.ended">, "seq" | "status" | "exitStatus" | "reason">;
}

/** What an agent has used of its limits since it was last given a message. */
export interface Work {
  turns: number;
  workedMs: number;
  /** Replies that thinking filled before they had an answer. */
  outOfRoom: number;
  /** How often Brood has spoken to it about each topic. */
  notices: Partial<Record<NonNullable<EventOf<"message.delivered">["topic"]>, number>>;
  repetition: Repetition;
  /** Whether a hook has kept it from stopping. */
  wasKeptByHook?: boolean;
}

/** What hooks have yet to see, should there be any, and what they have to tell the model. */
export interface HookProgress {
  start?: "startup" | "resume" | "compact";
  isTaskChecked: boolean;
  context: string[];
}

/** What has gone wrong since an agent's latest reply. */
export interface FailureCounts {
  restarts: number;
  overflows: number;
  /** When it was first decided to ask a model again. A pause wipes that. */
  retryingSince?: number;
  /** By model, in the order in which they were tried. `since` is the `seq` of the first failure. */
  models: Map<string, ModelFailures>;
  /** The failed request that the model has yet to be told of. */
  nudge?: Failure;
  /** Its requests leave out images and past reasoning. */
  withoutExtras?: boolean;
}

interface ModelFailures {
  count: number;
  stalls: number;
  /** Replies that were paid for and of no use. */
  wasted: number;
  since: number;
  last: Failure;
}

export interface MutableWorktreeState extends Worktree {
  /** The agent that it was made for. Its descendants work there too, unless they have their own. */
  agent: string;
  /** The snapshot of the person's own folder that it descends from. */
  personsBase: string;
  /** Whether `worktreeSetup` has run in it, and how that went. */
  setup?: { passed: boolean; output: string };
  /** In a pool: what that has made, until the worktree is closed. */
  prepared?: EventOf<"worktree.prepared">;
  /** A pool's: its branch is on the run's machine, and in no repository of the person's. */
  isPooled?: boolean;
  /** What its work changes, while it is closed. */
  files?: string[];
  /** Its latest closing, also when it has been opened again. */
  closed?: EventOf<"worktree.closed">;
  /** Whether it has been closed more than once. */
  isReworked?: boolean;
  /** Its latest sync. A rebuild counts as one, since it too gives the work a new base. */
  synced?: EventOf<"worktree.synced">;
  /** Its files as an import brought them. While it `needsRebuild`, its base and its commit are those two trees. */
  saved?: SavedWork & { seq: number };
  needsRebuild?: boolean;
  divergences: { seq: number; from: string; paths: string[] }[];
  /** The latest time that its work was committed to a branch of the person's. */
  landed?: EventOf<"changes.landed">;
  /** Each merge of its work, in order. */
  merges: Pick<EventOf<"changes.merged">, "seq" | "commit" | "into" | "toolCallId" | "files" | "unmarked">[];
}
