import { quit } from "../input/dialogs.ts";
import { draftOf, edit } from "../input/editor.ts";
import { type Key, LIST_STEPS } from "../input/key.ts";
import { dismissWarnings, expand, scroll, suspendOrQuit } from "../input/moves.ts";
import { isLeadAtWork } from "../lead.ts";
import { requestInHand, requestPager, shownRequest } from "../requests.ts";
import { scrollPager } from "../views/pager.ts";
import { inCompletion, updateCompletion } from "./completion.ts";
import { giveBack } from "./composer.ts";
import { type PromptContext, pick } from "./context.ts";
import { pickRewind } from "./rewind.ts";
import { submit } from "./submit.ts";

const AGAIN_TO_REWIND = "Esc again goes back to an earlier message";

/** Whatever is not here edits the draft. `notice` is what the footer said as the key was pressed. */
const KEYS: Record<string, (context: PromptContext, notice?: string) => void> = {
  enter: onEnter,
  escape: onEscape,
  tab: onTab,
  "ctrl-c": onCtrlC,
  "ctrl-g": editDraft,
  "ctrl-o": expand,
  "ctrl-r": searchHistory,
  pageup: (context) => turnPage(context, "pageup", -1),
  pagedown: (context) => turnPage(context, "pagedown", 1),
};

export function inComposer(context: PromptContext, key: Key, before: { notice?: string; error?: string }): void {
  const { ui, scene, composer } = context;
  const { text } = composer.draft;
  if (!text) composer.begunAt = requestInHand(scene, ui)?.request;
  if (inCompletion(context, key)) return;
  composer.completion = undefined;
  if (key.name === "escape" && before.error) return;
  const act = KEYS[key.name];
  if (act) act(context, before.notice);
  else if (key.name === "ctrl-d" && !text) quit(context);
  else if (!recall(context, LIST_STEPS[key.name])) {
    ui.error = before.error; // It stays to be read while the draft is put right.
    composer.draft = edit(composer.draft, key);
    if (composer.draft.text !== text) updateCompletion(context);
  }
}

/** A backslash before it makes a new line, in a terminal that has no other key for one. */
function onEnter(context: PromptContext): void {
  const { composer } = context;
  const { text, cursor } = composer.draft;
  if (text[cursor - 1] === "\\")
    composer.draft = { text: `${text.slice(0, cursor - 1)}\n${text.slice(cursor)}`, cursor };
  else if (text.trim()) submit(context);
}

/** In a draft it was meant to complete, and the rest of the typing must not act as the dashboard's keys. */
function onTab({ ui, composer, scene }: PromptContext): void {
  if (composer.draft.text) ui.notice = "Nothing to complete. @ begins a path";
  else composer.focused = !scene;
}

/** One thing at a time, the nearest first. */
function onEscape(context: PromptContext, notice?: string): void {
  const { ui, scene, composer, conversation, effects } = context;
  if (composer.shell) composer.shell.abort();
  else if (composer.panel) composer.panel = undefined;
  else if (ui.review && !ui.review.pending) ui.review = undefined;
  else if (composer.sending > 0 || isLeadAtWork(scene)) effects.report(conversation.interruptLead());
  else if (dismissWarnings(context)) return;
  else if (ui.anchor) ui.anchor = undefined;
  else if (notice === AGAIN_TO_REWIND) pickRewind(context);
  else if (scene) ui.notice = AGAIN_TO_REWIND;
}

function onCtrlC(context: PromptContext): void {
  const { composer } = context;
  if (composer.shell) composer.shell.abort();
  else if (!composer.draft.text) suspendOrQuit(context);
  else {
    composer.history.close(composer.draft.text);
    composer.draft = draftOf();
  }
}

function turnPage(context: PromptContext, key: string, way: number): void {
  const { ui, scene, composer, detail } = context;
  const request = shownRequest(scene, ui);
  if (scrollPager(composer.panel?.pager, key) || scrollPager(request && requestPager(request), key)) return;
  scroll(context, way * Math.max(1, (detail?.height ?? 0) - 1));
}

/** From the draft's first line up, or from its last line down. */
function recall({ composer }: PromptContext, way: number | undefined): boolean {
  const { text, cursor } = composer.draft;
  if (!way || (way < 0 ? text.slice(0, cursor) : text.slice(cursor)).includes("\n")) return false;
  const recalled = composer.history.step(text, way);
  if (recalled === undefined) return false;
  // The same key again then goes on through the history, and not through this entry's lines.
  composer.draft = { text: recalled, cursor: way < 0 ? `${recalled}\n`.indexOf("\n") : recalled.length };
  return true;
}

function editDraft({ composer, effects }: PromptContext): void {
  const use = async (signal: AbortSignal) => {
    const { editExternally } = await import("./external-editor.ts");
    composer.draft = draftOf(await editExternally(composer.draft.text, signal));
  };
  effects.report(effects.lendTerminal(use));
}

function searchHistory(context: PromptContext): void {
  const { composer } = context;
  const texts = [...new Set(composer.history.entries.toReversed())];
  const picks = texts.map((label) => ({ label, choose: () => giveBack(composer, label) }));
  pick(context, "What you have sent", "You have sent nothing yet.", picks);
}
