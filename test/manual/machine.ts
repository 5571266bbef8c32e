import { once } from "node:events";
import { chmodSync, rmSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { BROOD, createWorld } from "../support/world.ts";
import { SHOP } from "./shop.ts";

/** What the pages have a reader type. */
export const KEY = "sk-ant-...";
/** The default model, and one that is newer than Brood's catalogue. */
const MODELS = ["claude-sonnet-5-6", "claude-next"];

/**
 * The machine of the manual's reader: `brood` on the `PATH`, no settings, and a repository. Anthropic's address and
 * Ollama's both lead to a server of this test's own, so that no command of a page reaches any other.
 */
export async function createMachine(script, { files = SHOP, hasKey = true, env = {} } = {}) {
  const world = await createWorld(script);
  const provider = await startProvider(world.model.url);
  for (const path of [join(world.home, ".config/brood/config.yaml"), join(world.cwd, ".brood")])
    rmSync(path, { recursive: true });

  const bin = join(world.folder, "bin");
  world.write(join(bin, "brood"), `#!/bin/sh\nexec ${BROOD.map((word) => `'${word}'`).join(" ")} "$@"\n`);
  chmodSync(join(bin, "brood"), 0o755);
  Object.assign(world.env, {
    PATH: `${bin}:${process.env.PATH}`,
    ANTHROPIC_BASE_URL: provider.url,
    OLLAMA_HOST: provider.url,
    npm_config_offline: "true",
    npm_config_update_notifier: "false",
    ...(hasKey && { ANTHROPIC_API_KEY: KEY }),
    ...env,
  });

  for (const [path, content] of Object.entries(files)) world.write(path, content);
  world.git("init", "--quiet", "--initial-branch=main");
  world.git("add", "--all");
  world.git("commit", "--quiet", "--allow-empty", "--message=Start");
  return Object.assign(world, {
    provider,
    /** Writes the reader's own settings. */
    configure: (settings) => world.write(join(world.home, ".config/brood/config.yaml"), JSON.stringify(settings)),
  });
}

/** What a hosted provider does before its model answers: it checks the key and the model's name, and lists its models. */
async function startProvider(modelUrl) {
  const server = createServer(async (incoming, response) => {
    const send = (status, json) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(json));
    const refuse = (status, type, message) => send(status, { type: "error", error: { type, message } });
    const { url, method, headers } = incoming;
    const body = await buffer(incoming).catch(() => "");
    if (headers.authorization !== `Bearer ${KEY}`) return refuse(401, "authentication_error", "Invalid API key");
    if (url.startsWith("/v1/models")) return send(200, { data: MODELS.map((id) => ({ id })) });
    const model = /"model":"(.*?)"/.exec(String(body))?.[1];
    if (!MODELS.includes(model) && !/^claude-haiku-/.test(model))
      return refuse(404, "not_found_error", `model: ${model}`);

    const onward = request(modelUrl + url, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    response.on("close", () => onward.destroy());
    onward.on("error", () => response.destroy()).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  return { url: `http://127.0.0.1:${server.address().port}` };
}
