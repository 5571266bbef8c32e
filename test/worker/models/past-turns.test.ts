import { expect, test } from "vitest";
import { withoutUnbound } from "../../../worker/models/extras.ts";
import { chunk, DONE, scripted, streaming, toolCall, turn, user } from "./asking.ts";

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
