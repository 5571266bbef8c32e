import { hasWords } from "../../system/text/has-words.ts";
import { edit, type TextDraft } from "./input/editor.ts";
import { type Key, PAGED_LIST_STEPS } from "./input/key.ts";
import { clamp } from "./views/layout.ts";

/** A list to choose from, which typing narrows. */
export interface Picker {
  title: string;
  /** What it says when there is nothing to choose. */
  empty: string;
  /** Absent until they have been found. */
  picks: Pick[] | undefined;
  draft: TextDraft;
  /** Among those that match. */
  index: number;
}

export interface Pick {
  label: string;
  note?: string;
  choose(): void;
}

export function matchesIn({ picks = [], draft }: Picker): Pick[] {
  return picks.filter(({ label, note }) => hasWords([label, note], draft.text));
}

export function moveIn(picker: Picker, key: Key): void {
  const [step, { text }] = [PAGED_LIST_STEPS[key.name], picker.draft];
  if (step) picker.index = clamp(picker.index + step, 0, matchesIn(picker).length - 1);
  else picker.draft = edit(picker.draft, key);
  if (picker.draft.text !== text) picker.index = 0;
}
