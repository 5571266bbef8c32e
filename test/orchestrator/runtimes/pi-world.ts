import { join } from "node:path";
import { createWorld } from "../../support/world.ts";

const PRICE = { input: 2, output: 10, cacheRead: 0.2, cacheWrite: 2.5 };

/** A world in which the agent `external` is the real Pi, pointed at the scripted model. Brood itself has no model unless `leads`. */
export async function piWorld(script, { agent = {}, settings = {}, pi = {}, extension, leads, ...options } = {}) {
  const world = await createWorld(script, {
    ...options,
    env: { PI_OFFLINE: "1", PI_KEY: "key-of-pi", ...options.env },
    settings: {
      ...(!leads && { model: undefined }),
      runtimes: { pi: { protocol: "pi", command: ["pi", "--model", "scripted/first"] } },
      agents: { external: { description: "Runs on Pi", prompt: "You are the external.", runtime: "pi", ...agent } },
      ...settings,
    },
  });
  const write = (name, content) => world.write(join(world.home, ".pi/agent", name), content);
  const models = [
    { id: "first", cost: PRICE },
    { id: "second", cost: PRICE },
    { id: "narrow", cost: PRICE, contextWindow: 32_000 },
  ];
  const provider = { api: "anthropic-messages", baseUrl: world.model.url, apiKey: "$PI_KEY", models };
  const providers = { scripted: provider, unpriced: { ...provider, models: [{ id: "free" }] } };
  write("models.json", JSON.stringify({ providers }));
  write("settings.json", JSON.stringify({ retry: { baseDelayMs: 10, maxRetries: 1 }, ...pi }));
  if (extension) write("extensions/test.ts", extension);
  return world;
}
