import { expect } from "vitest";
import { recoveriesIn } from "../../support/calls.ts";
import { only } from "../../support/journal.ts";
import { needs } from "../../support/needs.ts";
import { startOllama } from "../../support/ollama.ts";
import { ANSWER } from "../../support/tiny-model.ts";
import { createWorld } from "../../support/world.ts";

const test = needs("ollama");
const WORDS = 6000;
const LONG_TASK = "one two six ".repeat(WORDS / 3);

async function withOllama(settings = {}, options = {}) {
  const ollama = await startOllama(options);
  const world = await createWorld({}, { env: { OLLAMA_HOST: ollama.url }, files: { "a.txt": "a" } });
  const configure = (more) => world.configure({ model: "ollama/tiny", ...more });
  configure(settings);
  return { ollama, world, configure };
}

const warningsIn = (events) => only(events, "warning").map(({ message }) => message);

test("a prompt above the default window is taken whole, with a call and an answer", async () => {
  const { world, ollama } = await withOllama();
  const { events, outcome } = await world.run(LONG_TASK);
  expect(outcome).toMatchObject({ status: "succeeded", result: ANSWER });
  expect(only(events, "tool.ended")).toMatchObject([{ tool: "ls", result: expect.stringContaining("a.txt") }]);
  expect(only(events, "model.ended")[0].usage.input).toBeGreaterThan(WORDS);
  expect([await ollama.loadedWindow(), recoveriesIn(events), warningsIn(events)]).toEqual([32_768, [], []]);
});

test("a task that the model cannot hold fails, and the message gives the window", async () => {
  const { world } = await withOllama({}, { trainedWindow: 8192 });
  const { outcome } = await world.run(LONG_TASK);
  expect(outcome).toMatchObject({
    cause: "overflow",
    message: expect.stringContaining("This model allows 8192 tokens"),
  });
});

test("in an API that takes no window, a cut prompt fails the run and says how to raise it", async () => {
  const { world, ollama, configure } = await withOllama();
  for (const [api, path] of [
    ["anthropic", ""],
    ["openai-responses", "/v1"],
  ]) {
    configure({ model: "own/tiny", providers: { own: { api, baseUrl: ollama.url + path } } });
    const { outcome, events } = await world.run(LONG_TASK);
    expect(outcome, api).toMatchObject({
      status: "failed",
      message: expect.stringMatching(/cut.*4096.*OLLAMA_CONTEXT_LENGTH/),
    });
    expect(only(events, "tool.started")).toEqual([]);
  }
});

test("a window in the settings that the server does not use is found out, and then asked for", async () => {
  const { world, ollama, configure } = await withOllama();
  const own = { api: "openai-chat", baseUrl: `${ollama.url}/v1`, contextWindow: 20_000 };
  configure({ model: "own/tiny", providers: { own } });
  const { outcome, events } = await world.run(LONG_TASK);
  expect([outcome.result, recoveriesIn(events), await ollama.loadedWindow()]).toEqual([
    ANSWER,
    ["overflow retry"],
    20_000,
  ]);
});

test("an effort that a model lacks becomes the nearest, with one warning", async () => {
  const { world } = await withOllama();
  for (const [model, sent, warning] of [
    ["tiny", undefined, "ollama/tiny has no effort levels, so it runs without the effort xhigh."],
    ["thinker", "high", "ollama/thinker has no effort xhigh, so it runs at high."],
  ]) {
    const { events, outcome } = await world.run("Go", "--model", `ollama/${model}`, "--effort", "xhigh");
    expect([outcome.result, warningsIn(events)]).toEqual([ANSWER, [warning]]);
    expect(only(events, "model.started").map(({ effort }) => effort)).toEqual([sent, sent]);
  }
});

test("models lists what the server has, and doctor fails one that it lacks", async () => {
  const { world, configure } = await withOllama();
  const listed = JSON.parse((await world.brood("models", "--json")).stdout).filter(
    ({ provider }) => provider === "ollama",
  );
  expect(listed.toSorted((a, b) => a.id.localeCompare(b.id))).toMatchObject([
    { name: "ollama/thinker:latest", contextWindow: 32_768, efforts: ["none", "low", "medium", "high", "max"] },
    { name: "ollama/tiny", isDefault: true, contextWindow: 32_768, efforts: [], images: false, price: null },
  ]);
  expect((await world.brood("doctor")).stdout).toMatch(/^ok +Model +ollama\/tiny, with a window of 32.8k/m);
  configure({ model: "ollama/absent" });
  expect(await world.brood("doctor")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("ollama pull absent"),
  });
});
