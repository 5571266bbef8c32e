import * as fc from "fast-check";
import { expect, test } from "vitest";
import { textOf } from "../../../protocol/conversation.ts";
import { chunk, DONE, frames, HELLO, serve, streaming, toolCall, turn, user } from "./asking.ts";

const serving = (...events) => streaming("openai-chat", ...events);
const piece = (index, id, name, json) => chunk({ tool_calls: [{ index, id, function: { name, arguments: json } }] });
const _ = undefined;
const [A, B] = ['{"path":"a"}', '{"path":"b"}'];

test.each([
  [
    "interleaved",
    [piece(0, "1", "ls", ""), piece(1, "2", "ls", '{"path":'), piece(0, _, _, A), piece(1, _, _, '"b"}')],
  ],
  ["with no index", [piece(_, "1", "ls", '{"path":'), piece(_, _, _, '"a"}'), piece(_, "2", "ls", B)]],
  ["all at index 0", [piece(0, "1", "ls", A), piece(0, "2", "ls", ""), piece(0, _, _, B)]],
  [
    "with one index and no id, each name before its arguments",
    [A, B].flatMap((json) => [piece(0, _, "ls", ""), piece(0, _, _, json)]),
  ],
  [
    "with one index and one id, each name before its arguments",
    [A, B].flatMap((json) => [piece(0, "1", "ls", ""), piece(0, _, _, json)]),
  ],
  [
    "each closed by its name",
    [A, B].flatMap((json, index) => [piece(index, _, "ls", json), piece(index, _, "ls", "")]),
  ],
  ["with neither index nor id", [piece(_, _, "ls", A), piece(null, null, "ls", B)]],
  ["with one id for both", [piece(0, "1", "ls", A), piece(1, "1", "ls", B)]],
  [
    "with a new id in each piece",
    [piece(0, "1", "ls", '{"path":'), piece(0, "2", "ls", '"a"}'), piece(1, "3", "ls", ""), piece(1, "4", "", B)],
  ],
  [
    "with a new index in each piece",
    [piece(0, "1", "ls", ""), piece(1, _, _, A), piece(2, "2", "ls", ""), piece(3, _, _, B)],
  ],
  [
    "with the name in each piece",
    [piece(0, "1", "ls", '{"path":'), piece(0, "1", "ls", '"a"}'), piece(1, "2", "ls", B)],
  ],
  [
    "with the name in halves, or last",
    [piece(0, "1", "l"), piece(0, _, "s", A), piece(1, "2", _, B), piece(1, _, "ls")],
  ],
  ["with objects for arguments", [piece(0, 1, "ls", { path: "a" }), piece(1, 2, "ls", { path: "b" })]],
  [
    "opened with {}, or repeated whole",
    [piece(0, "1", "ls", "{}"), piece(0, _, _, A), piece(1, "2", "ls", B), piece(1, "2", "ls", B)],
  ],
  ["followed by an empty one", [piece(0, "1", "ls", A), piece(1, "2", "ls", B), piece(2, "", "", "")]],
])("reads two calls %s", async (_title, pieces) => {
  const { ask } = await serving(...pieces, chunk({}, "stop"), DONE);
  expect((await ask()).reply.parts).toEqual(["a", "b"].map((path) => toolCall(expect.any(String), { args: { path } })));
});

