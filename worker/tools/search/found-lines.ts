import { redact, type Secrets } from "../../../protocol/secrets.ts";
import type { Hit } from "./matcher.ts";
import type { FolderEntry, Walk } from "./walk.ts";

const SHOWN_CHARACTERS = 300;

/** Whole lines of a file, unless one line is longer than a piece. */
export interface Piece {
  file: FolderEntry;
  firstLine: number;
  text: string;
}

/** The lines of a search's result, in grep's form: `path:line:text` for a match, and `path-line-text` around it. */
export class FoundLines {
  readonly #walk: Walk;
  readonly #context: number;
  readonly #secrets: Secrets;
  #hasShownAny = false;
  /** Of the file in hand: its last line that was shown and that matched, and its latest piece. */
  #shown = 0;
  #matched = Number.NEGATIVE_INFINITY;
  #earlier?: Piece;

  constructor(walk: Walk, context: number, secrets: Secrets) {
    this.#walk = walk;
    this.#context = context;
    this.#secrets = secrets;
  }

  /** Takes every piece of a file, in order. */
  in(piece: Piece, hits: Hit[]): string[] {
    if (piece.file !== this.#earlier?.file)
      [this.#shown, this.#matched, this.#earlier] = [0, Number.NEGATIVE_INFINITY, undefined];
    const earlier = this.#earlier;
    this.#earlier = piece;
    if (hits.length === 0 && this.#shown >= this.#matched + this.#context) return [];

    const path = this.#walk.show(piece.file);
    const pieces = this.#context === 0 ? [] : [piece, ...(earlier ? [earlier] : [])];
    const around = pieces.map(({ firstLine, text }) => ({
      firstLine,
      lines: text.replace(/\r?\n$/, "").split(/\r?\n/),
    }));
    const found: string[] = [];
    const show = (line: number, mark: string, text: string) => {
      if (this.#context > 0 && this.#hasShownAny && (this.#shown === 0 || line > this.#shown + 1)) found.push("--");
      found.push(`${path}${mark}${line}${mark}${text}`);
      [this.#shown, this.#hasShownAny] = [line, true];
    };
    const showContext = (from: number, to: number) => {
      for (let line = Math.max(from, this.#shown + 1); line <= to; line++) {
        const content = around
          .map(({ firstLine, lines }) => lines[line - firstLine])
          .find((text) => text !== undefined);
        if (content !== undefined) show(line, "-", excerpt({ content, column: 0 }, this.#secrets));
      }
    };
    for (const hit of hits) {
      const line = piece.firstLine + hit.line;
      if (line === this.#matched) continue; // A long line is in several pieces.
      showContext(0, Math.min(line - 1, this.#matched + this.#context));
      showContext(line - this.#context, line - 1);
      show(line, ":", excerpt(hit, this.#secrets));
      this.#matched = line;
    }
    showContext(0, this.#matched + this.#context);
    return found;
  }
}

/** Half of a secret would not be known for one later. */
function excerpt(hit: Pick<Hit, "content" | "column">, secrets: Secrets): string {
  const content = redact(hit.content, secrets);
  const column = redact(hit.content.slice(0, hit.column), secrets).length;
  const start = Math.max(0, Math.min(column - SHOWN_CHARACTERS / 3, content.length - SHOWN_CHARACTERS));
  const end = start + SHOWN_CHARACTERS;
  return `${start > 0 ? "…" : ""}${content.slice(start, end)}${end < content.length ? "…" : ""}`.toWellFormed();
}
