import { formatTokens } from "../../dashboard/text.ts";
import { type Catalog, defaultModel } from "../../orchestrator/settings/models.ts";
import type { Model } from "../../protocol/assignment.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { Settings } from "../../protocol/settings.ts";
import { NO_USAGE } from "../../protocol/usage.ts";
import { type Check, fault, ok, warn } from "./check.ts";
import { shownAddress, statusOf, whyUnreached } from "./reach.ts";

/** The keys, the models that a run here could use, and their providers. No other provider is contacted. */
export async function checkProviders(settings: Settings & { models: Catalog }): Promise<Check[]> {
  const { models, agents } = settings;
  const checks = [keysOf(models)];
  const used: Model[] = [];
  try {
    const model = defaultModel(settings);
    const price = models.cost(model.name, NO_USAGE) === null ? "no known price" : "a known price";
    checks.push(
      ok("Model", `${model.name}, with a window of ${formatTokens(model.contextWindow)} tokens and ${price}`),
    );
    used.push(model);
  } catch (error) {
    // A lead that another runtime runs brings its own model.
    checks.push((agents.get("lead")?.runtime ? warn : fault)("Model", messageOf(error)));
  }
  for (const { name, model, retry } of agents.values().filter(({ runtime }) => !runtime)) {
    try {
      used.push(...[model ?? [], retry.fallbackModels].flat().flatMap((name) => models.resolveOrInherit(name) ?? []));
    } catch (error) {
      checks.push(fault("Model", `The agent ${name} cannot start. ${messageOf(error)}`));
    }
  }
  for (const alias of models.names.aliases.keys()) {
    try {
      models.resolve(alias);
    } catch (error) {
      checks.push(warn("Model", `No agent can use the alias ${alias}. ${messageOf(error)}`));
    }
  }
  const oneEach = new Map(used.map((model) => [model.provider, model]));
  const keyNameOf = ({ provider }: Model) => models.providers.get(provider)?.apiKeyEnv;
  return [...checks, ...(await Promise.all(oneEach.values().map((model) => contact(model, keyNameOf(model)))))];
}

function keysOf({ providers }: Catalog): Check {
  const names = (isSet: boolean) =>
    new Set(
      providers.values().flatMap(({ apiKey, apiKeyEnv }) => (apiKeyEnv && !!apiKey === isSet ? [apiKeyEnv] : [])),
    );
  const [set, unset] = [names(true), names(false)].map((some) => [...some].join(", ") || "none");
  return ok("Keys", `set: ${set}\nnot set: ${unset}`);
}

/** Asks for the list of models, which tries the key and costs nothing. */
async function contact({ provider, api, baseUrl, apiKey }: Model, keyName: string | undefined): Promise<Check> {
  const url = new URL(baseUrl);
  const subject = `${provider} at ${shownAddress(url)}`;
  // OpenRouter lists its models to anyone.
  const path = api === "anthropic" ? "/v1/models" : provider === "openrouter" ? "/key" : "/models";
  url.pathname = url.pathname.replace(/\/*$/, path);
  const headers: Record<string, string> = api === "anthropic" ? { "anthropic-version": "2023-06-01" } : {};
  if (apiKey)
    Object.assign(headers, api === "anthropic" ? { "x-api-key": apiKey } : { authorization: `Bearer ${apiKey}` });

  try {
    const status = await statusOf(url, headers);
    const remedy = keyName ? `Set ${keyName} to a valid key.` : `Name its key in providers.${provider}.apiKeyEnv.`;
    if (status === 401) return fault("Provider", `${subject} refuses the key (401). ${remedy}`);
    if (status === 403)
      return warn("Provider", `${subject} will not list its models (403). If runs fail too: ${remedy}`);
    if (status >= 500) return fault("Provider", `${subject} is failing (${status}). Check that server, or try later.`);
    if (status >= 300)
      return warn("Provider", `${subject} lists no models (${status}). If runs fail, check its address.`);
    return ok("Provider", `${subject} answers`);
  } catch (error) {
    return fault("Provider", `${subject} cannot be reached (${whyUnreached(error)}). Start it, or check its address.`);
  }
}
