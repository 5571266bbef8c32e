import type { Applied } from "../../../protocol/changes.ts";
import { plural } from "../../text.ts";
import { applyChange, isReading, notesOf, readDiff } from "../review.ts";
import { clamp } from "../views/layout.ts";
import { passageIn, textOfNotes } from "../views/review.ts";
import { scrolled, TOP } from "../views/scroll.ts";
import type { Context, Situation } from "./context.ts";
import { confirm, named } from "./dialogs.ts";

export function open({ ui, agent, effects }: Context): void {
  if (!agent) return;
  ui.review = { agent: agent.id, reply: {}, index: 0 };
  void readDiff(ui.review, effects);
}

export function back({ ui }: Context): void {
  if (ui.review?.sheet) ui.review.sheet = undefined;
  else {
    if (ui.composer && ui.review?.isFromPrompt) ui.composer.focused = true;
    ui.review = undefined;
  }
}

export function readAgain({ ui: { review }, effects }: Context): void {
  if (review && !isReading(review)) void readDiff(review, effects);
}

export function step({ ui: { review } }: Context, by: number): void {
  if (!review?.reply.diff) return;
  const index = clamp(review.index + by, 0, review.reply.diff.files.length - 1);
  if (index !== review.index) [review.index, review.anchor] = [index, TOP];
}

export function scroll({ ui: { review }, scene, detail }: Context, by: number): void {
  if (!review || !scene || !detail) return;
  const page = review.sheet ?? review;
  page.anchor = scrolled(passageIn(scene, review)(detail.width), page.anchor, detail.height, by);
}

export function scrollToEnd({ ui: { review } }: Context, way: number): void {
  if (review) (review.sheet ?? review).anchor = way < 0 ? TOP : undefined;
}

export function showNotes({ ui: { review } }: Context): void {
  if (!review) return;
  const notes = notesOf(review);
  review.sheet = { kind: "notes", title: plural(notes.length, "note"), text: textOfNotes(notes), anchor: TOP };
}

/** Not the selected row, which a filter may move while the diff is open. */
export const reviewed = ({ ui, scene }: Situation) => scene?.run.agents.get(ui.review?.agent ?? "");

export function merge(context: Context): void {
  const about = "This brings all the work in its worktree into the files that it started from.";
  offer(context, "merge", about, (agent) => context.effects.merge({ agent }));
}

export function undo(context: Context): void {
  const about = "This takes back what it and the agents below it changed, not only in this file.";
  offer(context, "undo", about, (agent) => context.effects.undo({ agent }));
}

export function redo(context: Context): void {
  const about = "This brings back its changes that were undone.";
  offer(context, "redo", about, (agent) => context.effects.undo({ agent, redo: true }));
}

const VERBS = { merge: "Merge", undo: "Undo", redo: "Redo" };

function offer(
  context: Context,
  verb: keyof typeof VERBS,
  about: string,
  change: (agent?: string) => Promise<Applied>,
) {
  const { ui, effects } = context;
  const [agent, { review }] = [reviewed(context), ui];
  if (!review) return;
  confirm(
    context,
    `${VERBS[verb]} the work of ${agent ? named(context, agent) : "the whole run"}?`,
    about,
    async () => {
      await applyChange(review, `The ${verb}${agent ? ` of ${agent.id}` : ""}`, () => change(agent?.id));
      if (ui.review === review) await readDiff(review, effects);
    },
  );
}
