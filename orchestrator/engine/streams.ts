import type { LiveOutput } from "../../protocol/control.ts";
import { steadyNow } from "../../system/clock.ts";
import { clipLine } from "../../system/text/clip.ts";

const TAIL_CHARACTERS = 16 * 1024;
const LINE_CHARACTERS = 200;

/** The end of what each open span has streamed. It is kept for watchers, and dies with its span. */
export class Streams {
  readonly #spans = new Map<string, { agent: string; at: number; size: number; tail: string }>();
  readonly #filtered = new Set<string>();

  add(agent: string, span: string, text: string): void {
    const tail = (this.#spans.get(span)?.tail ?? "") + text;
    const size = this.sizeOf(span) + text.length;
    this.#spans.delete(span); // So that the map stays in the order of last use.
    this.#spans.set(span, {
      agent,
      at: steadyNow(),
      size,
      tail: tail.length > 2 * TAIL_CHARACTERS ? tail.slice(-TAIL_CHARACTERS) : tail,
    });
  }

  markFiltered(span: string): void {
    this.#filtered.add(span);
  }

  /** For the journal, which gets nothing that has yet to pass a hook. */
  tailOf(span: string): string {
    return this.#filtered.has(span) ? "" : (this.#spans.get(span)?.tail ?? "");
  }

  /** How many characters have come in all. */
  sizeOf(span: string): number {
    return this.#spans.get(span)?.size ?? 0;
  }

  drop(span: string): void {
    this.#filtered.delete(span);
    this.#spans.delete(span);
  }

  liveOutput(about?: string): LiveOutput {
    const liveOutput: LiveOutput = { agents: {}, tails: {} };
    for (const [span, { agent, at, tail }] of this.#spans) {
      const end = tail.slice(-4 * LINE_CHARACTERS).trimEnd();
      liveOutput.agents[agent] = {
        at,
        line: clipLine(end.slice(end.lastIndexOf("\n") + 1).slice(-LINE_CHARACTERS), LINE_CHARACTERS),
      };
      if (agent === about) liveOutput.tails[span] = tail.toWellFormed();
    }
    return liveOutput;
  }
}
