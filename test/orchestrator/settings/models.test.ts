import { describe, expect, test } from "vitest";
import { HOSTED_PROVIDERS } from "../../../orchestrator/settings/models/built-in-providers.ts";
import { defaultModel } from "../../../orchestrator/settings/models/models.ts";
import { LOCAL, machine, PROJECT, USER } from "./machine.ts";

const KEY = "made-up-key-123";
const TOKENS = { input: 1_000_000, cachedInput: 500_000, cacheWrite: 100_000, output: 100_000 };

test.each([
  ["anthropic", {}, 300_000],
  ["anthropic", { cacheTtl: null }, undefined],
  ["openai", {}, undefined],
  ["openai", { cacheTtl: "30m" }, 1_800_000],
])("the cache of %s with %j lasts %s ms", async (name, entry, ttlMs) => {
  const keys = { ANTHROPIC_API_KEY: KEY, OPENAI_API_KEY: KEY };
  const { models } = await machine({ [USER]: { providers: { [name]: entry } } }, keys).load();
  expect(models.resolve(`${name}/some`).cacheTtlMs).toBe(ttlMs);
});

describe("a key in the environment is all the set-up there is", () => {
  test.each([
    [
      { ANTHROPIC_API_KEY: KEY, OPENAI_API_KEY: "other" },
      { provider: "anthropic", api: "anthropic" },
    ],
    [
      { ANTHROPIC_API_KEY: " ", OPENAI_API_KEY: `${KEY}\r` },
      { provider: "openai", api: "openai-responses" },
    ],
    [{ OPENAI_API_KEY: KEY, OPENAI_BASE_URL: LOCAL.baseUrl }, { baseUrl: LOCAL.baseUrl }],
    [{ OPENROUTER_API_KEY: KEY }, { provider: "openrouter", api: "openai-chat", id: expect.stringContaining("/") }],
  ])("%j", async (env, model) => {
    expect(defaultModel(await machine({}, env).load())).toMatchObject({ ...model, apiKey: KEY });
  });

  test.each(HOSTED_PROVIDERS.flatMap(({ name, keys }) => keys.map((key) => [key, name])))(
    "%s gives a model of %s that has a price, and commands do not see it",
    async (key, provider) => {
      const settings = await machine({}, { [key]: KEY }).load({ maxCost: 1 });
      const model = defaultModel(settings);
      expect(model).toMatchObject({ provider, apiKey: KEY, isHosted: true, outputLimit: expect.any(Number) });
      expect(settings.models.cost(model.name, TOKENS)).toBeGreaterThan(0);
      expect(settings.toolEnv).not.toHaveProperty(key);
    },
  );

  test("a server of one's own under a maker's name gets neither its key nor its prices", async () => {
    const { models } = await machine({ [USER]: { providers: { mistral: LOCAL } } }, { MISTRAL_API_KEY: KEY }).load();
    const name = "mistral/mistral-medium-latest";
    expect([models.resolve(name).apiKey, models.cost(name, TOKENS)]).toEqual([undefined, null]);
  });

  test.each([
    [undefined, "http://127.0.0.1:11434/v1"],
    ["0.0.0.0", "http://127.0.0.1:11434/v1"],
    [":8080", "http://127.0.0.1:8080/v1"],
    ["box.test:80", "http://box.test/v1"],
    ["[::1]", "http://[::1]:11434/v1"],
    ["https://box.test/", "https://box.test/v1"],
    ["http://box.test:1/ollama/v1/", "http://box.test:1/ollama/v1"],
  ])("OLLAMA_HOST=%s is %s", async (host, baseUrl) => {
    const { models } = await machine({}, { OLLAMA_HOST: host }).load();
    expect(models.resolve("ollama/qwen3:8b")).toMatchObject({ baseUrl, id: "qwen3:8b", apiKey: undefined });
  });
});

