import { expect, test } from "vitest";
import { classifyError, classifyTransport } from "../../protocol/classify.ts";

const error = (message, fields = {}) => JSON.stringify({ error: { message, ...fields } });

test.each([
  "prompt is too long: 204511 tokens > 200000 maximum",
  "input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000",
  "Your input exceeds the context window of this model.",
  "This endpoint's maximum context length is 8192 tokens. However, you requested about 9000 tokens",
  "The decoder prompt (length 9000) is longer than the maximum model length of 8192.",
  "The input token count (1100000) exceeds the maximum number of tokens allowed (1048576).",
  "This model's maximum prompt length is 131072 but the request contains 140000 tokens.",
  "Please reduce the length of the messages or completion.",
  "Prompt contains 40000 tokens, too large for model with 32768 maximum context length",
  "the request exceeds the available context size, try increasing it",
  "The number of tokens to keep from the initial prompt is greater than the context length",
  "Trying to keep the first 9000 tokens when context the overflows. However, the model is loaded with context length of only 4096 tokens",
  "the input length exceeds the context length",
  "Input is too long for requested model.",
  "prompt token count of 140000 exceeds the limit of 128000",
  "Range of input length should be [1, 30720]",
  "invalid params, context window exceeds limit",
  "Your request exceeded model token limit: 262144",
  "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096",
])("is an overflow, with any status or none: %s", (message) => {
  for (const status of [400, 422, 500, undefined]) expect(classifyError(error(message), status).cause).toBe("overflow");
});

test.each([
  ["overflow", 413, "<html>Entity too big</html>"],
  ["overflow", 400, error("No.", { code: "context_length_exceeded" })],
  ["quota", 429, error("No.", { type: "insufficient_quota" })],
  ["quota", 429, error("No.", { type: "rate_limit_error", details: { error_code: "enforced_spend_limit_reached" } })],
  ["quota", 400, error("Your credit balance is too low to access the API.")],
  ["quota", 402, ""],
  ["rate_limit", 429, error("You exceeded your current quota.\nPlease retry in 21.5s.")],
  ["rate_limit", 429, error("Too many tokens, please wait. Upgrade at /settings/billing")],
  ["overflow", 413, error("Request too large on tokens per minute (TPM)", { code: "rate_limit_exceeded" })],
  ["rate_limit", undefined, error("Upstream says no", { code: 429 })],
  ["auth", 401, ""],
  ["auth", 403, ""],
  ["auth", 400, error("API key not valid. Please pass a valid API key.")],
  ["refusal", 400, error("Filtered.", { code: "content_filter" })],
  ["refusal", 403, error("Stopped.", { code: "misalignment_policy_violation" })],
  ["refusal", undefined, error("Stopped.", { code: "misalignment_policy_violation" })],
  ["auth", 400, error("No.", { error_code: "organization_on_hold" })],
  ["auth", undefined, error("No.", { type: "authentication_error" })],
  ["bad_request", undefined, error("No.", { code: "image_too_large" })],
  ["bad_request", undefined, error("No.", { type: "invalid_request_error" })],
  ["server", 498, error("capacity_exceeded")],
  ["server", 529, error("Overloaded")],
  ["server", 408, ""],
  ["server", 500, error("context deadline exceeded")],
  ["server", undefined, error("Something broke")],
  ["bad_request", 400, error("max_tokens is too large: 32000. This model supports at most 4096 completion tokens")],
  ["bad_request", 404, error("No such model")],
])("%s: %s %s", (cause, status, body) => {
  expect(classifyError(body, status).cause).toBe(cause);
});

test.each([
  [{ "retry-after": "1.5" }, 1500],
  [{ "retry-after": "0" }, 0],
  [{ "retry-after": "9", "retry-after-ms": "250" }, 250],
  [{ "retry-after": "Sun, 01 Mar 2020 10:00:30 GMT", date: "Sun, 01 Mar 2020 10:00:00 GMT" }, 30_000],
  [{ "retry-after": "Sun, 01 Mar 2020 10:00:30 GMT" }, 0],
  [{ "retry-after": "soon" }, undefined],
  [{}, undefined],
])("the delay of %j is %s", (headers, delay) => {
  expect(classifyError("", 429, headers).retryAfterMs).toBe(delay);
});

