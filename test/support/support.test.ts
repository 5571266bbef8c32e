import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import { expectWhole } from "./journal.ts";
import { call, fault, httpError, reasoning, tries } from "./model.ts";
import { needs } from "./needs.ts";
import { openTerminal } from "./terminal.ts";
import { createWorld } from "./world.ts";

// Other tests rely on these checks being able to fail.

const go = { role: "user", content: "Go" };
const openai = (url) => new OpenAI({ baseURL: `${url}/v1`, apiKey: "none", maxRetries: 0, logLevel: "off" });
const clients = {
  anthropic: {
    async ask(url, messages) {
      const client = new Anthropic({ baseURL: url, apiKey: "none", maxRetries: 0, logLevel: "off" });
      const { content } = await client.messages.stream({ model: "m", max_tokens: 9, messages }).finalMessage();
      return [{ role: "assistant", content }];
    },
    result: { role: "user", content: [{ type: "tool_result", tool_use_id: "c1", content: "a.txt" }] },
  },
  "openai-responses": {
    async ask(url, input) {
      const stream = await openai(url).responses.create({ model: "m", input, stream: true });
      const last = (await Array.fromAsync(stream)).at(-1);
      if (last.type !== "response.completed") throw new Error(last.type);
      return last.response.output;
    },
    result: { type: "function_call_output", call_id: "c1", output: "a.txt" },
  },
  "openai-chat": {
    ask: async (url, messages) => [await openai(url).chat.completions.stream({ model: "m", messages }).finalMessage()],
    result: { role: "tool", tool_call_id: "c1", content: "a.txt" },
  },
};

describe.each(Object.entries(clients))("the scripted server, to the SDK of %s", (_, { ask, result }) => {
  test("holds a conversation, and refuses one with a call unanswered or answered twice", async () => {
    const first = [reasoning("Let me see"), "Looking now", { ...call("ls"), id: "c1" }];
    const { model } = await createWorld([first, ({ results }) => results[0]]);
    const reply = await ask(model.url, [go]);
    expect(JSON.stringify(await ask(model.url, [go, ...reply, result]))).toContain("a.txt");
    await expect(ask(model.url, [go, ...reply, go])).rejects.toThrow("no result for c1");
    await expect(ask(model.url, [go, ...reply, result, result])).rejects.toThrow("answers no open call");
    expect(model.refusals.splice(0)).toHaveLength(2);
  });

  test("fails as often as it is told to, then answers", async () => {
    const faults = ["reset", "end", "error", "truncate"].map((kind) => ["Half", fault(kind)]);
    const { model } = await createWorld([tries(httpError(429), ...faults, "Whole")]);
    await expect(ask(model.url, [go])).rejects.toMatchObject({ status: 429 });
    for (const _ of faults) await expect(ask(model.url, [go])).rejects.toThrow();
    expect(JSON.stringify(await ask(model.url, [go]))).toContain("Whole");
  });
});

test("a journal is not whole when an end is missing, doubled or malformed", () => {
  const usage = { input: 0, cachedInput: 0, cacheWrite: 0, output: 0, cost: null };
  const start = { type: "attempt.started", agent: "1", span: "a", parentSpan: "r", pid: 1 };
  const end = { type: "attempt.ended", agent: "1", span: "a", status: "ok" };
  const budget = { tokens: null, cost: null };
  const check = (...middle) =>
    expectWhole(
      [
        { type: "run.started", span: "r", traceId: "t", pid: 1, project: "/", cwd: "/", flags: {}, budget },
        ...middle,
        { type: "run.ended", span: "r", status: "succeeded", usage },
      ].map((event, index) => ({ seq: index + 1, time: "", run: "r", ...event })),
    );
  check(start, end);
  expect(() => check(start)).toThrow("spans with no end");
  expect(() => check(start, end, end)).toThrow("event 4");
  expect(() => check(start, { ...end, status: "fine" })).toThrow("event 3");
});

test("a world finds a process that has left its parent", async () => {
  const world = await createWorld();
  await world.spawn(["sh", "-c", "setsid sleep 600 >/dev/null 2>&1 &"]).exited;
  await expect.poll(world.leftovers).toMatchObject([{ command: "sleep 600" }]);
});

needs("tmux")("a terminal takes keys, and gives the screen and the exit status", async () => {
  const program = ["sh", "-c", 'read word; echo "got $word in $(stty size)"; exit 3'];
  const terminal = openTerminal(await createWorld(), [], { program, columns: 50, rows: 10 });
  terminal.type("hello");
  terminal.press("Enter");
  await terminal.shows("got hello in 10 50");
  expect(await terminal.exited()).toBe(3);
});
