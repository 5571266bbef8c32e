import { parseJson } from "../../system/text/parse-json.ts";
import { type DraftPart, MAX_CALLS, type ReplyDraft } from "./draft.ts";

export interface CallPiece {
  index?: number | null;
  id?: string | number | null;
  function?: { name?: string | null; arguments?: unknown } | null;
  /** Gemini's signature, which it wants back with the call. */
  extra_content?: unknown;
}

interface Piece {
  index?: number;
  id: string;
  name: string;
  json: string;
}

/**
 * Sorts the pieces of streamed calls into calls. No one field can be relied on: an index may be missing or always 0, an
 * id missing, shared or new in every piece, and a name sent once, every time or in halves.
 */
export class CallSorter {
  readonly #calls: { index?: number; part: DraftPart }[] = [];
  readonly #draft: ReplyDraft;
  /** The latest piece, if it only named a whole call again. That is its end or the start of another: the next piece tells. */
  #heading?: Piece;

  constructor(draft: ReplyDraft) {
    this.#draft = draft;
  }

  add({ index, id, function: call, extra_content }: CallPiece): void {
    // The reply will be refused, and each further piece would be compared with ever more calls.
    if (this.#calls.length > MAX_CALLS) return void this.#draft.keep(call);
    const args = call?.arguments ?? "";
    const json = typeof args === "string" ? args : JSON.stringify(args);
    const piece = { index: index ?? undefined, id: String(id ?? ""), name: call?.name ?? "", json };
    if (!piece.id && !piece.name && !json && !extra_content) return;
    const followsHeading = !piece.id && !piece.name && piece.index === this.#heading?.index && opensObject(json);
    if (followsHeading) Object.assign(piece, this.#heading, { json });

    const known = this.#likeliest(piece);
    const part = known && !beginsAnother(piece, known) ? known : this.#begin(piece);
    this.#heading = !json && piece.name === part.name && isWhole(part.text) ? piece : undefined;
    part.id ||= this.#draft.keep(piece.id);
    if (piece.name && piece.name !== part.name) part.name = (part.name ?? "") + this.#draft.keep(piece.name);
    if (extra_content) part.native = this.#draft.keep({ extra_content });
    // Some servers open with `{}`, and some close by sending all the arguments again.
    if (opensObject(json) && (part.text === "{}" || (part.text === json && isWhole(json))))
      this.#draft.rewrite(part, json);
    else this.#draft.append(part, json);
  }

  #likeliest({ index, id, name }: Piece): DraftPart | undefined {
    const latest = (fits: (call: { index?: number; part: DraftPart }) => boolean) => this.#calls.findLast(fits)?.part;
    const byId = () => latest(({ part }) => !id || part.id === id);
    if (index === undefined) return byId() ?? (name ? undefined : this.#calls.at(-1)?.part);
    return (
      (id ? latest((call) => call.index === index && call.part.id === id) : undefined) ??
      latest((call) => call.index === index) ??
      (name ? undefined : byId())
    );
  }

  #begin({ index }: Piece): DraftPart {
    const part = this.#draft.begin("call");
    this.#calls.push({ index, part });
    return part;
  }
}

function beginsAnother({ index, id, name, json }: Piece, known: DraftPart): boolean {
  if (!name || !known.name) return false;
  if (id && known.id && id !== known.id) return !json || opensObject(json) || name !== known.name;
  if (name !== known.name) return index === undefined || known.text !== "";
  if (id && (json === known.text || known.text === "{}")) return false;
  return opensObject(json) && isWhole(known.text);
}

function opensObject(json: string): boolean {
  return json.trimStart().startsWith("{");
}

function isWhole(json: string): boolean {
  return json.trimEnd().endsWith("}") && parseJson(json) !== undefined;
}
