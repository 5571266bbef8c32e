import type { IncomingHttpHeaders } from "node:http";
import { type Cause, Failed, type Failure } from "./failure.ts";

/** No server is waited for longer. A rate limit that asks for more is a quota. */
const LONGEST_WAIT_MS = 10 * 60_000;
/** How much of an error is searched for the phrases below. */
const SEARCHED = 8000;

const anyOf = (...phrases: RegExp[]) => new RegExp(phrases.map(({ source }) => source).join("|"), "i");

const QUOTA = anyOf(
  /insufficient[_ ](quota|balance|credits|funds)/,
  /spend(ing)?[_ ]limit|usage[_ ]limit|billing_(error|hard_limit|not_active)/,
  /credit balance is too low|out of credits/,
  /exceeded your current quota(?!.*retry in \d)/, // Gemini says this of its per-minute limit too, with a delay
);
const RATE_LIMIT = /rate[_ -]?limit|too many requests|throttl|tokens per min|resource[_ ]exhausted/i;
const OVERFLOW = anyOf(
  /(prompt|input|request|conversation|messages?)[_ ](is |was |are )?too[_ ](long|large)/, // Anthropic, Bedrock, Ollama
  /context[_ ]?(length|window|size|limit)[_ ]?(is |was |has been )?(exceed|full|overflow)/, // OpenAI, LiteLLM, MiniMax
  /(exceed|(greater|longer|larger) than).{0,60}context[_ ](length|window|size|limit)/, // llama.cpp, LM Studio, Together
  /max(imum)? (context|prompt|model|input|sequence) length|configured context size/, // OpenRouter, vLLM, xAI, Mistral
  /context (length of only|overflow)/, // LM Studio
  /(input|prompt) (token count|tokens|length).{0,60}exceed|prompt exceeds|range of input length/, // Gemini, Qwen, z.ai
  /reduce the length of the (messages|prompt|input)/, // Groq, Cerebras
  /too many (input |prompt )?tokens|token limit exceeded|exceeded model token limit/, // Cohere, Kimi
  /`inputs`.{0,40}(must be <=|must have less than)/, // Text Generation Inference
);
const REFUSAL = /content[_ ](filter|policy|management policy)|"(invalid_prompt|\w+_policy)"|input was flagged/i;

const UNREACHABLE = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|EPROTO)$|CERT|SSL|UNABLE_TO_VERIFY/;

/** An HTTP error, or without a status, an error inside a stream. `body` is text or parsed JSON, in any shape. */
export function classifyError(body: unknown, status?: number, headers: IncomingHttpHeaders = {}): Failure {
  const text = (typeof body === "string" ? body : (JSON.stringify(body) ?? "")).slice(0, SEARCHED);
  const askedMs = delayAskedFor(headers);
  const retryAfterMs = askedMs && Math.min(askedMs, LONGEST_WAIT_MS);
  let cause = causeOf(text, status);
  if (cause === "rate_limit" && (askedMs ?? 0) > LONGEST_WAIT_MS) cause = "quota";
  const words = wordsOf(typeof body === "string" ? parsed(body) : body) || text || "The server gave no reason.";
  return { cause, message: status ? `${status} ${words}` : words, ...(retryAfterMs !== undefined && { retryAfterMs }) };
}

/** Both SDKs throw an error that they meet inside a stream, with what the server sent as its `error`. */
export function classifyThrown(thrown: unknown): Failure | undefined {
  if (thrown instanceof Failed) return thrown.failure;
  return thrown instanceof Error && "error" in thrown && thrown.error ? classifyError(thrown.error) : undefined;
}

export function classifyTransport({ code = "", message }: NodeJS.ErrnoException, address: string): Failure {
  const reason = message.includes(code) ? message : `${message} (${code})`.trimStart();
  return UNREACHABLE.test(code)
    ? { cause: "network", message: `Cannot connect to ${address}: ${reason}`, unreachable: true }
    : { cause: "network", message: `The connection to ${address} broke: ${reason}` };
}

/** The order matters: a quota comes as a 429, a rate limit speaks of too many tokens, and an overflow can be a 500. */
function causeOf(text: string, status?: number): Cause {
  const code = status ?? Number(/"code":"?(\d{3})\b/.exec(text)?.[1]);
  if (code === 402 || QUOTA.test(text)) return "quota";
  if (code === 429 || RATE_LIMIT.test(text)) return "rate_limit";
  if (code === 413 || OVERFLOW.test(text)) return "overflow";
  if (status && (status >= 500 || status === 408 || status === 409)) return "server";
  if (REFUSAL.test(text)) return "refusal";
  if (!status) return "server";
  // Gemini and xAI answer a wrong key with a 400.
  const wrongKey = /api key not valid|(incorrect|invalid)[_ ]api[_ ]key/i.test(text);
  return status === 401 || status === 403 || status === 407 || wrongKey ? "auth" : "bad_request";
}

function delayAskedFor(headers: IncomingHttpHeaders): number | undefined {
  const after = headers["retry-after"]?.trim() || Number.NaN;
  const delay = [
    Number(headers["retry-after-ms"] || Number.NaN),
    Number(after) * 1000,
    // The server's own clock, since ours may differ from it by more than the delay.
    Date.parse(String(after)) - (Date.parse(headers.date ?? "") || Date.now()),
  ].find(Number.isFinite);
  return delay === undefined ? undefined : Math.max(0, Math.ceil(delay));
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

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
