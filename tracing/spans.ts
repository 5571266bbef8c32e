import type { Attributes, Link, SpanContext } from "@opentelemetry/api";
import type { Event, EventOf } from "../protocol/events.ts";
import type { Failure } from "../protocol/failure.ts";
import { spanIn, traceOf } from "../protocol/telemetry/context.ts";
import { addUsage, NO_USAGE, type Usage } from "../protocol/usage.ts";
import { isSlice, withDealt } from "../state/batch.ts";
import { countedUsage } from "../state/counted-usage.ts";
import {
  atEnd,
  atStart,
  errorOf,
  ofRecovery,
  ofSteering,
  ofTotal,
  originOf,
  type RunLabels,
  type SpanEnd,
  type SpanStart,
} from "./attributes.ts";
import { CapturedContent } from "./content.ts";
import { BROOD, ERROR_TYPE } from "./names.ts";

/** A span as plain data. Times are ISO 8601. */
export interface SpanData {
  trace: Omit<SpanContext, "spanId">;
  spanId: string;
  /** Absent for a run's own span, whose parent is `outer`. */
  parentSpanId?: string;
  outer?: SpanContext;
  links?: Link[];
  name: string;
  isClient?: boolean;
  start: string;
  end: string;
  attributes: Attributes;
  events: { name: string; time: string; attributes: Attributes }[];
  /** The description of its error status. */
  error?: string;
  /** Another journal's holder sends it: a slice sends its agents' spans, and their batch the one above them. */
  isAnothers?: boolean;
}

interface Agent {
  name: string;
  label?: string;
  parentToolCallId: string | null;
  attempt?: SpanData;
  /** Why it is ending as failed. The end of its attempt names only a fault of the worker. */
  failure?: Failure;
}

/** Pairs each `.started` with its `.ended`. It holds only the open spans, and a name for each agent. */
export class SpanPairs {
  trace: SpanData["trace"] = { traceId: "", traceFlags: 0 };
  /** The span that the run was started in. */
  outer?: SpanContext;
  #time = "";
  #labels: RunLabels = {};
  #root?: SpanData;
  /** Of the open spans of the run and its agents. */
  readonly #totals = new Map<SpanData, Usage>();
  readonly #open = new Map<string, SpanData>();
  readonly #agents = new Map<string, Agent>();
  /** By agent: what happened while it had no attempt. It goes to its next one, or else to the run's span. */
  readonly #waiting = new Map<string, SpanData["events"]>();
  readonly #content?: CapturedContent;

  constructor(withContent: boolean) {
    if (withContent) this.#content = new CapturedContent();
  }

  /** Takes a journal's events in order, from the first. Returns the span that this one ends. */
  take(event: Event): SpanData | undefined {
    this.#time = event.time;
    this.#content?.note(event);
    switch (event.type) {
      case "agent.created":
        this.#agents.set(event.agent, {
          name: event.name,
          label: event.label,
          parentToolCallId: event.parentToolCallId,
        });
        return;
      case "agent.continued": {
        const agent = this.#agents.get(event.agent);
        if (agent) [agent.parentToolCallId, agent.failure] = [event.parentToolCallId, undefined];
        return;
      }
      case "agent.ending": {
        const { status, cause, message = "" } = event;
        const agent = this.#agents.get(event.agent);
        if (agent && status === "failed" && cause) agent.failure ??= { cause, message };
        return;
      }
      case "tasks.dealt":
        this.#labels.plan &&= withDealt(this.#labels.plan, event);
        return;
      case "recovery":
        this.#recover(event);
        return;
      case "agent.interrupted":
      case "agent.configured":
      case "paused":
      case "unpaused":
        this.#mark(event.agent, { ...ofSteering(event), time: event.time });
        return;
      case "run.started":
      case "attempt.started":
      case "model.started":
      case "tool.started":
        this.#start(event);
        return;
      case "attempt.ended":
        return this.#end({ ...event, failure: event.failure ?? this.#agents.get(event.agent)?.failure });
      case "model.ended":
        this.#count(event);
        return this.#end(event);
      case "run.ended":
      case "tool.ended":
        return this.#end(event);
    }
  }

  /** Ends what a dead supervisor left open, at the last moment that it was known to live. */
  *interruptAll(): Iterable<SpanData> {
    for (const span of [...this.#open.values()].reverse()) {
      span.attributes[ERROR_TYPE] = span.error = "interrupted";
      yield this.#close(span);
    }
  }

  #start(event: SpanStart): void {
    const agent = event.type === "run.started" ? undefined : this.#agents.get(event.agent);
    if (event.type === "run.started") {
      [this.trace, this.outer] = [traceOf(event), spanIn(event.outer)];
      this.#labels = { name: event.flags.name, plan: event.plan ?? this.#labels.plan };
    }
    const span: SpanData = {
      ...atStart(event, this.#labels, agent),
      trace: this.trace,
      spanId: event.span,
      parentSpanId: event.type === "run.started" ? undefined : event.parentSpan,
      start: event.time,
      end: event.time,
      events: [],
    };
    Object.assign(span.attributes, this.#content?.atStart(event));
    this.#open.set(event.span, span);
    if (event.type === "run.started") {
      const { links, attributes } = originOf(event, this.#root && { ...this.#root.trace, spanId: this.#root.spanId });
      [span.outer, span.links, span.attributes] = [this.outer, links, { ...span.attributes, ...attributes }];
      this.#root = span;
    }
    if (event.type === "attempt.started" && agent) {
      agent.attempt = span;
      span.events = this.#waiting.get(event.agent) ?? [];
      this.#waiting.delete(event.agent);
    }
  }

  #count(event: EventOf<"model.ended">): void {
    const usage = countedUsage(event);
    for (const span of [this.#root, this.#agents.get(event.agent)?.attempt])
      if (span && usage) this.#totals.set(span, addUsage(this.#totals.get(span) ?? NO_USAGE, usage));
  }

  #end(event: SpanEnd): SpanData | undefined {
    const span = this.#open.get(event.span);
    if (!span) return undefined;
    Object.assign(span.attributes, atEnd(event), this.#content?.atEnd(event));
    const { plan } = this.#labels;
    if (event.type === "run.ended" ? plan && isSlice(plan) : event.slice !== undefined) span.isAnothers = true;
    const error = errorOf(event);
    span.error = error && (this.#content?.explain(error, event) ?? error);
    return this.#close(span);
  }

  #close(span: SpanData): SpanData {
    this.#open.delete(span.spanId);
    span.end = this.#time;
    const total = this.#totals.get(span);
    if (total) Object.assign(span.attributes, ofTotal(total));
    this.#totals.delete(span);
    const agent = this.#agents.get(String(span.attributes[BROOD.agentId]));
    if (agent?.attempt === span) agent.attempt = undefined;
    if (!span.parentSpanId) {
      span.events = [...this.#waiting.values()].flat();
      this.#waiting.clear();
    }
    return span;
  }

  #recover(event: EventOf<"recovery">): void {
    const { name, attributes } = ofRecovery(event);
    const recovery = { name, time: event.time, attributes: { ...attributes, ...this.#content?.ofRecovery(event) } };
    this.#mark(event.agent, recovery);
  }

  /** With no agent, it is for the run's span. */
  #mark(agent = "", mark: SpanData["events"][number]): void {
    const attempt = this.#agents.get(agent)?.attempt;
    if (attempt) attempt.events.push(mark);
    else this.#waiting.set(agent, [...(this.#waiting.get(agent) ?? []), mark]);
  }
}
