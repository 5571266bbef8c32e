import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { learnFromFailure } from "../../../orchestrator/engine/attempt/learn.ts";
import { KnownModels } from "../../../orchestrator/engine/models/known-models.ts";
import { findListed } from "../../../orchestrator/settings/servers/listing.ts";
import { noFailures } from "../../../state/fold-agent.ts";

/** A run's knowledge of a model whose server gives these answers by path. A number is a status. */
async function knownAt(answers, fields = {}) {
  const server = createServer(({ url }, response) => {
    const answer = answers[url] ?? 404;
    if (typeof answer === "number") response.writeHead(answer).end();
    else response.end(typeof answer === "string" ? answer : JSON.stringify(answer));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const baseUrl = `http://127.0.0.1:${server.address().port}/v1`;
  const model = {
    name: "own/m",
    provider: "own",
    id: "m",
    api: "openai-chat",
    baseUrl,
    contextWindow: 128_000,
    ...fields,
  };
  const known = new KnownModels(new AbortController().signal);
  await known.probing(model);
  const attempt = { run: { models: known }, agent: { failures: noFailures(), context: { tokens: 0 } } };
  return {
    current: () => known.current(model),
    widen: (tokens) => known.widen(model, tokens),
    fail: (failure) =>
      learnFromFailure(attempt, { model: known.current(model) }, { message: "", ...failure }).isAdjusted,
  };
}

const listing = (entry) => ({ "/v1/models": { data: [entry] } });
const ollama = {
  ...listing({ id: "m:latest" }),
  "/api/show": { model_info: { "general.architecture": "x", "x.context_length": 100_000 }, capabilities: ["tools"] },
  "/api/ps": { models: [{ name: "m:latest", context_length: 4096 }] },
};

test.each([
  ["llama-server", listing({ id: "any.gguf", owned_by: "llamacpp", meta: { n_ctx: 8192 } }), 8192],
  ["vLLM", listing({ id: "m", max_model_len: 16_384 }), 16_384],
  ["Ollama", { ...ollama, "/api/chat": 400 }, 32_768],
  ["Ollama behind a proxy that lacks its own API", ollama, 4096],
  ["another model's entry", listing({ id: "other", max_model_len: 16_384 }), 128_000],
  ["a size that is none", listing({ id: "m", max_model_len: -1 }), 128_000],
  ["a page", { "/v1/models": "<html>" }, 128_000],
])("the window by %s", async (_, answers, window) => {
  expect((await knownAt(answers)).current().contextWindow).toBe(window);
});

test("Ollama's window grows to the model's for a task that does not fit, and shrinks for want of memory", async () => {
  const { current, fail } = await knownAt({ ...ollama, "/api/chat": 400 });
  const after = (detail) => [fail({ cause: "overflow", detail, limit: 32_768 }), current().contextWindow];
  expect([after(), after(), after(), after("memory"), after()]).toEqual([
    [true, 65_536],
    [true, 100_000],
    [false, 100_000],
    [true, 50_000],
    [false, 50_000],
  ]);
});

test("it is widened ahead for what no compaction can free, unless the settings give it", async () => {
  for (const [fields, window] of [
    [{}, 65_536],
    [{ contextWindow: 8192, isWindowSet: true }, 8192],
  ]) {
    const { current, widen } = await knownAt({ ...ollama, "/api/chat": 400 }, { provider: "ollama", ...fields });
    widen(50_000);
    expect(current().contextWindow).toBe(window);
  }
});

test("a first request that only its room for a reply made too large is sent again, once", async () => {
  const { fail } = await knownAt({}, { needsOutputLimit: true });
  expect([1, 2].map(() => fail({ cause: "overflow", limit: 16_384 }))).toEqual([true, false]);
});

test.each([
  ["qwen3", "qwen3:latest", "ollama", true],
  ["qwen3", "qwen3:8b", "ollama", false],
  ["claude-haiku-4-5", "claude-haiku-4-5-20251001", "anthropic", true],
  ["maker/model:nitro", "maker/model", "openrouter", true],
])("%s is listed as %s at %s: %s", (wanted, id, provider, isListed) => {
  expect(findListed([{ id, aliases: [] }], wanted, provider) !== undefined).toBe(isListed);
});
