import type { Model } from "../../../protocol/assignment.ts";
import type { Found } from "./found.ts";
import { findListed, type Listed, listModels, onlyModel } from "./listing.ts";
import { probeOllama } from "./ollama.ts";

interface Options {
  mayLoad?: boolean;
  /** The server's list, if it is at hand. */
  listed?: Listed[];
  signal?: AbortSignal;
}

/** Asks a server that is no known maker's what it really offers. Rejects when it does not answer. */
export async function probe(model: Model, { mayLoad = false, listed, signal }: Options = {}): Promise<Found> {
  const isOllama = model.provider === "ollama";
  const asOllama = () => probeOllama(model, mayLoad, signal);
  const found = isOllama && (await asOllama());
  if (found) return found;

  const models = listed ?? (await listModels(model, signal)).models ?? [];
  const entry = findListed(models, model.id, model.provider) ?? onlyModel(models);
  if (!entry) return {};
  const { contextWindow, takesImages, isLlamaServer } = entry;
  // Every id of Ollama's has a tag.
  if (!isOllama && !contextWindow && entry.id.includes(":")) return (await asOllama()) ?? {};
  const advice = isLlamaServer ? "To raise its window, start llama-server with a larger -c." : undefined;
  return { contextWindow, takesImages, advice };
}
