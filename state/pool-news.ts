import type { PoolStanding } from "./event-source.ts";

/** What holds a pool's run up, for a view that prints lines and so says each thing once. */
export class PoolNews {
  #told: string[] = [];
  #isOut = false;

  take(run: string, pool: PoolStanding | undefined): string[] {
    if (!pool) return [];
    const { outage, machine, waitingFor, isBrief } = pool;
    const lines: string[] = [];
    if (Boolean(outage) !== this.#isOut)
      lines.push(outage ? `${outage} Trying again.` : "The pool's database can be reached again.");
    this.#isOut = Boolean(outage);
    if (machine) this.#told = [];
    if (!waitingFor || isBrief) return lines;
    const [first, ...refusals] = waitingFor.split("\n");
    const now = [`Run ${run} is queued. ${first}`, ...refusals];
    lines.push(...now.filter((line) => !this.#told.includes(line)));
    this.#told = now;
    return lines;
  }
}
