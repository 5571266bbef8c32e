import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { bootId, identify, isAlive, type KnownProcess } from "../../../system/processes.ts";
import { parseJson } from "../../../system/text/parse-json.ts";

/** A notice that could not be delivered is tried by this many starts. */
const MAX_FAILURES = 3;

const CUT_OFF = "the process that sends notices did not finish. `brood resume --all` sends what is owed.";

/** A pool's log travels, so it names no process. If that one dies, the pool starts the next. */
type Notifier = Partial<KnownProcess> & { boot?: string; inPool?: true };

type Line =
  /** A notice has come up and is owed to some recipients. */
  | { id: string; owedTo: string[] }
  /** Its delivery to one has ended, or has failed and is tried again. */
  | { id: string; to: string; failure?: string; goesOn?: true }
  /** A notifier is to send all that is owed, has taken up the events to a `seq`, or is done. */
  | { notifier: Notifier }
  | { read: number }
  | { done: number | null };

/** How many notifiers have given it up, and why the latest try failed. */
type Debt = { failures: number; why?: string; goesOn?: boolean };

/**
 * Which notices have gone out. It is a file beside the journal, since the last notice comes after the run's last event,
 * when another process may hold the run.
 */
export class NoticeLog {
  readonly #path: string;
  /** By notice, the recipients that have yet to get it. */
  readonly #owed = new Map<string, Map<string, Debt>>();
  /** The latest one, until it is done. */
  #notifier?: Notifier;
  /** The `seq` up to which a notifier has taken up the events, as it last said. */
  read = 0;

  constructor(path: string, content = existsSync(path) ? readFileSync(path, "utf8") : "") {
    this.#path = path;
    for (const text of content.split("\n")) {
      const line = text && parseJson(text);
      if (line && typeof line === "object") this.#take(line as Line);
    }
  }

  /**
   * Who is still to get a notice. `wanted` settles that when it first comes up, so a new recipient gets no old news. What
   * is urgent is tried by every start.
   */
  owedTo(id: string, wanted: string[], { isUrgent = false } = {}): string[] {
    if (!this.#owed.has(id)) this.#append({ id, owedTo: wanted });
    return wanted.filter((name) => {
      const debt = this.#owed.get(id)?.get(name);
      return debt && (isUrgent || debt.failures < MAX_FAILURES);
    });
  }

  retry(id: string, to: string, failure: string): void {
    if (!this.#owed.get(id)?.get(to)?.goesOn) this.#append({ id, to, failure, goesOn: true });
  }

  settle(id: string, to: string, failure?: string): void {
    this.#append({ id, to, failure });
  }

  /** With no `pid`, one was needed and could not be started. */
  noteNotifier(pid?: number): void {
    this.#append({ notifier: pid === undefined ? {} : { pid, ...identify(pid), boot: bootId() } });
  }

  noteNotifierInPool(): void {
    this.#append({ notifier: { inPool: true } });
  }

  noteRead(seq: number): void {
    this.#append({ read: seq });
  }

  /** With no `pid`, none is needed any more. */
  noteDone(pid?: number): void {
    this.#append({ done: pid ?? null });
  }

  isSending(): boolean {
    const { pid, since, boot, inPool } = this.#notifier ?? {};
    if (inPool) return true;
    return pid !== undefined && since !== undefined && boot === bootId() && isAlive({ pid, since });
  }

  /** As by a reboot. What it had not yet read of the journal is not even in this log. */
  isCutOff(): boolean {
    return this.#notifier !== undefined && !this.isSending();
  }

  /** A sentence for each recipient that has missed any. */
  describeUndelivered(): string[] {
    const isSending = this.isSending();
    const missed = [...this.#owed.values()].flatMap((owed) => [...owed].filter(([, { why }]) => why || !isSending));
    const sentences = Array.from(
      Map.groupBy(missed, ([name]) => name),
      ([name, all]) => {
        const why = all.findLast(([, debt]) => debt.why)?.[1].why ?? "has not taken it.";
        const goesOn = isSending && all.some(([, debt]) => debt.goesOn) ? " yet, and Brood keeps trying" : "";
        return `${all.length === 1 ? "A notice was" : `${all.length} notices were`} not delivered${goesOn}: ${name} ${why}`;
      },
    );
    return this.#notifier && !isSending ? [...sentences, `Notices may be owed, since ${CUT_OFF}`] : sentences;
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
    if ("notifier" in line) this.#notifier = line.notifier;
    else if ("read" in line) this.read = line.read;
    else if ("done" in line) {
      if (line.done === null || line.done === this.#notifier?.pid) this.#notifier = undefined;
    } else if ("owedTo" in line) this.#owed.set(line.id, new Map(line.owedTo.map((name) => [name, { failures: 0 }])));
    else if (line.failure === undefined) this.#owed.get(line.id)?.delete(line.to);
    else {
      const { id, to, failure: why, goesOn } = line;
      const debt = this.#owed.get(id)?.get(to);
      if (debt) Object.assign(debt, { why, goesOn, failures: debt.failures + (goesOn ? 0 : 1) });
    }
  }
}
