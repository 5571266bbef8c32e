import type { Reply } from "../../protocol/conversation.ts";
import { isWait } from "../../protocol/delegation.ts";
import type { Event, EventOf } from "../../protocol/events.ts";
import type { Cause } from "../../protocol/failure.ts";
import { isAskedCompaction } from "../../state/recoveries.ts";

/** Causes that stop whatever an agent is in, and causes that lie in its latest call. */
const STOPPING: Cause[] = ["crash", "frozen", "timeout", "budget", "signal", "user"];
const IN_CALL: Cause[] = ["loop", "verify", "setup"];

export const wordsOf = (reply?: Pick<Reply, "parts">) =>
  (reply?.parts ?? []).filter((part) => part.type !== "call").filter(({ text }) => /\S/.test(text));

/** Where the steps of one agent's conversation are in the journal. It holds numbers, and none of their text. */
export class StepIndex {
  readonly seqs: number[] = [];
  readonly troubles = new Set<number>();
  /** By step: the event that ended it. */
  readonly ends = new Map<number, number>();
  /** Of the latest event that it was given. */
  seq = 0;
  /** Whether its agent has ever ended in failure. */
  hasFailed = false;
  /** By span, or by a job's id. */
  readonly #open = new Map<string, { seq: number; isWork: boolean }>();
  readonly #rewinds: { seq: number; to: number }[] = [];
  #summarySpan?: string;
  #refreshSpan?: string;
  #lastCall?: number;
  #failedRequest?: { seq: number; cause: Cause };
  #cutShort?: number;

  /** The step that a failure with this cause, recorded now, came from. */
  originOf(cause?: Cause): number | undefined {
    if (!cause) return undefined;
    if (this.#failedRequest?.cause === cause) return this.#failedRequest.seq;
    if (IN_CALL.includes(cause)) return this.#lastCall;
    if (!STOPPING.includes(cause)) return undefined;
    return this.#open.values().find(({ isWork }) => isWork)?.seq ?? this.#cutShort;
  }

  isLeft(step: number): boolean {
    let upTo = Number.POSITIVE_INFINITY;
    for (const { seq, to } of this.#rewinds.toReversed()) {
      if (seq > upTo) continue;
      if (step >= seq) break;
      upTo = to;
    }
    return step > upTo;
  }

  add(event: Event): void {
    this.seq = event.seq;
    switch (event.type) {
      case "model.started":
        if (event.purpose === "reply") this.#begin(event.span, event.seq, true);
        else if (event.purpose === "summary") this.#summarySpan = event.span;
        else if (event.purpose === "cache") this.#refreshSpan = event.span;
        break;
      case "model.ended":
        if (event.span !== this.#refreshSpan) this.#endRequest(event);
        break;
      case "tool.started":
        this.#begin(event.span, event.seq, !isWait(event));
        this.#lastCall = event.seq;
        break;
      case "tool.ended":
        this.#end(event.span, event.seq, event.status);
        break;
      case "job.started":
        this.#begin(event.job, event.seq, false);
        break;
      case "job.ended":
        this.#end(event.job, event.seq, hasJobFailed(event) ? "error" : "ok");
        this.#push(event.seq);
        break;
      case "attempt.started":
        this.#cutShort = undefined;
        break;
      case "attempt.ended":
        if (event.failure) this.#push(event.seq, true);
        break;
      case "recovery":
        this.#push(event.seq, !isAskedCompaction(event));
        break;
      case "agent.ended":
        this.hasFailed ||= event.status === "failed";
        this.#push(event.seq, event.status !== "succeeded");
        break;
      case "run.ended":
        this.#cutShort = this.#failedRequest = undefined;
        this.#push(event.seq, true);
        break;
      case "request.closed":
        this.#push(event.seq, event.timedOutMs !== undefined);
        break;
      case "agent.rewound":
        this.#rewinds.push({ seq: event.seq, to: event.to });
        this.#push(event.seq);
        break;
      case "agent.continued":
        if (event.task !== undefined) this.#push(event.seq);
        break;
      case "agent.created":
      case "agent.compacted":
      case "agent.interrupted":
      case "agent.configured":
      case "message.delivered":
      case "request.opened":
      case "paused":
      case "unpaused":
        this.#push(event.seq);
    }
  }

  #push(seq: number, isTrouble = false): void {
    this.seqs.push(seq);
    if (isTrouble) this.troubles.add(seq);
  }

  #begin(key: string, seq: number, isWork: boolean): void {
    this.#open.set(key, { seq, isWork });
    this.#push(seq);
  }

  #end(key: string, end: number, status: EventOf<"tool.ended">["status"]): void {
    const step = this.#open.get(key);
    if (!step) return;
    this.#open.delete(key);
    this.ends.set(step.seq, end);
    const isCutShort = status === "interrupted" && step.isWork;
    if (isCutShort) this.#cutShort = step.seq;
    if (isCutShort || status === "error") this.troubles.add(step.seq);
  }

  /** A reply that only makes calls is no step: each of them is one. Nor is a summary, which its compaction shows. */
  #endRequest({ span, seq, status, reply, failure }: EventOf<"model.ended">): void {
    const start = this.#open.get(span)?.seq;
    const isShown = status !== "ok" || (span !== this.#summarySpan && wordsOf(reply).length > 0);
    if (status === "ok") this.#cutShort = undefined;
    this.#failedRequest = failure && { seq: start ?? seq, cause: failure.cause };
    if (start === undefined) {
      if (isShown) this.#push(seq, status !== "ok");
    } else if (isShown) {
      this.#end(span, seq, status);
    } else {
      this.#open.delete(span);
      this.seqs.splice(this.seqs.lastIndexOf(start), 1);
    }
  }
}

export const hasJobFailed = ({ status, exitStatus }: Pick<EventOf<"job.ended">, "status" | "exitStatus">) =>
  status === "lost" || (status === "exited" && exitStatus !== 0);
