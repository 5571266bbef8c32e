import { expect, test } from "vitest";
import { textOf, withoutReasoning } from "../../../protocol/conversation.ts";
import { streaming, turn, user } from "./asking.ts";

const paragraphs = (type, ...texts) => texts.map((text) => ({ type, text }));
const thought = {
  type: "reasoning",
  id: "rs_1",
  summary: paragraphs("summary_text", "One\n\ntwo", "Three"),
  encrypted_content: "whole",
};
const message = (id, text, phase) => ({
  type: "message",
  id,
  role: "assistant",
  status: "completed",
  phase,
  content: [{ type: "output_text", text, annotations: [] }],
});
const call = { type: "function_call", id: "fc_1", call_id: "call_1", name: "ls", arguments: '{"path":"."}' };
const added = (item, output_index = 0) => ({ type: "response.output_item.added", output_index, item });
const done = (item, output_index = 0) => ({ type: "response.output_item.done", output_index, item });
const end = (status, response = {}) => ({ type: `response.${status}`, response: { status, ...response } });
const serving = (...events) => streaming("openai-responses", ...events);

test("every item goes back as it was when done, and without its id once the reasoning is dropped", async () => {
  const output = [
    thought,
    message("msg_1", "Looking.", "commentary"),
    call,
    message("msg_2", "Found.", "final_answer"),
  ];
  const early = added({ ...thought, encrypted_content: "short" });
  const { ask, requests } = await serving(early, ...output.map(done), end("completed", { output }));
  const { reply } = await ask();
  expect(textOf(reply)).toBe("Found.");

  await ask({ conversation: [user("Go"), turn(reply.parts)] });
  expect(requests[1].body.store).toBe(false);
  expect(requests[1].body.input.slice(1)).toEqual([
    ...output,
    { type: "function_call_output", call_id: "call_1", output: "a result" },
  ]);
  await ask({ conversation: [user("Go"), withoutReasoning(turn(reply.parts))] });
  expect(JSON.stringify(requests[2].body.input)).not.toMatch(/rs_1|fc_1|msg_/);
});

test("reasoning that came with nothing to restore it from is not sent back", async () => {
  const { ask, requests } = await serving(
    done({ ...thought, encrypted_content: null }),
    done(call, 1),
    end("completed"),
  );
  await ask({ conversation: [user("Go"), turn((await ask()).reply.parts)] });
  expect(JSON.stringify(requests[1].body.input)).not.toMatch(/rs_1|fc_1/);
});

test.each([
  ["only in the last event", [end("completed", { output: [message("m", "Hi"), call] })]],
  [
    "after one of an unknown kind",
    [
      done(message("m", "Hi"), 1),
      done(call, 2),
      end("completed", { output: [{ type: "new" }, message("m", "Hi"), call] }),
    ],
  ],
  ["all at one index", [done(message("m", "Hi")), done(call), end("completed")]],
  [
    "only as pieces",
    [
      { type: "response.output_text.delta", output_index: 0, delta: "Hi" },
      added({ ...call, arguments: "" }, 1),
      { type: "response.function_call_arguments.delta", output_index: 1, delta: call.arguments },
      end("completed"),
    ],
  ],
])("reads items that come %s", async (_, events) => {
  const { ask } = await serving(...events);
  expect((await ask()).reply.parts).toMatchObject([{ text: "Hi" }, { id: "call_1", name: "ls", args: { path: "." } }]);
});

test.each([
  ["quota", { type: "error", code: "insufficient_quota", message: "No" }],
  ["overflow", end("failed", { error: { code: "context_length_exceeded", message: "No" } })],
  ["server", end("failed")],
  ["refusal", end("incomplete", { incomplete_details: { reason: "content_filter" } })],
  ["refusal", end("completed", { output: [{ type: "message", content: [{ type: "refusal", refusal: "No" }] }] })],
])("%s: %j", async (cause, event) => {
  const { ask } = await serving(event);
  expect((await ask()).failure.cause).toBe(cause);
});

test("a failed response still costs its tokens", async () => {
  const usage = {
    input_tokens: 90,
    input_tokens_details: { cached_tokens: 50, cache_write_tokens: 20 },
    output_tokens: 3,
  };
  const { ask } = await serving(end("failed", { usage }));
  expect((await ask()).tokens).toEqual({ input: 90, cachedInput: 50, cacheWrite: 20, output: 3 });
});
