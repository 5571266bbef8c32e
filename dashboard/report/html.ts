import { sanitize } from "../text.ts";

/** Markup that Brood wrote. Any other value that goes into a template is text, and is escaped. */
export interface Html {
  readonly markup: string;
}

type Piece = Html | string | number | false | null | undefined | Piece[];

export function html(literals: TemplateStringsArray, ...pieces: Piece[]): Html {
  return { markup: String.raw({ raw: literals }, ...pieces.map(markupOf)) };
}

function markupOf(piece: Piece): string {
  if (piece === false || piece === null || piece === undefined) return "";
  if (Array.isArray(piece)) return piece.map(markupOf).join("");
  if (typeof piece === "object") return piece.markup;
  return sanitize(String(piece)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
