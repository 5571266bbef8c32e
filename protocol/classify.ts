import type { IncomingHttpHeaders } from "node:http";
import { ProxyRefusal } from "../system/proxy.ts";
import { clipLine } from "../system/text/clip.ts";
import { parseJson } from "../system/text/parse-json.ts";
import { CAUSES } from "./causes.ts";
import type { Failure } from "./failure.ts";
import { delayAskedFor } from "./retry-delay.ts";

/** No server is waited for longer. A rate limit that asks for more is a quota. */
const MAX_WAIT_MS = 10 * 60_000;
/** A delay past this is a mistake, and no date to pass on. */
const MAX_RESET_MS = 366 * 86_400_000;
/** How much of an error is searched for known phrases. */
const SEARCHED = 8000;

const UNREACHABLE = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|EPROTO)$|CERT|SSL|UNABLE_TO_VERIFY/;

/** An HTTP error, or without a status, an error inside a stream. `body` is text or parsed JSON, in any shape. */
export function classifyError(body: unknown, status?: number, headers: IncomingHttpHeaders = {}): Failure {
  const text = (typeof body === "string" ? body : (JSON.stringify(body) ?? "")).slice(0, SEARCHED);
  const delayMs = delayAskedFor(text, headers);
  const code = status ?? Number(/"code": ?"?(\d{3})\b/.exec(text)?.[1]);
  const row = CAUSES.find(({ when }) => when({ text, status, code, delayMs }));
  const words =
    wordsOf(typeof body === "string" ? (parseJson(body) ?? body) : body) || text || "The server gave no reason.";
  const message = status ? `${status} ${words}` : words;
  const failure: Failure = { cause: row?.cause ?? "bad_request", detail: row?.detail, message, ...row?.read?.(text) };
  // Anthropic's and OpenAI's SDKs let this header overrule the status.
  const shouldRetry = headers["x-should-retry"];
  if (shouldRetry === "true" && !row) failure.cause = "server";
  if (shouldRetry === "false" && failure.cause === "server") failure.detail = "final";
  if (delayMs === undefined) return failure;
  if (delayMs <= MAX_WAIT_MS || (failure.cause !== "rate_limit" && failure.cause !== "quota"))
    return { ...failure, retryAfterMs: Math.min(delayMs, MAX_WAIT_MS) };
  return delayMs > MAX_RESET_MS ? { cause: "quota", message } : spentUntil(message, delayMs);
}

/** The server's words are cut, so that no later limit on a message's length takes the time off its end. */
function spentUntil(words: string, delayMs: number): Failure {
  const resetsAt = new Date(Date.now() + delayMs).toISOString();
  const minutes = Math.round(delayMs / 60_000);
  const wait = minutes < 60 ? `${minutes}m` : `${Math.floor(minutes / 60)}h${minutes % 60 ? ` ${minutes % 60}m` : ""}`;
  const when = `at ${resetsAt.slice(11, 16)} UTC on ${resetsAt.slice(0, 10)}, in ${wait}`;
  return { cause: "quota", resetsAt, message: `${clipLine(words, 400).replace(/\.$/, "")}. The limit resets ${when}.` };
}

export function classifyTransport(error: NodeJS.ErrnoException, address: string): Failure {
  const { code = "", message } = error;
  // A proxy's 5xx says that it could not get through just now. Anything else is its decision.
  if (error instanceof ProxyRefusal)
    return { cause: "network", message, unreachable: true, detail: error.status < 500 ? "final" : undefined };
  const reason = message.includes(code) ? message : `${message} (${code})`.trimStart();
  return UNREACHABLE.test(code)
    ? { cause: "network", message: `Cannot connect to ${address}: ${reason}`, unreachable: true }
    : { cause: "network", message: `The connection to ${address} broke: ${reason}` };
}

/** The sentence inside an error, however it is wrapped. OpenRouter keeps the upstream server's in `metadata.raw`. */
function wordsOf(error: unknown, depth = 0): string {
  if (typeof error === "string") return error;
  if (typeof error !== "object" || error === null || depth > 4) return "";
  const { error: inner, message, detail, 0: first, metadata } = error as Record<string, unknown>;
  const words = [message, inner, detail, first].map((each) => wordsOf(each, depth + 1)).find(Boolean) ?? "";
  const upstream = (metadata as { raw?: unknown } | undefined)?.raw;
  return typeof upstream === "string" ? `${words}: ${upstream}` : words;
}