// biome-ignore format: a table
test.each([
  [500, "Context size has been exceeded.", { cause: "server", detail: "shared_cache" }],
  [400, "request (11009 tokens) exceeds the available context size (8192 tokens), try increasing it", { cause: "overflow", limit: 8192 }],
  [400, "prompt is too long: 204511 tokens > 200000 maximum", { cause: "overflow", limit: 200_000 }],
  [429, "Request too large for m on tokens per min (TPM): Limit 30000, Requested 31200.", { cause: "overflow", detail: "allowance", limit: 30_000 }],
  [429, "Rate limit reached on tokens per min (TPM): Limit 30000, Used 29000, Requested 4000. Please try again in 6s.", { cause: "rate_limit", retryAfterMs: 6000 }],
  [429, "Usage limit reached, retry in 2s", { cause: "rate_limit", retryAfterMs: 2000 }],
  [500, "Failed to parse input at pos 12: <tool_call>", { cause: "malformed" }],
  [400, "tool_use_failed: grep 'rate limit: insufficient funds'", { cause: "malformed" }],
  [400, "Please pass a valid API key", { cause: "auth" }],
  [400, "Your organization must be verified to generate reasoning summaries.", { detail: "reasoning_summary" }],
  [400, "The input token count (1100000) exceeds the maximum number of tokens allowed (1048576).", { limit: 1_048_576 }],
  [402, "in_flight_budget_exhausted", { cause: "rate_limit" }],
  [500, "model requires more system memory (9 GiB) than is available (4 GiB)", { cause: "overflow", detail: "memory" }],
  [500, "image input is not supported - hint: you may need to provide the mmproj", { cause: "bad_request", detail: "images" }],
  [404, "No endpoints found that support image input", { cause: "bad_request", detail: "images" }],
  [400, "Could not process image", { cause: "bad_request", detail: undefined }],
  [500, "error parsing tool call: raw='{', err=unexpected end of JSON input", { cause: "malformed" }],
  [400, "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens", { detail: "output_limit", limit: 8192 }],
  [400, '"tiny" does not support thinking', { detail: "effort", efforts: [] }],
  [400, "Unsupported parameter: 'reasoning.effort' is not supported with this model.", { detail: "effort", efforts: [] }],
  [400, `invalid reasoning value: 'xhigh' (must be "high", "low", or "none")`, { detail: "effort", efforts: ["none", "low", "high"] }],
  [400, "Unsupported value: 'none' is not supported with the 'x' model. Supported values are: 'low' and 'high'.", { detail: "effort", efforts: ["low", "high"] }],
  [400, "messages.1.content.0: Invalid `signature` in `thinking` block.", { cause: "bad_request", detail: undefined }],
])("%i %s is %j", (status, message, failure) => {
  expect(classifyError(error(message), status)).toMatchObject(failure);
});

test.each([
  ["Please retry in 21.5s.", 21_500],
  ["Please try again in 1m30.5s. Need more tokens?", 90_500],
  ["Please try again in 250ms.", 250],
  ["Please retry after 20 seconds.", 20_000],
  ["Try again in 2 minutes and 5 seconds", 125_000],
  ['[{"error":{"details":[{"retryDelay": "17s"}]}}]', 17_000],
  ['{"error":{"resets_in_seconds":40}}', 40_000],
  ["Try again in 3 different ways, or later.", undefined],
])("the delay in %s is %s", (text, delay) => {
  expect(classifyError(text, 429).retryAfterMs).toBe(delay);
});

test("a limit that resets in hours says when, after however many words", () => {
  const { cause, message, resetsAt } = classifyError(`${"No. ".repeat(400)} Try again in 2h30m.`, 429);
  expect([cause, Math.round((Date.parse(resetsAt) - Date.now()) / 60_000)]).toEqual(["quota", 150]);
  expect(message.slice(0, 600)).toContain(
    `resets at ${resetsAt.slice(11, 16)} UTC on ${resetsAt.slice(0, 10)}, in 2h 30m.`,
  );
});

test("x-should-retry overrules the status", () => {
  expect(classifyError("", 400, { "x-should-retry": "true" }).cause).toBe("server");
  expect(classifyError("", 500, { "x-should-retry": "false" })).toMatchObject({ cause: "server", detail: "final" });
});

test("no server is waited for longer than ten minutes", () => {
  expect(classifyError("", 503, { "retry-after": "86400" })).toMatchObject({ cause: "server", retryAfterMs: 600_000 });
});

test("a rate limit of more than ten minutes is a quota", () => {
  expect(classifyError("", 429, { "retry-after": "600" }).cause).toBe("rate_limit");
  expect(classifyError("", 429, { "retry-after": "601" }).cause).toBe("quota");
});

test.each([
  ['{"error":"No luck"}', "400 No luck"],
  ['{"detail":"No luck"}', "400 No luck"],
  ['[{"error":{"message":"No luck"}}]', "400 No luck"],
  [error("Provider error", { metadata: { raw: "No luck" } }), "400 Provider error: No luck"],
  ["No luck", "400 No luck"],
  ["", "400 The server gave no reason."],
])("finds the words in %s", (body, message) => {
  expect(classifyError(body, 400).message).toBe(message);
});

test.each([
  ["ENOTFOUND", true],
  ["EAI_AGAIN", true],
  ["ECONNRESET", undefined],
])("%s is unreachable: %s", (code, unreachable) => {
  const message = expect.stringMatching(new RegExp(`https://models.test.*${code}`));
  expect(classifyTransport({ code, message: "" }, "https://models.test")).toEqual({
    cause: "network",
    message,
    unreachable,
  });
});
