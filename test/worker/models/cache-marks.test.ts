import { expect, test } from "vitest";
import { scripted } from "./asking.ts";

const promptOf = (shared, ownSystem) => ({ system: shared + ownSystem, ownSystem });

test("OpenAI gets one cache key for all whose prompts begin alike, and other servers get none", async () => {
  const { ask, requests } = await scripted("openai-responses", "ok");
  const model = { provider: "openai" };
  await ask({ model, ...promptOf("Be brief.", " In /a") });
  await ask({ model, ...promptOf("Be brief.", " In /b") });
  await ask({ model, ...promptOf("Be long.", " In /a") });
  await ask(promptOf("Be brief.", " In /a"));
  const [first, sibling, other, local] = requests.map(({ body }) => body.prompt_cache_key);
  expect([sibling, local]).toEqual([first, undefined]);
  expect(other).not.toBe(first);
});

test("Claude on OpenRouter has a mark after the part of the system prompt that siblings share", async () => {
  const { ask, requests } = await scripted("openai-chat", "ok");
  await ask({ model: { provider: "openrouter", id: "anthropic/claude" }, ...promptOf("Be brief.", " In /a") });
  expect(requests[0].body.messages[0].content).toEqual([
    { type: "text", text: "Be brief.", cache_control: { type: "ephemeral" } },
    { type: "text", text: " In /a" },
  ]);
});
