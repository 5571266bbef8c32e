import type { Applied, ChangeControls, Diff } from "../../protocol/changes.ts";
import { messageOf } from "../../system/errors.ts";
import { type Anchor, TOP } from "./views/scroll.ts";

/** One opening of an agent's diff. A reply goes into the review that asked, so a late one cannot reach another. */
export interface Review {
  /** Without one: what the whole run has changed in the person's files. */
  agent?: string;
  /** Whether closing it goes back to a conversation's prompt. */
  isFromPrompt?: boolean;
  /** It has neither field while the diff is read. */
  reply: { diff?: Diff; error?: string };
  /** The selected file, and its patch's first line. */
  index: number;
  anchor?: Anchor;
  /** A merge, an undo or a redo that has not ended. */
  pending?: { name: string; outcome: Promise<Sheet> };
  sheet?: Sheet;
}

/** A text that lies over the diff until it is dismissed. */
export interface Sheet {
  kind: "notes" | "done" | "refused";
  title: string;
  text: string;
  anchor?: Anchor;
}

export const fileOf = ({ reply, index }: Review) => reply.diff?.files[index];
export const notesOf = ({ reply }: Review) => reply.diff?.notes ?? [];
export const isReading = ({ reply }: Review) => !reply.diff && reply.error === undefined;

/** The selection stays on its file, if that is still there. */
export async function readDiff(review: Review, controls: ChangeControls): Promise<void> {
  const selected = fileOf(review)?.path;
  const reply: Review["reply"] = {};
  review.reply = reply;
  try {
    reply.diff = await controls.diff({ agent: review.agent });
  } catch (error) {
    reply.error = messageOf(error);
  }
  if (review.reply !== reply) return;
  review.index = Math.max(0, reply.diff?.files.findIndex(({ path }) => path === selected) ?? 0);
  review.anchor = TOP;
}

/** `name` is as in "The merge of 1.2". A refusal is an outcome too, so this never rejects. */
export async function applyChange(review: Review, name: string, change: () => Promise<Applied>): Promise<void> {
  review.pending = { name, outcome: outcomeOf(name, change) };
  review.sheet = await review.pending.outcome;
  review.pending = undefined;
}

async function outcomeOf(name: string, change: () => Promise<Applied>): Promise<Sheet> {
  try {
    return { kind: "done", title: `${name} has ended`, text: (await change()).message, anchor: TOP };
  } catch (error) {
    return { kind: "refused", title: `${name} did not work`, text: messageOf(error), anchor: TOP };
  }
}
