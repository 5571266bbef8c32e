import type { LiveOutput } from "../../protocol/control.ts";
import type { Todo } from "../../protocol/steering-events.ts";
import type { RunRow } from "../../state/run-row.ts";
import type { AgentRow, DiffSheet, RunSheet, Some, Step, StepAddress, WorkSheet } from "../components/sheet.ts";

// What passes between `brood web` and its page.

export const KEY_HEADER = "brood-key";
/** A feed says something at least this often, so that the page can tell a quiet run from a dead connection. */
export const HEARTBEAT_MS = 2000;
export const MAX_STEPS = 150;

/** A feed's message has the parts of a screen that have changed, and null for those that are gone. */
export type Feed<Screen> = { [Part in keyof Screen]?: Screen[Part] | null } & { error?: string };

export interface Filter {
  q?: string;
  trouble?: boolean;
}

export interface AllRunsScreen {
  rows: Some<RunRow>;
  /** These two count all runs, whatever the filter. */
  stored: number;
  needing: number;
}

/** The steps around the one at `at`, or else the last ones. */
export interface StepWindow {
  at?: number;
  before: number;
  after: number;
}

/** Each step is a part of its own, so that it is sent once. */
export type RunScreen = RunSheet & {
  /** The agents whose work is not in the person's files. */
  unmerged: string[];
  /** Sentences on the notices that did not arrive. */
  undelivered: string[];
  conversation?: ConversationSheet;
  live?: Pick<LiveOutput, "tails" | "jobs">;
  [step: `step ${number}`]: Step;
};

export interface ConversationSheet {
  agent: AgentRow;
  seqs: number[];
  /** How many steps lie outside the window. */
  earlier: number;
  later: number;
  /** What a person has sent, and it has yet to read. */
  unread: string[];
  todos: readonly Todo[];
}

export interface ChangesSheet {
  /** Of one agent, in place of `work`. */
  own?: DiffSheet;
  work: WorkSheet[];
  /** Whether there is more work than `work` has room for. */
  isCut: boolean;
  /** The agents whose work is not in the person's files. */
  unmerged: string[];
  mergeable: number;
  hasUndone: boolean;
}

export interface SearchScreen {
  hits: { where: StepAddress; label: string; before: string; match: string; after: string }[];
  status: "searching" | "whole" | "cut";
}
