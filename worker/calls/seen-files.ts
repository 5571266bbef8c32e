import type { Assignment } from "../../protocol/assignment.ts";
import type { Seen } from "../../protocol/seen.ts";

/** Says that the bytes `from` to `to` of a file with this content were seen. By default that is all of them. */
export function seenIn(path: string, content: Buffer, from = 0, to = content.length): Seen {
  return { path, digest: digestOf(content), from, to };
}

/** `just read` is all of it, but only by reads whose results the model has yet to get. */
export type Extent = "all" | "just read" | "part" | "older" | "none";

/** What one agent has read and written, so that it overwrites nothing that it does not know. */
export class SeenFiles {
  readonly #known: Parts = new Map();
  /** The files of which the model's own calls in this reply have read more. */
  readonly #justRead = new Set<string>();
  /** What only the scripts of this reply have seen. The model never gets it. */
  readonly #scripts: Parts = new Map();

  constructor(earlier: Assignment["seen"]) {
    for (const { isJustRead, ...seen } of earlier) this.add(seen, { isRead: isJustRead });
  }

  /** Returns whether it is the model that knows this. */
  add(seen: Seen, { isRead = false, inScript = false } = {}): boolean {
    const isNew = reachOf(partsLike(this.#known, seen), seen.from) < seen.to;
    if (inScript && (isRead || this.#scripts.has(seen.path))) {
      if (isNew) addTo(this.#scripts, seen);
      return false;
    }
    if (isRead && isNew) this.#justRead.add(seen.path);
    addTo(this.#known, seen);
    return true;
  }

  endReply(): void {
    this.#justRead.clear();
    this.#scripts.clear();
  }

  extent(path: string, content: Buffer, { inScript = false } = {}): Extent {
    if (content.length === 0) return "all";
    const all = [this.#known, ...(inScript ? [this.#scripts] : [])].flatMap((parts) => parts.get(path) ?? []);
    if (all.length === 0) return "none";
    const digest = digestOf(content);
    const parts = all.filter((part) => part.digest === digest).sort(byStart);
    if (parts.length === 0) return "older";
    if (reachOf(parts, 0) < content.length) return "part";
    // A script, unlike a model, has each result before it makes its next call.
    return this.#justRead.has(path) && !inScript ? "just read" : "all";
  }
}

/** By path: those of the latest content that was seen. */
type Parts = Map<string, Seen[]>;

const byStart = (a: Seen, b: Seen) => a.from - b.from;
const partsLike = (parts: Parts, seen: Seen) =>
  (parts.get(seen.path) ?? []).filter(({ digest }) => digest === seen.digest);

function addTo(parts: Parts, seen: Seen): void {
  const others = partsLike(parts, seen).filter(({ from, to }) => from < seen.from || to > seen.to);
  parts.set(seen.path, [...others, seen].sort(byStart));
}

/** How far the parts go on from a byte with no gap. */
const reachOf = (parts: Seen[], start: number) =>
  parts.reduce((end, { from, to }) => (from <= end ? Math.max(end, to) : end), start);

function digestOf(content: Buffer): string {
  // Loaded here, because a worker that touches no file never needs it.
  return process.getBuiltinModule("node:crypto").hash("sha256", content, "base64url").slice(0, 22);
}
