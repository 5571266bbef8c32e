import { expect, test } from "vitest";
import { frames, serve, streaming, turn, user } from "./asking.ts";

const start = {
  type: "message_start",
  message: { usage: { input_tokens: 10, cache_read_input_tokens: 200, output_tokens: 1 } },
};
const block = (index, content_block, ...deltas) =>
  frames(
    { type: "content_block_start", index, content_block },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
  );
const text = block(9, { type: "text", text: "" }, { type: "text_delta", text: "Hello" });
const stop = (stop_reason, usage = {}) =>
  frames({ type: "message_delta", delta: { stop_reason }, usage }, { type: "message_stop" });

test("later counts replace earlier ones, and the input includes the cache", async () => {
  const usage = { input_tokens: 12, cache_read_input_tokens: null, cache_creation_input_tokens: 30, output_tokens: 7 };
  const { ask } = await streaming("anthropic", start, text, stop("end_turn", usage));
  expect((await ask()).tokens).toEqual({ input: 242, cachedInput: 200, cacheWrite: 30, output: 7 });
});

test("a stream that is cut still costs its input", async () => {
  const { ask } = await streaming("anthropic", start, text);
  expect(await ask()).toMatchObject({ failure: { cause: "network" }, tokens: { input: 210 } });
});

test.each([
  ["pause_turn", { reply: { cutOff: true } }],
  ["refusal", { failure: { cause: "refusal" } }],
  ["model_context_window_exceeded", { failure: { cause: "overflow" } }],
  ["schema_enforcement_failed", { failure: { cause: "server" } }],
])("the stop reason %s gives %j", async (finishReason, outcome) => {
  const { ask } = await streaming("anthropic", start, text, stop(finishReason));
  expect(await ask()).toMatchObject({ ...outcome, finishReason });
});

test("hidden and redacted thinking go back as they came", async () => {
  const hidden = block(0, { type: "thinking", thinking: "" }, { type: "signature_delta", signature: "signed" });
  const redacted = { type: "redacted_thinking", data: "sealed" };
  const { ask, requests } = await streaming("anthropic", start, hidden, block(1, redacted), text, stop("end_turn"));
  await ask({ conversation: [user("Go"), turn((await ask()).reply.parts), user("More")] });
  expect(requests[1].body.messages[1].content).toEqual([
    { type: "thinking", thinking: "", signature: "signed" },
    redacted,
    { type: "text", text: "Hello" },
  ]);
});

test("a call that is cut off before its arguments is not taken for one with none", async () => {
  const call = (index) => block(index, { type: "tool_use", id: `id${index}`, name: "ls", input: {} });
  const { ask } = await streaming("anthropic", start, call(0), call(1), stop("max_tokens"));
  expect((await ask()).reply.parts.map(({ fault }) => fault)).toEqual([undefined, expect.stringContaining("cut off")]);
});

test("the output limit fits beside the prompt, and the prompt is marked for the cache", async () => {
  const { ask, requests } = await streaming("anthropic", start, text, stop("end_turn"));
  await ask();
  await ask({ model: { contextWindow: 30_000 }, conversation: [user("word".repeat(15_000))] });
  const cache_control = { type: "ephemeral" };
  expect(requests[0].body).toMatchObject({ max_tokens: 32_000, cache_control, system: [{ cache_control }] });
  expect(requests[1].body.max_tokens).toBeLessThan(15_000);
  expect(requests[1].body.max_tokens).toBeGreaterThan(4000);
});

test.each([
  ["claude-sonnet-5-6", "none", "disabled", undefined],
  ["claude-sonnet-4-6", "minimal", "adaptive", "low"],
  ["claude-haiku-4-5-20251001", undefined, undefined, undefined],
])("%s with effort %s has thinking %s and effort %s", async (id, effort, thinking, sent) => {
  const { ask, requests } = await streaming("anthropic", start, text, stop("end_turn"));
  await ask({ model: { id }, effort });
  expect([requests[0].body.thinking?.type, requests[0].body.output_config?.effort]).toEqual([thinking, sent]);
});

test("a server that finishes and keeps the connection open has answered, and is hung up on", async () => {
  const { ask, requests } = await serve((response) => response.write(frames(start, text, stop("end_turn"))), {
    api: "anthropic",
  });
  expect((await ask()).reply.parts).toEqual([{ type: "text", text: "Hello" }]);
  await requests[0].closed;
});

test("a gateway's words between the events are passed over, but a broken event is not", async () => {
  const kept = await streaming("anthropic", start, "data: keep-alive\n\n", text, stop("end_turn"));
  expect((await kept.ask()).reply.parts).toMatchObject([{ text: "Hello" }]);
  const broken = await streaming(
    "anthropic",
    start,
    'event: content_block_delta\ndata: {"ty\n\n',
    text,
    stop("end_turn"),
  );
  expect((await broken.ask()).failure.message).toContain("could not be read");
});
