import type { EventOf } from "../../protocol/events.ts";
import type { RunSnapshot } from "../../state/snapshot.ts";
import type { AgentState } from "../../state/state.ts";
import type { Timeline } from "../../state/timeline.ts";
import type { TranscriptEntry } from "../../state/transcript.ts";
import { type Composer, newComposer } from "./conversation/composer.ts";
import type { TextDraft } from "./input/editor.ts";
import type { Picker } from "./picker.ts";
import type { Review } from "./review.ts";
import type { Pager } from "./views/pager.ts";
import type { Anchor } from "./views/scroll.ts";

/** Every view is a pure function of this and of `Ui`. */
export interface Scene extends RunSnapshot {
  timeline: Timeline;
  warnings: EventOf<"warning">[];
  transcriptOf(agent: AgentState): TranscriptEntry[];
}

/** What the person has chosen. */
export interface Ui {
  /** Beside a run in the foreground; looking at one from outside; or in conversation with its lead. */
  mode: "run" | "watch" | "converse";
  /** It was opened from the list of all runs, to which quitting returns. */
  isInOverview?: boolean;
  page: "tree" | "timeline" | "detail";
  help: boolean;
  /**
   * An agent's id. When that is out of sight, the nearest one above it stands in. Until the first key it is the
   * first agent still at work, so that an untouched screen keeps up with a batch.
   */
  selected?: string;
  folded: Set<string>;
  filter: string;
  /** Whether the detail shows long texts and results whole. */
  expanded: boolean;
  /** The detail's first line. Without one it follows the end. */
  anchor?: Anchor;
  /** The `seq` of the latest warning that was dismissed. */
  warningsRead: number;
  /** An agent's diff. It lies over the page, and has keys of its own. */
  review?: Review;
  dialog?: Dialog;
  composer?: Composer;
  /** What came of the latest key: a few words for the footer, or why a command was refused. */
  notice?: string;
  error?: string;
}

export type Dialog = Prompt | Choice | Picker;

export interface Prompt {
  title: string;
  /** What is being answered. */
  about?: string;
  placeholder: string;
  draft: TextDraft;
  submit(text: string): void;
  change?(text: string): void;
}

interface Choice {
  title: string;
  about: Pager;
  options: { key: string; label: string; choose?(): void }[];
}

export function initialUi(mode: Ui["mode"]): Ui {
  return {
    mode,
    page: "tree",
    help: false,
    folded: new Set(),
    filter: "",
    expanded: false,
    warningsRead: 0,
    ...(mode === "converse" && { composer: newComposer(), selected: "1" }),
  };
}