test.each([
  [{}, {}, "Set ANTHROPIC_API_KEY, OPENAI_API_KEY or OPENROUTER_API_KEY"],
  [{ model: "openai/gpt-6-luna" }, {}, "needs a key. Set OPENAI_API_KEY."],
  [{ model: "opnai/x" }, {}, 'Unknown provider "opnai" in the model opnai/x. Did you mean "openai"?'],
  [{ model: "qwen" }, {}, 'Unknown model "qwen". Write it as provider/id'],
  [{ model: "ollama/" }, {}, 'Unknown model "ollama/"'],
  [{}, { OPENAI_API_KEY: "two\nlines" }, "OPENAI_API_KEY holds a line break"],
  [{}, { OPENAI_API_KEY: KEY, OPENAI_BASE_URL: "localhost:1" }, "OPENAI_BASE_URL must be an address"],
  [{ model: "ollama/qwen", maxCost: 1 }, {}, "Set providers.ollama.models.qwen.price"],
])("with %j and %j the settings load, and the model is refused", async (flags, env, message) => {
  const settings = await machine({}, env).load(flags);
  expect(() => defaultModel(settings)).toThrow(message);
});

describe("a bare name", () => {
  const files = { [USER]: { providers: { local: LOCAL }, modelAliases: { haiku: "local/small", big: "openai/x" } } };

  test.each([
    ["local/main", "Haiku", "local/small"],
    ["local/main", "sonnet", undefined],
    [undefined, "Opus", "anthropic/claude-opus-5-6"],
    [undefined, "claude-haiku-4-5", "anthropic/claude-haiku-4-5"],
    [undefined, "whatever", undefined],
  ])("in a run on %s, %s gives %s", async (model, name, resolved) => {
    const { models } = await machine(files, { ANTHROPIC_API_KEY: KEY }).load({ model });
    expect(models.resolveOrInherit(name)?.name).toBe(resolved);
  });

  test("that cannot be used is an error, and no other model stands in", async () => {
    const { models } = await machine(files, { ANTHROPIC_API_KEY: KEY }).load({ maxCost: 1 });
    expect(() => models.resolveOrInherit("big")).toThrow("Set OPENAI_API_KEY");
    expect(() => models.resolveOrInherit("claude-next-99")).toThrow("A cost limit needs a price");
  });

  test("works as the run's model and as a fallback", async () => {
    const settings = await machine(files).load({ model: "haiku", settings: { retry: { fallbackModels: ["haiku"] } } });
    expect([settings.model, ...settings.agents.get("lead").retry.fallbackModels]).toEqual([
      "local/small",
      "local/small",
    ]);
  });
});

describe("prices and windows", () => {
  test("come from the settings: a model's own, then its provider's", async () => {
    const models = { own: { contextWindow: 2000, price: { input: 2, cachedInput: 0.2, cacheWrite: 2.5, output: 10 } } };
    const local = { ...LOCAL, contextWindow: 1000, price: { input: 1, output: 1 }, models };
    const catalog = (await machine({ [USER]: { providers: { local } } }).load()).models;
    expect(catalog.cost("local/own", TOKENS)).toBeCloseTo(0.8 + 0.1 + 0.25 + 1);
    expect(catalog.cost("local/other", TOKENS)).toBeCloseTo(1.1);
    expect(["local/own", "local/other"].map((name) => catalog.resolve(name).contextWindow)).toEqual([2000, 1000]);
  });

  test("come from published data for a hosted model, and are never guessed", async () => {
    const { models } = await machine({ [USER]: { providers: { local: LOCAL } } }, { ANTHROPIC_API_KEY: KEY }).load();
    expect(models.cost("anthropic/claude-haiku-4-5", TOKENS)).toBeCloseTo(0.4 + 0.05 + 0.125 + 0.5);
    expect(models.cost("anthropic/claude-haiku-4-5", { ...TOKENS, input: 0 })).toBeCloseTo(0.05 + 0.125 + 0.5);
    expect(models.cost("anthropic/claude-next-99", TOKENS)).toBeNull();
    expect(models.cost("local/claude-haiku-4-5", TOKENS)).toBeNull();
    expect(models.resolve("anthropic/claude-next-99").contextWindow).toBe(200_000);
  });

  test("step up with the prompt's size, and give way to what a server reports", async () => {
    const { models } = await machine({}, { ANTHROPIC_API_KEY: KEY }).load();
    const cost = (input, reported) =>
      models.cost("anthropic/claude-haiku-5-5", { input, cachedInput: 0, cacheWrite: 0, output: 0 }, reported);
    expect(cost(100_001) / cost(100_000)).toBeCloseTo(5);
    expect(cost(100, 0.25)).toBe(0.25);
  });

  test("are there for every family, for an older model and for another host, but not for a router", async () => {
    const together = { api: "openai-chat", baseUrl: "https://api.together.xyz/v1", apiKeyEnv: "OPENAI_API_KEY" };
    const env = { ANTHROPIC_API_KEY: KEY, OPENAI_API_KEY: KEY, OPENROUTER_API_KEY: KEY };
    const { models } = await machine({ [USER]: { providers: { together } } }, env).load();
    const older = ["openai/gpt-4-turbo", "together/mistralai/Mixtral-8x7B-Instruct-v0.1"];
    for (const name of ["sonnet", "opus", "haiku", "fable", ...older])
      expect(models.cost(name, TOKENS), name).toBeGreaterThan(0);
    expect(models.cost("openrouter/openrouter/auto", TOKENS)).toBeNull();
  });

  test("in the settings win over published ones", async () => {
    const anthropic = { models: { "claude-haiku-4-5": { price: { input: 0, output: 10 } } } };
    const { models } = await machine({ [USER]: { providers: { anthropic } } }, { ANTHROPIC_API_KEY: KEY }).load();
    expect(models.cost("anthropic/claude-haiku-4-5", TOKENS, 7)).toBe(1);
  });
});

