import { closest, distance } from "fastest-levenshtein";
import { clipLine } from "../../system/text/clip.ts";

/** The sentence that follows "there is no such name": the likely one, or else all of them. */
export function suggest(wrong: string, valid: string[]): string {
  const likely = nearest(wrong, valid);
  if (likely) return `Did you mean "${likely}"?`;
  return valid.length ? `Choose from: ${clipLine(valid.join(", "), 600)}.` : "There are none.";
}

/** The valid name that `wrong` is a slip for, if any is that close. */
export function nearest(wrong: string, valid: string[]): string | undefined {
  const typed = wrong.slice(0, 100).toLowerCase();
  const lowered = valid.map((name) => name.toLowerCase());
  const best = closest(typed, lowered);
  return best && distance(typed, best) <= Math.ceil(typed.length / 3) ? valid[lowered.indexOf(best)] : undefined;
}

/** Whether two words differ by at most `edits`, or only in the order of their letters. */
export function isTypoOf(meant: string, typed: string, edits: number): boolean {
  const letters = (word: string) => [...word].sort().join();
  return distance(meant, typed) <= edits || letters(meant) === letters(typed);
}
