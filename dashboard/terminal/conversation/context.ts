import type { Context } from "../input/context.ts";
import { draftOf } from "../input/editor.ts";
import type { Pick, Picker } from "../picker.ts";
import { pagerOf } from "../views/pager.ts";
import { type Line, linesOf } from "../views/passage.ts";
import { bold } from "../views/style.ts";
import type { Composer } from "./composer.ts";
import type { Conversation } from "./conversation.ts";

/** What a key or a command of the prompt works with. */
export type PromptContext = Context & { composer: Composer; conversation: Conversation };

export function showPanel({ composer }: { composer: Composer }, title: string, text: string | Line[]): void {
  composer.panel = { title: bold(title), pager: pagerOf(typeof text === "string" ? linesOf(text) : text) };
}

/** It opens at once, so that it has the keys which follow, and closes again if its list cannot be had. */
export function pick(
  { ui, effects }: PromptContext,
  title: string,
  empty: string,
  picks: Pick[] | Promise<Pick[]>,
): void {
  const picker: Picker = { title, empty, picks: Array.isArray(picks) ? picks : undefined, draft: draftOf(), index: 0 };
  ui.dialog = picker;
  const fill = async () => {
    picker.picks = await picks;
  };
  effects.report(fill(), () => {
    if (ui.dialog === picker) ui.dialog = undefined;
  });
}

/** Everything that is typed after it waits for `work`. */
export function holdTurn(composer: Composer, work: Promise<unknown>): void {
  const turn = Promise.allSettled([work]).then(() => {
    if (composer.turn === turn) composer.turn = undefined;
  });
  composer.turn = turn;
}
