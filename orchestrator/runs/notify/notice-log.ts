import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { parseJson } from "../../../system/text/parse-json.ts";

/** A notice that could not be delivered is tried by this many starts. */
const MAX_FAILURES = 3;

/** A notice has come up and is owed to some recipients, or its delivery to one has ended. */
type Line = { id: string; owedTo: string[] } | { id: string; to: string; failure?: string };

/**
 * Which notices have gone out. It is a file beside the journal, since the last notice comes after the run's last event,
 * when another process may hold the run.
 */
export class NoticeLog {
  readonly #path: string;
  /** By notice, the recipients that have yet to get it, each with why it failed so far. */
  readonly #owed = new Map<string, Map<string, string[]>>();

  constructor(path: string) {
    this.#path = path;
    for (const text of existsSync(path) ? readFileSync(path, "utf8").split("\n") : []) {
      const line = text && parseJson(text);
      if (line && typeof line === "object" && "id" in line) this.#take(line as Line);
    }
  }

  /** Who is still to get a notice. `wanted` settles that when it first comes up, so a new recipient gets no old news. */
  owedTo(id: string, wanted: string[]): string[] {
    if (!this.#owed.has(id)) this.#append({ id, owedTo: wanted });
    return wanted.filter((name) => (this.#owed.get(id)?.get(name)?.length ?? MAX_FAILURES) < MAX_FAILURES);
  }

  settle(id: string, to: string, failure?: string): void {
    this.#append({ id, to, failure });
  }

  /** A sentence for each recipient that has missed any. */
  describeUndelivered(): string[] {
    const missed = [...this.#owed.values()].flatMap((owed) => [...owed].filter(([, failures]) => failures.length > 0));
    return Array.from(
      Map.groupBy(missed, ([name]) => name),
      ([name, all]) =>
        `${all.length === 1 ? "A notice was" : `${all.length} notices were`} not delivered: ${name} ${all.at(-1)?.[1].at(-1)}`,
    );
  }

  #append(line: Line): void {
    this.#take(line);
    try {
      appendFileSync(this.#path, `\n${JSON.stringify(line)}`); // A line that was cut short must not spoil the next.
    } catch {
      // A full disk is just when a person wants to hear. The worst that follows is a repeat.
    }
  }

  #take(line: Line): void {
    if ("owedTo" in line) this.#owed.set(line.id, new Map(line.owedTo.map((name) => [name, []])));
    else if (line.failure === undefined) this.#owed.get(line.id)?.delete(line.to);
    else this.#owed.get(line.id)?.get(line.to)?.push(line.failure);
  }
}
