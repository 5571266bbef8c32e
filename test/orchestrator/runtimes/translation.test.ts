import { RequestError } from "@agentclientprotocol/sdk/unstable";
import { expect, test } from "vitest";
import { failureOf } from "../../../orchestrator/engine/runtimes/acp/failure.ts";
import { KnownCalls } from "../../../orchestrator/engine/runtimes/acp/known-calls.ts";
import { memoryOf } from "../../../orchestrator/engine/runtimes/acp/memory.ts";
import { tokensOf } from "../../../orchestrator/engine/runtimes/acp/spending.ts";
import { Words } from "../../../orchestrator/engine/runtimes/acp/words.ts";
import { openingOf } from "../../../orchestrator/engine/runtimes/external/prompts.ts";
import { outcomeOf, spendingOf } from "../../../orchestrator/engine/runtimes/pi/records.ts";
import { textOf } from "../../../protocol/conversation.ts";

test.for([
  ["both inside", 1000, 60, 1060, false],
  ["the cache apart", 600, 60, 1060, false],
  ["the thoughts apart", 1000, 35, 1060, false],
  ["both apart", 600, 35, 1060, false],
  ["the thoughts in no sum", 1000, 35, 1035, true],
])("an ACP agent's tokens come to the same with %s", ([, inputTokens, outputTokens, totalTokens, isApart]) => {
  const usage = { inputTokens, outputTokens, totalTokens, cachedReadTokens: 400, thoughtTokens: 25 };
  expect(tokensOf(usage, isApart)).toEqual({ input: 1000, cachedInput: 400, cacheWrite: 0, output: 60 });
});

test.for([
  [-32000, "The token has run out", "auth"],
  [401, "No", "auth"],
  [429, "Later", "rate_limit"],
  [-32602, "Invalid params", "bad_request"],
  [-32602, "The prompt is too long", "overflow"],
  [-32603, "Internal error", "server"],
])("ACP's error %i, %s, has the cause %s", ([code, message, cause]) => {
  expect(failureOf(new RequestError(code, message)).cause).toBe(cause);
});

const diff = (newText) => ({ content: [{ type: "diff", path: "/a", newText }] });
const stamps = (n) => ({
  id: `c${n}`,
  turn_id: `t${n}`,
  at: Date.now() + n,
  on: new Date(Date.now() + n).toISOString(),
});

test.for([
  ["ids and times", true, (n) => ({ rawInput: stamps(n), rawOutput: { ...stamps(n), duration: { nanos: n } } })],
  ["the id of what they work on", false, (n) => ({ rawInput: { issue_id: n } })],
  ["a request that the model names", false, (n) => ({ rawInput: { arguments: { request_id: n, call_id: n } } })],
  ["the head of their output", true, (n) => ({ rawOutput: `Chunk ID: a${n}\nWall time: 0.${n} seconds\nno rule` })],
  ["a time long ago", false, (n) => ({ rawInput: { start_time: `2020-01-0${n}T00:00:00Z` } })],
  ["their output", false, (n) => ({ rawOutput: { stdout: `${n} left` } })],
  ["what they print", false, (n) => ({ _meta: { terminal_output_delta: { data: `${n} left` } } })],
  ["their diff", false, (n) => diff(`Draft ${n}`)],
])("two ACP calls that differ in %s are the same: %s", ([, isSame, fields]) => {
  const [first, second] = [1, 2].map((n) => {
    const calls = new KnownCalls();
    return calls.end(
      calls.update({ toolCallId: `c${n}`, title: "Run", status: "completed", ...fields(n) }, Date.now()),
    );
  });
  expect(first === second).toBe(isSame);
});

test("a message that starts over replaces itself, and content that is no text is named", () => {
  const words = new Words("text");
  words.add({ content: { type: "resource", resource: { uri: "file:///a", text: "Its text" } }, messageId: "1" });
  words.add({ content: { type: "text", text: "Half a" }, messageId: "2" });
  words.add({ content: { type: "text", text: "A chart: " }, _meta: { reset: true } });
  words.add({ content: { type: "image", mimeType: "image/png", data: "" } });
  expect(words.text.trim()).toBe("file:///a:\nIts text\n\nA chart: [image/png, not kept]");
});

test.for([
  ["a", "One, two"],
  ["b", "two"],
  [undefined, "two"],
])("after a call, the message %s is the answer %s", ([messageId, answer]) => {
  const words = new Words("text");
  words.add({ content: { type: "text", text: "One, " }, messageId: "a" });
  words.take();
  words.add({ content: { type: "text", text: "two" }, messageId });
  expect([words.text, words.whole]).toEqual(["two", answer]);
});

test("after a refusal a session is told again what followed its last answer", () => {
  const answer = { parts: [{ type: "text", text: "One" }] };
  const call = { parts: [{ type: "call", id: "c", name: "make", args: {} }] };
  const events = [
    { reply: answer },
    { reply: call },
    { failure: { cause: "refusal" } },
    { failure: { cause: "auth" } },
  ];
  const memory = memoryOf([{ type: "agent.session" }, ...events.map((each) => ({ type: "model.ended", ...each }))]);
  const conversation = [
    { role: "user", from: "task", text: "Begin" },
    { role: "assistant", ...answer, results: {} },
    { role: "user", from: "person", text: "More" },
    { role: "assistant", ...call, results: {} },
  ];
  expect(openingOf(conversation, memory)[0]).toMatch(/<conversation>\n\[user\]\nMore.*make/s);
});

const fromPi = (fields) => outcomeOf({ provider: "p", model: "m", stopReason: "stop", content: [], ...fields }, "p/m");

test.for([
  ["refusal", "error", "refusal"],
  ["incomplete.content_filter", "error", "refusal"],
  ["PROHIBITED_CONTENT", "error", "refusal"],
  ["stop.SAFETY", "stop", "refusal"],
  ["MALFORMED_FUNCTION_CALL", "error", "malformed"],
  ["end_turn", "stop", "empty"],
])("a reply through Pi that ends with %s has the right cause", ([rawStopReason, stopReason, cause]) => {
  expect(fromPi({ rawStopReason, stopReason }).failure.cause).toBe(cause);
});

test("through Pi, commentary is no part of an answer, and a paused turn is not the whole of one", () => {
  const block = (text, phase) => ({ type: "text", text, textSignature: JSON.stringify({ v: 1, id: text, phase }) });
  const content = [block("Let me see.", "commentary"), block("Four", "final_answer")];
  const { reply } = fromPi({ content, rawStopReason: "pause_turn" });
  expect([textOf(reply), reply.cutOff]).toEqual(["Four", true]);
});

test("a cost that Pi gives with no tokens is counted", () => {
  expect(spendingOf({ cost: { total: 0.04 } })).toMatchObject({ tokens: { input: 0, output: 0 }, cost: 0.04 });
});
