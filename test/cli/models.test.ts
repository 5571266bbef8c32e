import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createWorld } from "../support/world.ts";

const LISTED = [{ id: "large", max_model_len: 64_000 }, { id: "small" }];
const PRICE = { input: 0.5, output: 2 };

/** Its server lists models under `/local`, and has no other path. It also stands where Ollama would be. */
async function worldWith(settingsFor) {
  const server = createServer(({ url }, response) => {
    if (url === "/local/models") response.end(JSON.stringify({ data: LISTED }));
    else response.writeHead(404).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const address = `http://127.0.0.1:${server.address().port}`;
  const world = await createWorld({}, { env: { OLLAMA_HOST: address } });
  const providerAt = (path, more) => ({ api: "openai-chat", baseUrl: `${address}/${path}`, ...more });
  world.write(join(world.home, ".config/brood/config.yaml"), JSON.stringify(settingsFor(providerAt)));
  return world;
}

const listing = (providerAt) => ({
  model: "local/large",
  providers: { local: providerAt("local", { models: { large: { price: PRICE } } }) },
});

test("the table has a server's models, marks the default, and says nothing of a missing Ollama", async () => {
  const { status, stdout, stderr } = await (await worldWith(listing)).brood("models");
  const [table, legend] = stdout.split("\n\n");
  expect([status, stderr]).toEqual([0, ""]);
  expect(table.split("\n").map((line) => line.trim().split(/ {2,}/))).toEqual([
    ["MODEL", "WINDOW", "INPUT", "OUTPUT", "IMAGES", "EFFORT"],
    ["local/large *", "64.0k", "$0.50", "$2.00", "?", "?"],
    ["local/small", "?", "?", "?", "?", "?"],
  ]);
  expect(legend).toContain("* is the default model");
});

test("--json is one array, with null for what is unknown", async () => {
  const { stdout } = await (await worldWith(listing)).brood("models", "--json");
  const common = { provider: "local", outputLimit: null, efforts: null, images: null };
  expect(JSON.parse(stdout)).toEqual([
    { ...common, name: "local/large", id: "large", isDefault: true, contextWindow: 64_000, price: PRICE },
    { ...common, name: "local/small", id: "small", isDefault: false, contextWindow: null, price: null },
  ]);
});

test("a server that gives no list is named, and its models in the settings are still shown", async () => {
  const world = await worldWith((providerAt) => ({ model: "mute/one", providers: { mute: providerAt("mute") } }));
  const { status, stdout, stderr } = await world.brood("models", "--json");
  expect([status, JSON.parse(stdout).map(({ name }) => name)]).toEqual([0, ["mute/one"]]);
  expect(stderr).toContain("Only the models in the settings are shown for mute: it gave no list (404).");
});

test("with no model at all, it names the keys to set", async () => {
  const { status, stdout } = await (await worldWith(() => ({}))).brood("models");
  expect([status, stdout]).toEqual([0, expect.stringMatching(/^There is no model to use\..*ANTHROPIC_API_KEY/s)]);
});
