import { draftOf, type TextDraft } from "../input/editor.ts";
import type { Pager } from "../views/pager.ts";
import type { Upcoming } from "./conversation.ts";
import { History } from "./history.ts";

/** The prompt of a conversation. */
export interface Composer {
  draft: TextDraft;
  /** Whether the keys go to it. */
  focused: boolean;
  /** The request that showed as the draft was begun. */
  begunAt?: string;
  history: History;
  completion?: Completion;
  panel?: Panel;
  upcoming: Upcoming;
  /** Stops the person's own command, while one runs. */
  shell?: AbortController;
  /** How many messages are on their way to the lead. */
  sending: number;
  /** What the next line must wait for, so that it cannot overtake an earlier one. */
  turn?: Promise<unknown>;
}

/** What could stand in the draft from `from` to the cursor. */
export interface Completion {
  kind: "command" | "argument" | "path";
  from: number;
  /** Absent until they have been found. */
  offers?: Offer[];
  index: number;
  /** Whether the person has moved in the list, or asked for its first offer before it was there. */
  isChosen?: boolean;
}

export interface Offer {
  text: string;
  label: string;
  note?: string;
}

/** What a command has to show. It lies above the prompt, and takes no keys but those that scroll and close it. */
export interface Panel {
  title: string;
  note?: string;
  pager: Pager;
}

export const newComposer = (): Composer => ({
  draft: draftOf(),
  focused: true,
  history: new History(),
  upcoming: { commands: 0 },
  sending: 0,
});

/** Puts a text back into the prompt, before whatever has been typed since. */
export function giveBack(composer: Composer, text: string): void {
  composer.draft = draftOf([text, composer.draft.text].filter(Boolean).join("\n"));
  composer.completion = undefined;
}
