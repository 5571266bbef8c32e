import type { Answer } from "../system/collectors/collector.ts";
import type { Delivery } from "../system/collectors/span-sender.ts";

export const spansText = (count: number) => `${count} ${count === 1 ? "span" : "spans"}`;

export const rejection = ({ message }: Extract<Answer, { kind: "taken" }>) =>
  `the collector rejected them${message && ` (${message})`}`;

/** What one destination has made of the spans that it answered for. */
export class Tally {
  taken = 0;
  lost = 0;
  /** Of the first loss. */
  reason?: string;
  #shortened = 0;
  #remark?: string;

  add({ count, answer, isShortened }: Delivery): void {
    const lost = answer.kind === "taken" ? Math.min(answer.rejected, count) : count;
    this.lost += lost;
    this.taken += count - lost;
    if (lost > 0) this.reason ??= answer.kind === "taken" ? rejection(answer) : answer.reason;
    else if (isShortened) this.#shortened++;
    if (answer.kind === "taken" && lost === 0) this.#remark ||= answer.message;
  }

  /** What a person should know of the spans that did arrive. */
  get notes(): string[] {
    return [
      this.#shortened > 0 && `Long texts were cut in ${spansText(this.#shortened)}, to fit the collector's limit.`,
      this.#remark && `The collector accepted spans with a warning: "${this.#remark}".`,
    ].flatMap((note) => note || []);
  }
}
