import type { RunRow } from "../../state/run-row.ts";

/** Needs that come this close together ring once. */
const APART_MS = 3000;

/** Rings when a run newly needs a person. */
export class Bell {
  readonly #out: Pick<NodeJS.WriteStream, "isTTY" | "write">;
  #known = new Map<string, Set<string>>();
  #rungAt = Number.NEGATIVE_INFINITY;

  constructor(out: Pick<NodeJS.WriteStream, "isTTY" | "write">) {
    this.#out = out;
  }

  /** In a run that it sees for the first time, only an open question is news. */
  look(rows: RunRow[], now = performance.now()): void {
    const before = this.#known;
    this.#known = new Map(rows.map((row) => [row.run, new Set(needsOf(row))]));
    const isNews = rows.some((row) => {
      const known = before.get(row.run);
      return known ? needsOf(row).some((need) => !known.has(need)) : row.need === "asks";
    });
    if (!isNews || !this.#out.isTTY || now - this.#rungAt < APART_MS) return;
    this.#rungAt = now;
    this.#out.write("\x07");
  }
}

function needsOf(row: RunRow): string[] {
  if (!row.need) return [];
  if (row.status !== "running") return ["stopped"];
  return [...row.pendingInputs.map(({ request }) => request), ...row.stuck];
}
