import { context } from "@opentelemetry/api";
import { suppressTracing } from "@opentelemetry/core";
import { type Answer, type Channel, type Collector, NO_ANSWER } from "./collector.ts";
import { type Deadline, pause } from "./deadline.ts";
import { shownAnswer } from "./shown.ts";

const FIRST_WAIT_MS = 250;
const MAX_BACKOFF_MS = 30_000;
/** Near the deadline, a longer backoff would leave no try. */
const LAST_BACKOFF_MS = 500;
const LAST_TRIES = 10;
const MAX_ASKED_WAIT_MS = 3_600_000;

type Passing = Extract<Answer, { kind: "busy" | "unreached" }>;

export const mayPass = (answer: Answer): answer is Passing => answer.kind === "busy" || answer.kind === "unreached";

export interface Retries {
  deadline: Deadline;
  /** For how long after its first try a request that got this answer may be tried again. */
  limitMs(answer: Passing): number;
  /** `ms` is how long it has been failing. */
  onRetry?(answer: Passing, ms: number): void;
}

/** The one way to a collector, and so the one place where its words are made fit to show. */
export async function openChannel(collector: Collector): Promise<Channel> {
  const { send, close } =
    collector.protocol === "grpc"
      ? (await import("./grpc.ts")).openGrpc(collector)
      : (await import("./http.ts")).openHttp(collector);
  return { send: async (body, signal) => shownAnswer(await send(body, signal), collector), close };
}

/** Resolves to the last answer, which may still pass if the time ran out. */
export async function sendWithRetries(channel: Channel, body: Uint8Array, retries: Retries): Promise<Answer> {
  const { deadline } = retries;
  const began = performance.now();
  let last: Answer = NO_ANSWER;
  for (let backoffMs = FIRST_WAIT_MS; !deadline.over.aborted; backoffMs = Math.min(2 * backoffMs, MAX_BACKOFF_MS)) {
    // A host program that traces its own requests must not trace these.
    const answer = await context.with(suppressTracing(context.active()), () => channel.send(body, deadline.over));
    if (!mayPass(answer)) return answer;
    // A try that the deadline cut short tells less than the one before it.
    if (deadline.over.aborted) break;
    last = answer;
    const now = performance.now();
    const askedMs = Math.min((answer.kind === "busy" && answer.waitMs) || 0, MAX_ASKED_WAIT_MS);
    const ownMs = Math.min(backoffMs, Math.max(LAST_BACKOFF_MS, deadline.leftMs / LAST_TRIES));
    const waitMs = Math.max(askedMs, ownMs * (0.75 + Math.random() / 2));
    if (now + waitMs - began > retries.limitMs(answer)) break;
    retries.onRetry?.(answer, now - began);
    const wasNear = deadline.near.aborted;
    await pause(waitMs, deadline.near);
    // The deadline shortens a backoff, but not a wait that the collector asked for.
    const restMs = now + (wasNear ? waitMs : askedMs) - performance.now();
    if (restMs > deadline.leftMs) break;
    if (restMs > 0) await pause(Math.ceil(restMs), deadline.over);
  }
  return last;
}
