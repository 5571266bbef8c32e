import { clipMiddle } from "../../../system/text/clip.ts";
import { plural } from "../../text.ts";
import { wrap } from "./layout.ts";
import { dim, plain, type Style } from "./style.ts";

/** The lines that a text may take when the detail is expanded. */
export const WHOLE = 2000;

/** At most `most` wrapped lines from one end of a text, and a line that says when there is more. */
export function excerpt(text: string, width: number, most: number, style: Style = plain, end = false): string[] {
  if (!text.trim()) return [];
  const lines = text.trimEnd().split("\n");
  const kept = end ? lines.slice(-most) : lines.slice(0, most);
  const wrapped = wrap(clipMiddle(kept.join("\n"), 2 * most * width), width, style);
  const shown = end ? wrapped.slice(-most) : wrapped.slice(0, most);
  const hidden = lines.length - kept.length;
  if (hidden === 0 && shown.length === wrapped.length) return shown;
  const more = dim(hidden > 0 ? `… ${plural(hidden, end ? "earlier line" : "more line")}` : "…");
  return end ? [more, ...shown] : [...shown, more];
}

export const indent = (prefix: string, lines: string[]) => lines.map((line) => prefix + line);
