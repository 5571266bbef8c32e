import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash } from "../support/calls.ts";
import { only } from "../support/journal.ts";
import { createWorld } from "../support/world.ts";

test("a resume or a fork stays with the provider that a key chose, whichever keys are set now", async () => {
  const world = await createWorld(["one", "two"], { api: "openai-responses", settings: { model: undefined } });
  const { baseUrl } = Object.values(world.model.settings.providers)[0];
  const openai = { OPENAI_API_KEY: "made-up", OPENAI_BASE_URL: baseUrl };
  const anthropic = { ANTHROPIC_API_KEY: "made-up", ANTHROPIC_BASE_URL: world.model.url };
  await world.brood("run", "Go", { env: openai });

  for (const command of [["resume"], ["fork", "--at", "3"]]) {
    const { status, stderr } = await world.brood(...command, "--message", "More", { env: anthropic });
    expect([status, stderr]).toEqual([2, expect.stringContaining("Set OPENAI_API_KEY")]);
  }
  await world.brood("resume", "--message", "More", { env: { ...openai, ...anthropic } });
  expect(world.model.requests.map(({ model }) => model)).toEqual(["gpt-6.2-sol", "gpt-6.2-sol"]);
});

test("a resume does not follow a variable to another host, unless a model is named", async () => {
  const world = await createWorld(["one", "two"], { api: "openai-responses", settings: { model: undefined } });
  const { baseUrl } = Object.values(world.model.settings.providers)[0];
  await world.brood("run", "Go", { env: { OPENAI_API_KEY: "made-up", OPENAI_BASE_URL: baseUrl } });

  const env = { OPENAI_API_KEY: "made-up", OPENAI_BASE_URL: baseUrl.replace("127.0.0.1", "localhost") };
  const { status, stderr } = await world.brood("resume", "--message", "More", { env });
  expect([status, stderr]).toEqual([2, expect.stringContaining("was at 127.0.0.1, and now it is at localhost")]);
  expect((await world.brood("resume", "--message", "More", "--model", "openai/next", { env })).stdout).toBe("two\n");
});

test("an abort of a suspended run does not make it forget its host", async () => {
  const world = await createWorld([bash("sleep 600")], { api: "openai-responses", settings: { model: undefined } });
  const { baseUrl } = Object.values(world.model.settings.providers)[0];
  const run = world.start("run", "--json", "Go", { env: { OPENAI_API_KEY: "made-up", OPENAI_BASE_URL: baseUrl } });
  await run.event("tool.started");
  run.kill("SIGTERM");
  await run.exited;
  await world.brood("abort", "last");

  const env = { OPENAI_API_KEY: "made-up", OPENAI_BASE_URL: baseUrl.replace("127.0.0.1", "localhost") };
  const { status, stderr } = await world.brood("resume", "--message", "More", { env });
  expect([status, stderr]).toEqual([2, expect.stringContaining("was at 127.0.0.1")]);
});

test("a model's name stays whole in the journal, even when a secret is part of it", async () => {
  const world = await createWorld(["one", "two"], { env: { ODD_KEY: "large-model-2x" } });
  const [provider] = Object.keys(world.model.settings.providers);
  await world.run("Go", "--model", `${provider}/large-model-2x`);
  await world.brood("resume", "--message", "More");
  expect(world.model.requests.map(({ model }) => model)).toEqual(["large-model-2x", "large-model-2x"]);
});

test("an agent keeps the model that its file named, until something names another", async () => {
  const world = await createWorld(["one", "two", "three"]);
  const [provider] = Object.keys(world.model.settings.providers);
  world.write(".brood/agents/lead.md", `---\nmodel: ${provider}/own\n---\n`);
  await world.run("Go");
  rmSync(join(world.cwd, ".brood/agents"), { recursive: true });
  await world.brood("resume", "--message", "More");
  expect((await world.brood("resume", "--message", "More", "--agent", "scout")).status).toBe(2);
  await world.brood("resume", "--message", "More", "--model", `${provider}/named`);
  expect(world.model.requests.map(({ model }) => model)).toEqual(["own", "own", "named"]);
});

test("a model that is meant for another program is named when an agent inherits in its place", async () => {
  const world = await createWorld(["done"], { files: { ".claude/agents/lead.md": "---\nmodel: opus\n---\n" } });
  expect(only((await world.run("Go")).events, "warning")).toMatchObject([
    { message: expect.stringContaining("modelAliases.opus") },
  ]);
});
