import { textOf } from "../../../protocol/conversation.ts";
import type { Event, EventOf } from "../../../protocol/events.ts";
import { changesInPersonsFiles, invert, narrow, type Selected, undoOf } from "../../../state/change-selection.ts";
import { netFiles } from "../../../state/changes.ts";
import { advance, fold } from "../../../state/fold.ts";
import { withoutRewound } from "../../../state/rewind.ts";
import type { RunState } from "../../../state/state.ts";
import { UsageError } from "../../../system/errors.ts";

const LEAD = "1";
const MAX_MESSAGES = 500;
const MAX_BRANCHES = 100;

/** A moment to which a conversation can go back: the one before a person's message, or the end of a branch. */
export interface RewindPoint {
  seq: number;
  /** The message. For an end, the last thing that was said. */
  text: string;
  /** In epoch milliseconds. */
  time: number;
  /** It is on a branch that was left. */
  isLeft: boolean;
  isEnd: boolean;
  /** How many of the person's files the run has changed since. */
  files: number;
}

/** It lies just after the event `to`. */
export type Moment = Omit<RewindPoint, "files"> & { to: number };

/** A run with a lead, as it is and as it has been. */
export class RunHistory {
  readonly #events: Event[];
  readonly #own: Event[];
  readonly #run: RunState;
  /** What was undone from each `seq` on. */
  readonly #undone: { seq: number; undone: RunState["undone"] }[] = [];

  constructor(events: Iterable<Event>) {
    this.#events = [...events];
    this.#own = this.#events.filter((event) => "agent" in event && event.agent === LEAD);
    this.#run = fold(this.#events.slice(0, 1));
    for (const event of this.#events.slice(1)) {
      const { undone } = advance(this.#run, event);
      if (/^changes\.(undone|redone|merged)$/.test(event.type))
        this.#undone.push({ seq: event.seq, undone: structuredClone(undone) });
    }
    const { id, plan } = this.#run;
    if (plan.kind !== "task") throw new UsageError(`Run ${id} is a ${plan.kind}, which has no conversation to rewind.`);
  }

  points(): RewindPoint[] {
    const changes = changesInPersonsFiles(this.#run);
    return this.moments()
      .map(({ to, ...point }) => ({ ...point, files: pathsIn(this.differences(this.#run, to, changes)).length }))
      .filter(({ isEnd, isLeft, files }) => !isEnd || isLeft || files > 0);
  }

  /** Oldest first. The last is the present branch's end, which is of use once its files have been taken back. */
  moments(): Moment[] {
    const present = new Set(withoutRewound(this.#own));
    const messages = this.#own.flatMap((event, index) => {
      if (!isPersons(event)) return [];
      const { seq, time } = event;
      const at = { seq, time: Date.parse(time), to: this.#before(index) };
      return { ...at, text: saidIn(event), isLeft: !present.has(event), isEnd: false };
    });
    const last = this.#events.findLast(({ type }) => type === "run.ended" || type === "agent.rewound");
    const end = last && this.#run.ended && this.#endAt(last.seq);
    const now = end ? [{ ...end.moment, isLeft: false }] : [];
    return [...messages.slice(-MAX_MESSAGES), ...this.#leftEnds(present), ...now].sort((a, b) => a.seq - b.seq);
  }

  stateAt(to: number): RunState {
    return fold(this.#events.filter(({ seq }) => seq <= to));
  }

  /** The changes that the person's files have `now` and lacked after the event `to`, and the other way round. */
  differences(now: RunState, to: number, changes = changesInPersonsFiles(now)) {
    const then = this.#undone.findLast(({ seq }) => seq <= to)?.undone;
    const wasThere = (seq: number, path: string) => seq <= to && !then?.get(seq)?.has(path);
    return {
      extra: narrow(changes, ({ seq }, path) => !undoOf(now, seq, path) && !wasThere(seq, path)),
      missing: narrow(changes, ({ seq }, path) => undoOf(now, seq, path) !== undefined && wasThere(seq, path)),
    };
  }

  /** A message that continued the lead takes with it all that it set off, such as a compaction or a hook's context. */
  #before(index: number): number {
    const earlier = this.#own.findLast(
      (event, at) =>
        at < index && (isPersons(event) || /^(agent\.continued|tool\.ended)$/.test(event.type) || isReply(event)),
    );
    return (earlier?.type === "agent.continued" ? earlier : (this.#own[index] as Event)).seq - 1;
  }

  /** One that the present branch or a later one goes on from is no end. */
  #leftEnds(present: Set<Event>): Moment[] {
    const passed = new Set(present);
    const rewinds = this.#own.filter((event) => event.type === "agent.rewound").slice(-MAX_BRANCHES);
    return rewinds.reverse().flatMap(({ seq, from = seq - 1 }) => {
      const end = this.#endAt(from);
      if (!end || passed.has(end.last)) return [];
      for (const event of end.branch) passed.add(event);
      return { ...end.moment, isLeft: true };
    });
  }

  #endAt(to: number) {
    const branch = withoutRewound(this.#own.filter(({ seq }) => seq <= to));
    const last = branch.findLast((event) => isPersons(event) || isReply(event));
    if (!last) return undefined;
    const text = saidIn(branch.findLast((event) => (isPersons(event) || isReply(event)) && saidIn(event)) ?? last);
    return { branch, last, moment: { seq: to, to, text, time: Date.parse(last.time), isEnd: true } };
  }
}

/** Less those that the changes leave as they were. */
export function pathsIn({ extra, missing }: Record<"extra" | "missing", Selected[]>): string[] {
  const back = extra.toReversed().flatMap(({ transitions }) => invert(transitions));
  return netFiles([...back, ...missing.flatMap(({ transitions }) => transitions)]).map(({ path }) => path);
}

/** What a fork began with has no moments of its own. */
const isPersons = (event: Event) =>
  event.type === "agent.created" ? !event.history : event.type === "message.delivered" && event.from === "person";

const isReply = (event: Event): event is EventOf<"model.ended"> => event.type === "model.ended" && !!event.reply;

function saidIn(event: Event): string {
  if (event.type === "model.ended") return event.reply ? textOf(event.reply) : "";
  return event.type === "agent.created" ? event.task : event.type === "message.delivered" ? event.text : "";
}
