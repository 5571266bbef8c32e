import OpenAI from "openai";
import { expect, onTestFinished, test } from "vitest";
import { call, scriptedModel } from "../../library/scripted-model.ts";

async function serve(script) {
  const model = await scriptedModel(script);
  onTestFinished(model.close);
  const client = new OpenAI({ baseURL: model.settings.providers.scripted.baseUrl, apiKey: "none", maxRetries: 0 });
  const ask = async (...messages) => {
    const completion = await client.chat.completions.stream({ model: "model", messages }).finalChatCompletion();
    return completion.choices[0].message;
  };
  return { model, ask };
}

const user = (content) => ({ role: "user", content });

test("a list gives one reply a turn, and a function in it sees what the calls returned", async () => {
  const { ask } = await serve({
    Count: [["Looking.", call("ls"), call("read", { path: "a b" })], ({ results }) => results.join(" and ")],
  });
  const first = await ask(user("Count them"));
  expect(first.content).toBe("Looking.");
  expect(first.tool_calls.map((call) => call.function)).toMatchObject([
    { name: "ls", arguments: "{}" },
    { name: "read", arguments: '{"path":"a b"}' },
  ]);
  const results = first.tool_calls.map(({ id }, index) => ({ role: "tool", tool_call_id: id, content: `r${index}` }));
  expect((await ask(user("Count them"), first, ...results)).content).toBe("r0 and r1");
});

test.each([
  ["the longest key in the task wins", [user("Please fix tests now")], "tests"],
  ["the empty key is the default", [user("Anything")], "default"],
  ["a later message that begins with a key is a new task", [user("Other"), { role: "assistant" }, user("fix")], "fix"],
  ["one that only quotes a key is not", [user("Other"), { role: "assistant" }, user("I did fix")], "second"],
])("%s", async (_, messages, expected) => {
  const { ask } = await serve({ "": ["default", "second"], fix: ["fix"], "fix tests": ["tests"] });
  expect((await ask(...messages)).content).toBe(expected);
});

test("a repeated request gets the same turn, and is counted as a retry", async () => {
  const { ask, model } = await serve(["one", "two"]);
  expect([(await ask(user("Go"))).content, (await ask(user("Go"))).content]).toEqual(["one", "one"]);
  expect(model.requests.map(({ retries }) => retries)).toEqual([0, 1]);
});

test.each([
  [{ Other: ["no"] }, 'no key that is part of the task "Go"'],
  [{ Go: [] }, '"Go" has no reply number 1'],
  [() => Promise.reject(new Error("expected 2 to be 3")), "expected 2 to be 3"],
])("a request that the script cannot answer is refused with the reason (%#)", async (script, reason) => {
  const { ask } = await serve(script);
  await expect(ask(user("Go"))).rejects.toMatchObject({ status: 400, message: expect.stringContaining(reason) });
});
