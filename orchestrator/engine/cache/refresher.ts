import type { ModelGrant, Supervision } from "../../../protocol/supervision.ts";
import { heldBy, type Tokens, type Usage } from "../../../protocol/usage.ts";
import { steadyNow } from "../../../system/clock.ts";
import type { Attempt } from "../attempt/attempt.ts";
import { estimateFor } from "../attempt/estimate.ts";
import { newSpanId } from "../trace-ids.ts";
import { mayRefresh } from "./may-refresh.ts";
import { costOfLoss } from "./worth.ts";

/** In one wait, however little they cost. */
const MAX_REFRESHES = 30;
const MAX_FAILURES = 2;
/** A refresh is sent this long before the cache expires: a share of its life, or more where that is only an instant. */
const marginOf = (ttlMs: number) => Math.max(ttlMs / 10, Math.min(1000, ttlMs / 4));
const MIN_DELAY_MS = 1000;
const MAX_TIMER_MS = 2 ** 31 - 1;

/** The time from one request of an agent to its next. */
interface Wait {
  grant: ModelGrant;
  ttlMs: number;
  /** Of the start of the latest request that used the cache. A reply's own time counts against its life. */
  usedAt: number;
  dueAt: number;
  /** In USD. */
  spent: number;
  refreshes: number;
  failures: number;
}

/** Decides when one attempt's worker sends its latest request again, to keep that in the server's cache. */
export class Refresher {
  readonly #attempt: Attempt;
  #wait?: Wait;
  /** The one that the open refresh belongs to, which may be over by now. */
  #refreshed?: Wait;
  #wake?: () => void;

  constructor(attempt: Attempt) {
    this.#attempt = attempt;
    attempt.signal.addEventListener("abort", () => this.#endWait());
  }

  noteRequest(grant: ModelGrant): void {
    this.#endWait();
    const [ttlMs, usedAt] = [grant.model.cacheTtlMs, steadyNow()];
    if (ttlMs)
      this.#wait = { grant, ttlMs, usedAt, dueAt: dueAfter(usedAt, ttlMs), spent: 0, refreshes: 0, failures: 0 };
  }

  async start({ of, tokens }: Parameters<Supervision["startRefresh"]>[0]): ReturnType<Supervision["startRefresh"]> {
    const wait = this.#wait;
    const estimate = wait?.grant.span === of && this.#estimateIfCheaper(wait, tokens);
    if (!wait || !estimate) return null;
    await new Promise<void>((resolve) => {
      // Never at once: after a slow reply the agent's end, or its next request, may be about to follow.
      const delayMs = Math.max(Math.min(MIN_DELAY_MS, marginOf(wait.ttlMs) / 4), wait.dueAt - steadyNow());
      const timer = setTimeout(resolve, Math.min(MAX_TIMER_MS, delayMs));
      this.#wake = () => resolve(clearTimeout(timer));
    });
    const { grant, ttlMs, usedAt } = wait;
    // After a long reply, or a machine's sleep, it would pay to write the whole prompt.
    const hasExpired = steadyNow() >= usedAt + ttlMs;
    if (wait !== this.#wait || hasExpired || !mayRefresh(this.#attempt, grant, estimate)) return null;

    const { run, agent, span: parentSpan } = this.#attempt;
    const span = newSpanId();
    this.#refreshed = wait;
    run.writer.record({
      type: "model.started",
      agent: agent.id,
      span,
      parentSpan,
      model: grant.model.name,
      purpose: "cache",
      effort: grant.effort,
      cacheTtlMs: ttlMs,
      estimate,
    });
    return { span, timeoutMs: ttlMs };
  }

  end({ span, tokens, cost, failure, responseModel }: Parameters<Supervision["endRefresh"]>[0]): void {
    const { run, agent } = this.#attempt;
    const [start, wait] = [agent.sideRequest, this.#refreshed];
    if (start?.span !== span || !wait) throw new Error(`No refresh ${span} is open`);
    const { model } = start;
    const usage = tokens && { ...tokens, cost: run.settings.models.cost(model, tokens, cost) };
    const estimate = usage || (failure && failure.cause !== "stall") ? undefined : start.estimate;
    run.writer.record({
      type: "model.ended",
      agent: agent.id,
      span,
      model,
      status: failure ? "error" : "ok",
      usage,
      estimate,
      // Without the time that it may name, which would hold up other requests.
      failure: failure && { cause: failure.cause, message: failure.message },
      responseModel,
    });
    wait.refreshes++;
    wait.spent += (usage ?? estimate)?.cost ?? 0;
    if (failure) {
      wait.failures += failure.cause === "rate_limit" ? MAX_FAILURES : 1;
      wait.dueAt += marginOf(wait.ttlMs) / 2;
    } else {
      wait.usedAt = Date.parse(start.time);
      wait.dueAt = dueAfter(wait.usedAt, wait.ttlMs);
      wait.failures = 0;
    }
  }

  /** Nobody knows how long a wait will be. To stop where the refreshes have cost what a loss does at most doubles the least cost. */
  #estimateIfCheaper({ grant: { model }, spent, refreshes, failures }: Wait, tokens: Tokens): Usage | undefined {
    if (refreshes >= MAX_REFRESHES || failures >= MAX_FAILURES) return undefined;
    const { run } = this.#attempt;
    const { input } = tokens;
    // Only Anthropic's API always says how much it has written.
    const held = model.api === "anthropic" ? heldBy(tokens) : input;
    const estimate = estimateFor(run, model.name, { input, cachedInput: held, output: 1 });
    return spent + (estimate.cost ?? 0) < costOfLoss(run, model, input, held) ? estimate : undefined;
  }

  #endWait(): void {
    this.#wake?.();
    this.#wait = this.#wake = undefined;
  }
}

const dueAfter = (usedAt: number, ttlMs: number) => usedAt + ttlMs - marginOf(ttlMs);
