import type { Model } from "../../../protocol/assignment.ts";
import type { Effort } from "../../../protocol/effort.ts";
import { messageOf } from "../../../system/errors.ts";
import type { Provider } from "../models/built-in-providers.ts";
import { listedIds } from "../models/model-facts.ts";
import type { Catalog } from "../models/models.ts";
import type { TieredPrice } from "../models/prices.ts";
import { type Found, withFound } from "./found.ts";
import { findListed, type Listed, listModels } from "./listing.ts";
import { probe } from "./probe.ts";

/** Null is unknown. */
export interface UsableModel {
  /** `provider/id`. */
  name: string;
  provider: string;
  id: string;
  isDefault: boolean;
  contextWindow: number | null;
  outputLimit: number | null;
  /** In USD a million tokens. */
  price: TieredPrice | null;
  efforts: Effort[] | null;
  images: boolean | null;
}

/** The models of each provider that has its key. `notes` name the providers that are in use and could not be listed. */
export async function usableModels(catalog: Catalog): Promise<{ models: UsableModel[]; notes: string[] }> {
  const notes: string[] = [];
  const withKey = catalog.providers.values().filter(({ apiKey, apiKeyEnv }) => apiKey || !apiKeyEnv);
  const lists = withKey.map(async (provider) => {
    try {
      return await modelsOf(provider, catalog, notes);
    } catch (error) {
      notes.push(`The models of ${provider.name} are left out. ${messageOf(error)}`);
      return [];
    }
  });
  return { models: (await Promise.all(lists)).flat(), notes };
}

async function modelsOf(provider: Provider, catalog: Catalog, notes: string[]): Promise<UsableModel[]> {
  const prefix = `${provider.name}/`;
  const inSettings = [catalog.names.model ?? "", ...catalog.names.aliases.values()];
  const named = [
    ...inSettings.flatMap((name) => (name.startsWith(prefix) ? name.slice(prefix.length) : [])),
    ...Object.keys(provider.models ?? {}),
  ];
  const describe = (id: string) => catalog.describe(prefix + id);
  const server = describe("any");
  if (provider.maker) return [...new Set([...listedIds(provider), ...named])].map((id) => rowOf(describe(id), catalog));

  const listed = await listModels(server).then(
    ({ status, models }) => models ?? `it gave no list (${status})`,
    (error) => `it cannot be reached (${error.code ?? messageOf(error)})`,
  );
  if (typeof listed === "string") {
    // Most people have no Ollama.
    if (provider.name !== "ollama" || named.length > 0)
      notes.push(`Only the models in the settings are shown for ${provider.name}: ${listed}.`);
    return [...new Set(named)].map((id) => rowOf(describe(id), catalog));
  }
  // A name in the settings may lack the tag that the list gives, and its facts are under that name.
  const idOf = (entry: Listed) => named.find((id) => findListed([entry], id, provider.name)) ?? entry.id;
  const rows: UsableModel[] = [];
  for (const model of listed.map((entry) => describe(idOf(entry)))) {
    const found = await probe(model, { listed });
    if (found.takesTools !== false) rows.push(rowOf(model, catalog, found));
    else notes.push(`${model.name} is left out: it cannot call tools.`);
  }
  return rows;
}

function rowOf(named: Model, catalog: Catalog, found?: Found): UsableModel {
  const {
    name,
    provider,
    id,
    contextWindow,
    outputLimit = null,
    efforts,
    takesImages = null,
  } = withFound(named, found);
  const { isWindowAssumed, price = null, areEffortsAssumed } = catalog.factsOf(name);
  return {
    name,
    provider,
    id,
    isDefault: name === catalog.names.model,
    contextWindow: isWindowAssumed && !found?.contextWindow ? null : contextWindow,
    outputLimit,
    price,
    efforts: (areEffortsAssumed ? found?.efforts : efforts) ?? null,
    images: takesImages,
  };
}
