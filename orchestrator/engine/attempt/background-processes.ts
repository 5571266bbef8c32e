import type { CommandEnd } from "../../../protocol/supervision.ts";
import { findProcesses, signal } from "../../../system/processes.ts";

const POLL_MS = 250;

type Left = NonNullable<CommandEnd["left"]>;

/** What one attempt's commands have left running, by call. */
export class BackgroundProcesses {
  readonly #left = new Map<string, Left>();
  readonly #onGone: (toolCallId: string) => void;
  #timer?: NodeJS.Timeout;

  constructor(onGone: (toolCallId: string) => void) {
    this.#onGone = onGone;
  }

  watch(toolCallId: string, left: Left): void {
    this.#left.set(toolCallId, left);
    this.#timer ??= setInterval(() => this.#look(), POLL_MS).unref();
  }

  /** Returns the calls that still have some. */
  stopWatching(): string[] | undefined {
    clearInterval(this.#timer);
    const living = [...this.#left].flatMap(([id, left]) => (findProcesses(left).length > 0 ? id : []));
    return living.length > 0 ? living : undefined;
  }

  /** The whole table is read only when all that were known are gone, since they may have started others. */
  #look(): void {
    for (const [id, left] of this.#left) {
      if (left.known.some(({ pid }) => signal(pid, 0))) continue;
      left.known = findProcesses(left);
      if (left.known.length > 0) continue;
      this.#left.delete(id);
      this.#onGone(id);
    }
  }
}
