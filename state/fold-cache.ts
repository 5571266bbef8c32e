import type { Event, EventOf } from "../protocol/events.ts";
import { addUsage, heldBy, MIN_CACHED_TOKENS, NO_USAGE } from "../protocol/usage.ts";
import type { BreakCause, CacheRecord } from "./cache.ts";
import type { CachedPrompt, MutableAgentState, MutableRunState } from "./state.ts";

/** The shortest time for which the hosted servers keep a prompt. */
const USUAL_TTL_MS = 5 * 60_000;

/** It comes before the rest of the fold, which forgets a request's start at its end. */
export function applyToCache(run: MutableRunState, agent: MutableAgentState, event: Event): void {
  if (event.type === "model.ended") noteRequest(run, agent, event);
  else if (!agent.cached) return;
  else if (event.type === "agent.compacted") agent.cached.rewrittenBy = "compaction";
  else if (event.type === "agent.rewound") agent.cached.rewrittenBy = "rewind";
  else if (event.type === "agent.continued" && event.task !== undefined) agent.cached = undefined;
}

function noteRequest(run: MutableRunState, agent: MutableAgentState, end: EventOf<"model.ended">): void {
  const start = end.span === agent.sideRequest?.span ? agent.sideRequest : agent.modelRequest;
  if (start?.purpose === "cache") for (const record of [run, agent]) countRefresh(record, end);
  const { usage, reply } = end;
  // Another runtime may count several requests as one, and does not say when it changes a prompt.
  if (!start || !usage?.input || start.purpose === "summary" || agent.attempt?.runtime) return;
  const [before, usedAt] = [agent.cached, Date.parse(start.time)];
  if (before && usedAt < before.usedAt) return; // A refresh that the next request has overtaken.
  const { model, effort } = start;
  const now = { tokens: heldBy(usage), usedAt, model, effort, binding: reply?.binding ?? before?.binding };
  agent.cached = now.tokens > 0 ? now : undefined;
  const lost = Math.min(before?.tokens ?? 0, usage.input) - usage.cachedInput;
  if (!before || lost < MIN_CACHED_TOKENS) return;
  const cause =
    changeBetween(before, now) ?? (reply?.withoutExtras ? "extras" : causeOfWait(usedAt - before.usedAt, start));
  for (const record of [run, agent]) countBreak(record, cause, lost, agent.id);
}

/** In the order of a prompt, since a change loses all that follows it. */
function changeBetween(before: CachedPrompt, now: CachedPrompt): BreakCause | undefined {
  if (before.model !== now.model) return "model";
  if (before.binding && before.binding !== now.binding) return "prompt";
  return before.effort === now.effort ? before.rewrittenBy : "effort";
}

function causeOfWait(waitedMs: number, { cacheTtlMs }: EventOf<"model.started">): BreakCause {
  if (waitedMs <= (cacheTtlMs ?? USUAL_TTL_MS)) return "unknown";
  return cacheTtlMs ? "expired" : "idle";
}

function countRefresh(record: CacheRecord, { status, usage: more }: EventOf<"model.ended">): void {
  const { count = 0, failed = 0, usage = NO_USAGE } = record.refreshes ?? {};
  record.refreshes = {
    count: count + 1,
    failed: failed + Number(status === "error"),
    usage: more ? addUsage(usage, more) : usage,
  };
}

function countBreak(record: CacheRecord, cause: BreakCause, lost: number, agent: string): void {
  const all = record.cacheBreaks ?? [];
  const { count = 0, tokens = 0 } = all.find((each) => each.cause === cause) ?? {};
  const others = all.filter((each) => each.cause !== cause);
  record.cacheBreaks = [...others, { cause, count: count + 1, tokens: tokens + lost, agent }];
}
