import type { LiveOutput } from "../../protocol/control.ts";
import type { Todo } from "../../protocol/steering-events.ts";
import type { ResumeOffer, undoOffers, WorkOffers } from "../../state/offers.ts";
import type { RunRow } from "../../state/run-row.ts";
import type { AgentRow, DiffSheet, RunSheet, Some, Step, StepAddress, WorkSheet } from "../components/sheet.ts";

// What passes between `brood web` and its page.

export const KEY_HEADER = "brood-key";
/** A feed says something at least this often, so that the page can tell a quiet run from a dead connection. */
export const HEARTBEAT_MS = 2000;
export const MAX_STEPS = 150;

/** A feed's message has the parts of a screen that have changed, and null for those that are gone. */
export type Feed<Screen> = { [Part in keyof Screen]?: Screen[Part] | null } & {
  error?: string;
  /** The feed ends here, and the page is to ask again in a moment. */
  isLast?: boolean;
};

export interface Filter {
  q?: string;
  trouble?: boolean;
}

export interface AllRunsScreen {
  rows: Some<RunRow>;
  /** These two count all runs, whatever the filter. */
  stored: number;
  needing: number;
  /** Why the pool's runs are missing or out of date. */
  missing?: string;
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
  elsewhere: { unmerged: string[]; landed: string[] };
  resume?: ResumeOffer;
  /** Sentences on the notices that did not arrive. */
  undelivered: string[];
  conversation?: ConversationSheet;
  live?: Pick<LiveOutput, "tails" | "jobs">;
  [step: `step ${number}`]: Step;
};

export interface ConversationSheet {
  agent: AgentRow;
  /** Whether it takes no more controls. */
  isOver: boolean;
  seqs: number[];
  /** How many steps lie outside the window. */
  earlier: number;
  later: number;
  /** What a person has sent, and it has yet to read. */
  unread: string[];
  todos: readonly Todo[];
}

export interface ChangesSheet {
  offers: WorkOffers & ReturnType<typeof undoOffers>;
  /** Of one agent, in place of `places`. */
  own?: DiffSheet;
  places: { work: WorkSheet; offers?: WorkOffers }[];
  /** Whether there are more places than these. */
  isCut: boolean;
}

export interface SearchResult {
  hits: { where: StepAddress; label: string; before: string; match: string; after: string }[];
  hasMore: boolean;
}
