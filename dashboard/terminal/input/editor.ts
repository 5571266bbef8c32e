import type { Key } from "./key.ts";

/** Text being typed. `cursor` is an index into it, never inside a character. */
export interface TextDraft {
  text: string;
  cursor: number;
  /** The word or line that was last cut, which Ctrl-Y puts back. */
  cut?: string;
}

const segmenter = new Intl.Segmenter();

export const draftOf = (text = ""): TextDraft => ({ text, cursor: text.length });
export const graphemesOf = (text: string) => Array.from(segmenter.segment(text), ({ segment }) => segment);

type Motion = (draft: TextDraft) => number;

const back: Motion = ({ text, cursor }) => segmenter.segment(text).containing(cursor - 1)?.index ?? 0;
const on: Motion = ({ text, cursor }) => cursor + (segmenter.segment(text).containing(cursor)?.segment.length ?? 0);
const lineStart: Motion = ({ text, cursor }) => text.slice(0, cursor).lastIndexOf("\n") + 1;
const lineEnd: Motion = ({ text, cursor }) => `${text}\n`.indexOf("\n", cursor);
const wordOn: Motion = ({ text, cursor }) => cursor + (/^\s*\S*/.exec(text.slice(cursor))?.[0].length ?? 0);
const wordBack: Motion = ({ text, cursor }) => {
  const before = text.slice(0, cursor).trimEnd();
  return Math.max(...[" ", "\t", "\n", "\u3000"].map((space) => before.lastIndexOf(space))) + 1;
};
const lineUp: Motion = (draft) => (lineStart(draft) === 0 ? 0 : sameColumn(draft, lineStart(draft) - 1));
const lineDown: Motion = (draft) =>
  lineEnd(draft) === draft.text.length ? lineEnd(draft) : sameColumn(draft, lineEnd(draft) + 1);

/** The keys of a shell's line editor. */
const MOVES: Record<string, Motion> = {
  left: back,
  "ctrl-b": back,
  right: on,
  "ctrl-f": on,
  up: lineUp,
  down: lineDown,
  home: lineStart,
  "ctrl-a": lineStart,
  end: lineEnd,
  "ctrl-e": lineEnd,
  "alt-b": wordBack,
  "alt-left": wordBack,
  "ctrl-left": wordBack,
  "alt-f": wordOn,
  "alt-right": wordOn,
  "ctrl-right": wordOn,
};
const CUTS: Record<string, Motion> = {
  backspace: back,
  delete: on,
  "ctrl-d": on,
  "ctrl-w": wordBack,
  "alt-backspace": wordBack,
  "alt-d": wordOn,
  "ctrl-u": lineStart,
  "ctrl-k": lineEnd,
};

export function edit(draft: TextDraft, key: Key): TextDraft {
  const { text, cursor, cut } = draft;
  const typed = key.name === "alt-enter" || key.name === "ctrl-j" ? "\n" : key.name === "ctrl-y" ? cut : key.text;
  if (typed) return { text: text.slice(0, cursor) + typed + text.slice(cursor), cursor: cursor + typed.length, cut };
  const motion = CUTS[key.name];
  if (!motion) return { text, cursor: MOVES[key.name]?.(draft) ?? cursor, cut };
  const [from, to] = [Math.min(cursor, motion(draft)), Math.max(cursor, motion(draft))];
  const isKept = motion !== back && motion !== on && to > from;
  return { text: text.slice(0, from) + text.slice(to), cursor: from, cut: isKept ? text.slice(from, to) : cut };
}

/** As far into the line that holds `index` as the cursor is into its own. */
function sameColumn(draft: TextDraft, index: number): number {
  const there = { text: draft.text, cursor: index };
  const wanted = Math.min(lineStart(there) + draft.cursor - lineStart(draft), lineEnd(there));
  return segmenter.segment(draft.text).containing(wanted)?.index ?? wanted;
}
