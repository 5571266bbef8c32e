import type { FileDiff } from "../../protocol/changes.ts";
import type { Image } from "../../protocol/conversation.ts";
import type { EventOf } from "../../protocol/events.ts";
import type { Cause } from "../../protocol/failure.ts";
import type { Usage } from "../../protocol/usage.ts";
import type { AgentSummary } from "../../state/agent-summary.ts";
import type { BatchProgress } from "../../state/batch.ts";
import type { RunSummary } from "../../state/run-summary.ts";
import type { TaskSummary } from "../../state/task-summary.ts";
import type { Phase } from "../../state/timeline.ts";

// What the components show, as plain JSON. Each `atMs` is running time: since the run's start, less any suspension.

/** A list that may have been cut for the live page. */
export interface Some<Item> {
  items: Item[];
  leftOut: number;
}

export const countOf = ({ items, leftOut }: Some<unknown>) => items.length + leftOut;

export interface AgentName {
  agent: string;
  /** With its label, as `scout (read the logs)`. */
  title: string;
}

/** An agent, and with `step` a place in its conversation. */
export interface StepAddress extends AgentName {
  step?: number;
}

/** All that is shown of a run, but for its conversations and diffs. */
export interface RunSheet {
  /** Of the latest event that may have changed a diff. */
  changesSeq: number;
  /** The answer is `end.result`. */
  summary: RunSummary;
  /** The task, and all that a person has said since. */
  requests: Some<PersonsRequest>;
  /** In the order of the tree: all, or those that a filter has left. */
  agents: Some<AgentRow>;
  agentCount: number;
  unsuccessfulAgents: number;
  /** Of all agents, the most costly first. */
  spenders: Some<AgentName & { usage: Usage }>;
  /** When each resume began. */
  resumesAtMs: number[];
  /** Failures, suspensions and deaths of the supervisor, oldest first. */
  troubles: Some<Trouble>;
  recoveries: Some<Trouble>;
  warnings: Some<string>;
  lastCheck?: { isVerify: boolean; command: string; ending: string; hasPassed: boolean; where: StepAddress };
  batch?: { progress: BatchProgress; tasks: Some<TaskSummary> };
}

export interface PersonsRequest {
  seq: number;
  atMs: number;
  kind: "task" | "message" | "answer";
  text: string;
  /** Whom it went to first. A message that has not reached its agent has no step. */
  to?: StepAddress;
  /** How many more agents got the same. */
  others: number;
  /** A rewind has taken it out of the conversation. */
  isLeft: boolean;
}

export interface AgentRow extends AgentName, Omit<AgentSummary, "calls" | "todos"> {
  /** One line: what it is doing now, or how it ended. */
  doing: string;
  /** As `2/5 Write the tests`, or empty. */
  progress: string;
  model?: string;
  /** The seq of its latest event. Its steps have not changed while this has not. */
  seq: number;
  lane: LaneSheet;
}

export interface LaneSheet {
  /** The run's time in equal parts, each as the first letter of its phase, or a space. */
  cells: string;
  /** The cells in which it recovered from something. */
  marks: number[];
  spentMs: Record<Phase, number>;
}

export interface Trouble {
  seq: number;
  /** In epoch milliseconds. */
  at: number;
  atMs: number;
  kind: "recovery" | "failure" | "suspension" | "death" | "abort";
  /** Whether the run stopped for it. */
  isOfRun?: boolean;
  cause?: Cause;
  /** As `stall: retry in 2s`, or `The run was suspended`. */
  headline: string;
  message?: string;
  /** The call or the request that it came from. */
  where?: StepAddress;
}

/** One item of an agent's conversation. Its `seq` is that of the event which began it. */
export type Step = StepBody & {
  seq: number;
  agent: string;
  time: string;
  atMs: number;
  isTrouble: boolean;
  /** It lies on a branch that a rewind has left. */
  isLeft: boolean;
  /** While it runs: its text is in `LiveOutput[from][key]`. */
  live?: { from: "tails" | "jobs"; key: string };
};

export type StepBody =
  | { kind: "message"; label: string; text: string; isMarkdown: boolean; history?: StepBody[] }
  | { kind: "reply"; parts: { type: "text" | "reasoning"; text: string }[]; isCutOff: boolean }
  | CallStep
  | { kind: "notice"; label: string; text?: string }
  | { kind: "folded"; label: string; text: string }
  | ({ kind: "end" } & Pick<EventOf<"agent.ended">, "status" | "cause" | "message" | "result">);

/** A tool's call, or a job. */
export interface CallStep {
  kind: "call";
  tool: string;
  args: Record<string, unknown>;
  /** Its arguments, where a hook has changed them. */
  ranWith?: Record<string, unknown>;
  status: EventOf<"tool.ended">["status"] | "running" | "unfinished";
  /** How it ended or what it waits for, where `status` says too little. */
  remark?: string;
  ms?: number;
  /** As the model got it. */
  result?: string;
  /** The end of a long output that `result` lacks. */
  otherEnd?: OtherEnd;
  images?: Image[];
  /** The agent that it made or spoke to. */
  child?: AgentName;
}

export interface OtherEnd {
  side: "start" | "end";
  /** Absent when the file that had it is gone. */
  text?: string;
}

/** A `Diff`, with its patches as text. */
export interface DiffSheet {
  files: FileSheet[];
  notes: string[];
}

export interface FileSheet extends Omit<FileDiff, "patch"> {
  patch: string;
  /** At the end of a very long patch. */
  charactersLeftOut: number;
}

/** The changes that lie in one place: the person's folder, a worktree, a branch, or undone. */
export interface WorkSheet extends DiffSheet {
  title: string;
  /** Whose work it is, unless it is the whole run's. */
  by?: AgentName;
  place: "folder" | "unmerged" | "open" | "landed" | "merged" | "undone";
  /** The command that prints it whole, or for undone work puts it back. */
  command: string;
}
