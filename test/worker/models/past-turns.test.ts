import { describe, expect, test } from "vitest";
import { withoutUnbound } from "../../../worker/models/extras.ts";
import { asker, chunk, DONE, HELLO, scripted, streaming, toolCall, turn, user } from "./asking.ts";

test("reasoning goes up to the last turn that had another system prompt or other tools", () => {
  const thought = { type: "reasoning", text: "Hm", native: { signature: "s" } };
  const turns = ["now", undefined, "now", "other", "now"].map((binding) => ({
    ...turn([thought, toolCall("a")]),
    binding,
  }));
  expect(withoutUnbound(turns, "now").map(({ parts }) => parts.length)).toEqual([1, 1, 1, 1, 2]);
});

test.each([
  ["gemini-4-argon", ["skip_thought_signature_validator", undefined, "real"]],
  ["gemini-2.5-pro", [undefined, undefined, "real"]],
])("the calls that %s is sent have the signatures %j", async (id, signatures) => {
  const { ask, requests } = await scripted("openai-chat", "Done");
  const signed = toolCall("c", { native: { extra_content: { google: { thought_signature: "real" } } } });
  await ask({
    model: { id },
    conversation: [user("Go"), turn([toolCall("a"), toolCall("b")], undefined, "other/model"), turn([signed])],
  });
  const calls = requests[0].body.messages.flatMap(({ tool_calls = [] }) => tool_calls);
  expect(calls.map(({ extra_content }) => extra_content?.google.thought_signature)).toEqual(signatures);
});

test("a Responses server gets the model's words as a typed message", async () => {
  const { ask, requests } = await scripted("openai-responses", "Done");
  await ask({ conversation: [user("Go"), turn([{ type: "text", text: "Looking." }, toolCall("a")])] });
  expect(requests[0].body.input[1]).toEqual({ type: "message", role: "assistant", content: "Looking." });
});

test.each([
  [{ cost: 0.25 }, 0.25],
  [{ cost: 0.25, is_byok: true, cost_details: { upstream_inference_cost: 5 } }, 5.25],
  [{ cost_in_usd_ticks: 5e9 }, 0.5],
  [{ cost: "free" }, undefined],
  [{}, undefined],
])("a usage with %j costs %s", async (billed, cost) => {
  const usage = { prompt_tokens: 1, completion_tokens: 1, ...billed };
  const { ask } = await streaming("openai-chat", chunk({ content: "Hi" }, "stop"), { choices: [], usage }, DONE);
  expect((await ask()).cost).toBe(cost);
});

test("a failed call's image goes to Anthropic, which takes only text in an error", async () => {
  const { ask, requests } = await scripted("anthropic", "Done");
  const result = { text: "No", isError: true, images: [{ mimeType: "image/png", data: "x" }] };
  await ask({ conversation: [user("Go"), turn([toolCall("a")], result)] });
  expect(requests[0].body.messages.at(-1).content[0]).not.toHaveProperty("is_error");
});

describe("a maker's own ways in Chat Completions", () => {
  /** The body of a request, to a server whose address has this in it. */
  async function sentTo(host, { model, ...request }) {
    const { url, requests } = await streaming("openai-chat", HELLO);
    await asker("openai-chat", `${url}/${host}`)({ model, ...request });
    return requests[0].body;
  }
  const said = { type: "text", text: "Yes" };

  test("DeepSeek gets reasoning on every past reply, and turns thinking off by its own field", async () => {
    const body = await sentTo("deepseek.com", {
      effort: "none",
      conversation: [user("Go"), turn([said]), user("More")],
    });
    expect([body.thinking, body.reasoning_effort, body.messages[2].reasoning_content]).toEqual([
      { type: "disabled" },
      undefined,
      "",
    ]);
  });

  test("Mistral gets its thinking back as a block, and no stream_options", async () => {
    const thought = { type: "reasoning", text: "Hm", native: { field: "content" } };
    const body = await sentTo("mistral.ai", { conversation: [user("Go"), turn([thought, said]), user("More")] });
    expect(body).not.toHaveProperty("stream_options");
    expect(body.messages[2].content).toEqual([{ type: "thinking", thinking: [{ type: "text", text: "Hm" }] }, said]);
  });

  test("Groq gets a limit on output", async () => {
    expect(
      (await sentTo("groq.com", { model: { needsOutputLimit: true, outputLimit: 16_384 } })).max_completion_tokens,
    ).toBe(16_384);
  });
});
