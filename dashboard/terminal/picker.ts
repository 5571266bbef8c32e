import { edit, type TextDraft } from "./input/editor.ts";
import { type Key, LIST_STEPS } from "./input/key.ts";
import { clamp } from "./views/layout.ts";

const PAGE = 10;
const STEPS: Record<string, number> = { ...LIST_STEPS, pageup: -PAGE, pagedown: PAGE };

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
  const words = draft.text.toLowerCase().split(/\s+/);
  return picks.filter(({ label, note = "" }) => {
    const text = `${label} ${note}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

export function moveIn(picker: Picker, key: Key): void {
  const [step, { text }] = [STEPS[key.name], picker.draft];
  if (step) picker.index = clamp(picker.index + step, 0, matchesIn(picker).length - 1);
  else picker.draft = edit(picker.draft, key);
  if (picker.draft.text !== text) picker.index = 0;
}