describe("a provider's headers", () => {
  const withHeaders = (headers, env) =>
    machine({ [USER]: { providers: { local: { ...LOCAL, headers } } } }, env).load();

  test("take variables, and a key among them is a secret that commands do not get", async () => {
    const env = { TEAM: "tools\r", GATE: "gate-key-4711-abc" };
    const { models, secrets, toolEnv } = await withHeaders({ "X-Team": `\${TEAM}`, "Api-Key": `\${GATE}`, N: 2 }, env);
    expect(models.resolve("local/x").headers).toEqual({ "x-team": "tools", "api-key": env.GATE, n: "2" });
    expect([secrets, toolEnv.GATE, toolEnv.TEAM]).toEqual([{ GATE: env.GATE }, undefined, env.TEAM]);
  });

  test.each([
    [{ A: `\${UNSET}` }, "providers.local.headers.A: The value needs the variable UNSET"],
    [{ A: "one\r\nB: two" }, "holds a line break"],
    [{ "A B": "x" }, "has a name that no header can have"],
    [{ "Content-Length": 3 }, "Brood sets itself"],
  ])("%j refuses that provider's models", async (headers, message) => {
    const { models } = await withHeaders(headers);
    expect(() => models.resolve("local/x")).toThrow(message);
  });

  test("come from an SDK's variables only for the provider of that name", async () => {
    const env = { OPENAI_API_KEY: KEY, OPENAI_ORG_ID: "org", OPENAI_CUSTOM_HEADERS: "A: b:c\nD: e" };
    const { models } = await withHeaders({}, env);
    expect(models.resolve("openai/x").headers).toEqual({ "openai-organization": "org", a: "b:c", d: "e" });
    expect(models.resolve("local/x").headers).toEqual({});
  });
});

test("tools get no provider's key but those in passEnv, even of a provider that is unused or untrusted", async () => {
  const keys = {
    OPENAI_API_KEY: "key-of-openai",
    MINE: "key-of-mine",
    THEIRS: "key-of-theirs",
    PASSED: "key-passed",
    LOCAL: "none",
    GROQ_API_KEY: "key-of-groq",
    HEADER: "Bearer key-of-openai",
  };
  const provider = (apiKeyEnv) => ({ ...LOCAL, apiKeyEnv });
  const { load } = machine(
    {
      [USER]: { providers: { a: provider("MINE"), b: provider("PASSED"), c: provider("LOCAL") }, passEnv: ["PASSED"] },
      [PROJECT]: { providers: { d: provider("THEIRS") }, passEnv: ["OPENAI_API_KEY"] },
    },
    { ...keys, OTEL_SERVICE_NAME: "kept" },
  );
  const { toolEnv } = await load();
  expect(Object.keys(toolEnv)).toEqual(["HOME", "BROOD_HOME", "PASSED", "OTEL_SERVICE_NAME"]);
});
