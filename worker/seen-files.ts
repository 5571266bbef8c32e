import type { Assignment } from "../protocol/assignment.ts";
import type { Seen } from "../protocol/seen.ts";

/** Says that the bytes `from` to `to` of a file with this content were seen. By default that is all of them. */
export function seenIn(path: string, content: Buffer, from = 0, to = content.length): Seen {
  return { path, digest: digestOf(content), from, to };
}

/** `just read` is all of it, but only by reads whose results the model has yet to get. */
export type Extent = "all" | "just read" | "part" | "older" | "none";

/** What one agent has read and written, so that it overwrites nothing that it does not know. */
export class SeenFiles {
  /** Of the latest content that it saw in each file. */
  readonly #parts = new Map<string, Seen[]>();
  /** The files of which the calls of this reply have read more, and who gets their text. */
  readonly #justRead = new Map<string, Reader>();

  constructor(earlier: Assignment["seen"]) {
    for (const { isJustRead, ...seen } of earlier) this.add(seen, isJustRead ? "model" : undefined);
  }

  /** With no `reader` the agent wrote it, or has long known it. */
  add(seen: Seen, reader?: Reader): void {
    const { path } = seen;
    const parts = (this.#parts.get(path) ?? []).filter(({ digest }) => digest === seen.digest);
    if (reader && reachOf(parts, seen.from) < seen.to) this.#justRead.set(path, reader);
    const others = parts.filter(({ from, to }) => from < seen.from || to > seen.to);
    this.#parts.set(
      path,
      [...others, seen].sort((a, b) => a.from - b.from),
    );
  }

  /** The model now gets what its own calls have read, and never what its scripts have. */
  endReply(): void {
    for (const [path, reader] of this.#justRead) if (reader === "script") this.#parts.delete(path);
    this.#justRead.clear();
  }

  extent(path: string, content: Buffer): Extent {
    if (content.length === 0) return "all";
    const parts = this.#parts.get(path);
    if (!parts) return "none";
    if (parts[0]?.digest !== digestOf(content)) return "older";
    if (reachOf(parts, 0) < content.length) return "part";
    return this.#justRead.has(path) ? "just read" : "all";
  }
}

type Reader = "model" | "script";

/** How far the parts go on from a byte with no gap. */
const reachOf = (parts: Seen[], start: number) =>
  parts.reduce((end, { from, to }) => (from <= end ? Math.max(end, to) : end), start);

function digestOf(content: Buffer): string {
  // Loaded here, because a worker that touches no file never needs it.
  return process.getBuiltinModule("node:crypto").hash("sha256", content, "base64url").slice(0, 22);
}
