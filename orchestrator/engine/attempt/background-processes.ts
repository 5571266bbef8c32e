import type { Survivors } from "../../../protocol/jobs.ts";
import { findProcesses, signal } from "../../../system/processes.ts";

const POLL_MS = 250;

export type LeftRunning = Survivors & { toolCallId: string; command: string };

/** What one attempt's commands have left running, jobs included. */
export class BackgroundProcesses {
  readonly #left = new Set<LeftRunning>();
  readonly #onGone?: (toolCallId: string) => void;
  #timer?: NodeJS.Timeout;

  constructor(onGone?: (toolCallId: string) => void) {
    this.#onGone = onGone;
  }

  get isEmpty(): boolean {
    return this.#left.size === 0;
  }

  watch(left: LeftRunning): void {
    this.#left.add(left);
    this.#timer ??= setInterval(() => this.#look(), POLL_MS).unref();
  }

  living(): LeftRunning[] {
    return [...this.#left].filter(({ known, mark }) => findProcesses({ known, mark }).length > 0);
  }

  stopWatching(): void {
    clearInterval(this.#timer);
  }

  /** The whole table is read only when all that were known are gone, since they may have started others. */
  #look(): void {
    for (const left of this.#left) {
      if (left.known.some(({ pid }) => signal(pid, 0))) continue;
      left.known = findProcesses({ known: left.known, mark: left.mark });
      if (left.known.length > 0) continue;
      this.#left.delete(left);
      this.#onGone?.(left.toolCallId);
    }
  }
}
