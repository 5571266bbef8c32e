import stringWidth from "string-width";
import { sanitize } from "../../text.ts";
import { graphemesOf, type TextDraft } from "../input/editor.ts";
import { clamp, firstShown } from "./layout.ts";
import { accent, dim } from "./style.ts";

/** Of a long draft, only this much on each side of the cursor is laid out. */
const NEAR_CURSOR = 1500;
const MAX_ROWS = 6;

export interface Picture {
  lines: string[];
  /** Where the terminal's own cursor goes, which is where an input method composes. */
  cursor?: { x: number; y: number };
}

export function drawDraft({ text, cursor }: TextDraft, placeholder: string, width: number, height: number): Picture {
  const rows = [""];
  let column = 0;
  const lay = (part: string) => {
    for (const grapheme of graphemesOf(sanitize(part.toWellFormed()).replaceAll("\t", "  "))) {
      const columns = stringWidth(grapheme);
      if (grapheme === "\n" || column + columns > width - 2) [rows[rows.length], column] = ["", 0];
      if (grapheme !== "\n") [rows[rows.length - 1], column] = [rows.at(-1) + grapheme, column + columns];
    }
  };
  lay(text.slice(Math.max(0, cursor - NEAR_CURSOR), cursor));
  const at = { x: column + 2, y: rows.length - 1 };
  lay(text.slice(cursor, cursor + NEAR_CURSOR));
  const most = clamp(height, 1, MAX_ROWS);
  const top = firstShown(at.y, rows.length, most);
  const lines = (text ? rows : [dim(placeholder)]).map((row, index) => (index === 0 ? accent("❯ ") : "  ") + row);
  return { lines: lines.slice(top, top + most), cursor: { x: at.x, y: at.y - top } };
}