test("arguments are the same wherever they are split", async () => {
  let pieces = [];
  const { ask } = await serve((response) => response.end(frames(...pieces, chunk({}, "tool_calls"), DONE)));
  const values = fc.dictionary(fc.constantFrom("a", "{}"), fc.constantFrom({}, { a: {} }, "{}", [{}, {}], "🐣"));
  const property = fc.asyncProperty(
    values,
    fc.integer({ min: 1, max: 6 }),
    fc.constantFrom("ls", _),
    async (args, size, name) => {
      const slices = JSON.stringify(args).match(new RegExp(`.{1,${size}}`, "g"));
      pieces = [piece(0, "1", "ls", ""), ...slices.map((json) => piece(0, _, name, json))];
      expect((await ask()).reply.parts).toEqual([toolCall("1", { args })]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test.each([
  ["cut off", '{"path":"a', "length"],
  ["not valid JSON", "{path: a}", "tool_calls"],
  ["a JSON object", '["a"]', "tool_calls"],
  ["too deeply", `{"a":${"[".repeat(50_000)}${"]".repeat(50_000)}}`, "tool_calls"],
])("a call gets no arguments, and a fault that says: %s", async (words, json, reason) => {
  const { ask } = await serving(piece(0, _, "ls", json), chunk({}, reason), DONE);
  expect((await ask()).reply.parts).toEqual([toolCall("", { fault: expect.stringContaining(words) })]);
});

test.each([
  ["a finish reason and no [DONE]", [chunk({ content: "Hi" }, "eos")]],
  ["[DONE] and no finish reason", [chunk({ content: "Hi" }, ""), "data: [DONE]"]],
  ["content as blocks", [chunk({ content: [{ thinking: [{ text: "Hm" }] }, { text: "Hi" }] }, "stop")]],
  ["a whole message", [{ choices: [{ message: { content: "Hi" }, finish_reason: "stop" }] }]],
  ["chunks with nothing in them", [{}, "data: null\n\n", { choices: [{}] }, chunk({ content: "Hi" }, "stop")]],
])("reads a reply with %s", async (_title, events) => {
  const { ask } = await serving(...events);
  expect(textOf((await ask()).reply)).toBe("Hi");
});

test("a server that gives a finish reason, and then nothing, has answered", async () => {
  const { ask, requests } = await serve((response) => response.write(frames(chunk({ content: "Hi" }, "stop"))));
  expect(textOf((await ask()).reply)).toBe("Hi");
  await requests[0].closed;
});

test.each([
  ["refusal", chunk({ refusal: "No" }, "stop")],
  ["refusal", chunk({}, "content_filter")],
  ["server", chunk({}, "error")],
  ["server", "data: {oops}\n\n"],
  ["rate_limit", { choices: [{ error: { code: 429, message: "No" } }] }],
  ["overflow", { object: "error", message: "The maximum context length is 4096" }],
  ["overflow", { error: "prompt too long" }],
])("%s: %j", async (cause, event) => {
  const { ask } = await serving(chunk({ content: "Hi" }), event, DONE);
  expect((await ask()).failure.cause).toBe(cause);
});

test("a prompt that leaves no room for a reply is an overflow", async () => {
  const { ask } = await serving({ ...chunk({}, "length"), usage: { prompt_tokens: 4096 } }, DONE);
  expect((await ask({ model: { contextWindow: 4096 } })).failure.cause).toBe("overflow");
  expect((await ask()).failure.cause).toBe("empty");
});

const counts = { prompt_tokens: 10, completion_tokens: 5, prompt_cache_hit_tokens: 4 };
test.each([
  { choices: [{ usage: counts }] },
  { x_groq: { usage: counts } },
  { usage: { prompt_tokens: 10, completion_tokens: 1, total_tokens: 15, prompt_tokens_details: { cached_tokens: 4 } } },
])("finds the usage in %j", async (last) => {
  const { ask } = await serving(chunk({ content: "Hi" }, "stop"), last, DONE);
  expect((await ask()).tokens).toEqual({ input: 10, cachedInput: 4, cacheWrite: 0, output: 5 });
});

test("a count that is negative or no number is taken for none", async () => {
  const details = { cached_tokens: -1, cache_write_tokens: "n/a" };
  const usage = { prompt_tokens: 10, completion_tokens: 5, prompt_tokens_details: details };
  const { ask } = await serving(chunk({ content: "Hi" }, "stop"), { usage }, DONE);
  expect((await ask()).tokens).toEqual({ input: 10, cachedInput: 0, cacheWrite: 0, output: 5 });
});

test("signed reasoning and a call's signature go back whole", async () => {
  const detail = (fields, reasoning) =>
    chunk({ reasoning, reasoning_details: [{ type: "reasoning.text", index: 0, ...fields }] });
  const sealed = { type: "reasoning.encrypted", data: "sealed" };
  const signed = {
    id: "1",
    function: { name: "ls", arguments: "{}" },
    extra_content: { google: { thought_signature: "g" } },
  };
  const { ask, requests } = await serving(
    detail({ text: "One " }, "One "),
    detail({ text: "two" }, "two"),
    detail({ signature: "s" }),
    chunk({ reasoning_details: [sealed], tool_calls: [signed] }, "tool_calls"),
  );
  await ask({ conversation: [user("Go"), turn((await ask()).reply.parts)] });
  expect(requests[1].body.messages[2]).toEqual({
    role: "assistant",
    content: null,
    reasoning_details: [{ type: "reasoning.text", index: 0, text: "One two", signature: "s" }, sealed],
    tool_calls: [{ type: "function", ...signed }],
  });
});

test("Mistral's models get ids of nine characters, and roles that alternate", async () => {
  const { ask, requests } = await serving(HELLO);
  await ask({
    model: { id: "devstral-small" },
    conversation: [user("Go"), turn([toolCall("call_1")]), user("A"), user("B")],
  });
  const { messages } = requests[0].body;
  expect(messages.map(({ role }) => role).join(" ")).toBe("system user assistant tool assistant user");
  expect(messages[3].tool_call_id).toMatch(/^[a-z0-9]{9}$/i);
  expect(messages[2].tool_calls[0].id).toBe(messages[3].tool_call_id);
  expect(messages[5].content).toBe("A\n\nB");
});
