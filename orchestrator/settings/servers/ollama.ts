import type { Model } from "../../../protocol/assignment.ts";
import { ollamaRoot } from "../../../protocol/ollama.ts";
import { askServer } from "./ask-server.ts";
import type { Found } from "./found.ts";
import { isSize } from "./listing.ts";

/** Asked for where nothing says otherwise. A window's memory is taken when the model loads, so it is not the largest. */
const USUAL_WINDOW = 32_768;
const LOAD_MS = 120_000;

interface Shown {
  capabilities?: string[];
  parameters?: string;
  model_info?: Record<string, unknown>;
  remote_host?: string;
}

interface Loaded {
  models?: { name?: string; model?: string; context_length?: number }[];
}

/** Undefined unless the server is an Ollama that knows this model. With `mayLoad` the model may be loaded to see its window. */
export async function probeOllama(model: Model, mayLoad: boolean, signal?: AbortSignal): Promise<Found | undefined> {
  const ask = <Answer>(path: string, body?: object, limitMs?: number) =>
    askServer<Answer>(model, `${ollamaRoot(model.baseUrl)}/api/${path}`, { body, limitMs, signal });
  const loadedWindow = async () => {
    const names = [model.id, `${model.id}:latest`].map((name) => name.toLowerCase());
    const { json } = await ask<Loaded>("ps");
    const loaded = json?.models?.find((each) => names.includes(String(each.name ?? each.model).toLowerCase()));
    return [loaded?.context_length].find(isSize);
  };

  const { json: shown } = await ask<Shown>("show", { model: model.id });
  if (!shown?.model_info && !shown?.capabilities) {
    const window = await loadedWindow();
    return window ? { contextWindow: window, advice: SERVERS_WINDOW } : undefined;
  }
  const { capabilities, parameters = "", model_info: info = {} } = shown;
  const trained = [info[`${info["general.architecture"]}.context_length`]].find(isSize);
  const abilities: Found = {
    efforts: capabilities && (capabilities.includes("thinking") ? ["none", "low", "medium", "high", "max"] : []),
    takesImages: capabilities?.includes("vision"),
    takesTools: capabilities?.includes("tools"),
  };
  if (shown.remote_host) return { ...abilities, contextWindow: trained };

  // A proxy may pass on only some of the API. Ollama itself answers a request for no model with a 400.
  if (model.api === "openai-chat" && (await ask("chat", {})).status === 400) {
    const own = Number(/^num_ctx\s+(\d+)/m.exec(parameters)?.[1] ?? 0);
    const wanted = model.isWindowSet ? model.contextWindow : Math.max(USUAL_WINDOW, own, (await loadedWindow()) ?? 0);
    const largest = trained ?? wanted;
    return {
      ...abilities,
      api: "ollama",
      contextWindow: Math.min(wanted, largest),
      largestWindow: model.isWindowSet ? undefined : largest,
      advice: `This model allows ${largest} tokens, and providers.${model.provider}.contextWindow sets how many are asked for.`,
    };
  }
  // Another client may have loaded it with a window that Brood's own requests would not get.
  if (mayLoad) await ask("generate", { model: model.id }, LOAD_MS);
  return { ...abilities, contextWindow: await loadedWindow(), advice: SERVERS_WINDOW };
}

const SERVERS_WINDOW = `To raise its window, start Ollama with OLLAMA_CONTEXT_LENGTH=${USUAL_WINDOW} or more.`;
