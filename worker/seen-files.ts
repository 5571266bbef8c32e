import type { Seen } from "../protocol/seen.ts";

/** Says that the bytes `from` to `to` of a file with this content were seen. By default that is all of them. */
export function seenIn(path: string, content: Buffer, from = 0, to = content.length): Seen {
  return { path, digest: digestOf(content), from, to };
}

/** What one agent has read and written, so that it overwrites nothing that it does not know. */
export class SeenFiles {
  /** Of the latest content that it saw in each file. */
  readonly #parts = new Map<string, Seen[]>();

  constructor(earlier: Seen[]) {
    for (const seen of earlier) this.add(seen);
  }

  add(seen: Seen): void {
    const others = (this.#parts.get(seen.path) ?? []).filter(
      ({ digest, from, to }) => digest === seen.digest && (from < seen.from || to > seen.to),
    );
    this.#parts.set(
      seen.path,
      [...others, seen].sort((a, b) => a.from - b.from),
    );
  }

  extent(path: string, content: Buffer): "all" | "part" | "older" | "none" {
    if (content.length === 0) return "all";
    const parts = this.#parts.get(path);
    if (!parts) return "none";
    if (parts[0]?.digest !== digestOf(content)) return "older";
    const reached = parts.reduce((end, { from, to }) => (from <= end ? Math.max(end, to) : end), 0);
    return reached >= content.length ? "all" : "part";
  }
}

function digestOf(content: Buffer): string {
  // Loaded here, because a worker that touches no file never needs it.
  return process.getBuiltinModule("node:crypto").hash("sha256", content, "base64url").slice(0, 22);
}
