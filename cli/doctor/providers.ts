import { formatTokens } from "../../dashboard/text.ts";
import { type Catalog, defaultModel } from "../../orchestrator/settings/models/models.ts";
import { suggest } from "../../orchestrator/settings/nearest.ts";
import { askServer } from "../../orchestrator/settings/servers/ask-server.ts";
import { withFound } from "../../orchestrator/settings/servers/found.ts";
import { findListed, type Listed, listModels, onlyModel } from "../../orchestrator/settings/servers/listing.ts";
import { probe } from "../../orchestrator/settings/servers/probe.ts";
import type { Settings } from "../../orchestrator/settings/settings.ts";
import type { Model } from "../../protocol/assignment.ts";
import { endpointUrl } from "../../protocol/model-server.ts";
import { NO_USAGE } from "../../protocol/usage.ts";
import { messageOf } from "../../system/errors.ts";
import { ProxyRefusal, shownProxyFor } from "../../system/proxy.ts";
import { type Check, ok, problem, shownAddress, warn } from "./check.ts";

/** Brood's own prompt and tools take a good part of this. */
const SMALL_WINDOW = 8192;

/** The keys, the models that a run here could use, and their providers. No other provider is contacted. */
export async function checkProviders(settings: Settings & { models: Catalog }): Promise<Check[]> {
  const { models, agents } = settings;
  const checks = [keysOf(models)];
  const used: Model[] = [];
  try {
    used.push(defaultModel(settings));
  } catch (error) {
    // A lead that another runtime runs brings its own model.
    checks.push((agents.get("lead")?.runtime ? warn : problem)("Model", messageOf(error)));
  }
  for (const { name, model, retry } of agents.values().filter(({ runtime }) => !runtime)) {
    try {
      used.push(...[model ?? [], retry.fallbackModels].flat().flatMap((name) => models.resolveOrInherit(name) ?? []));
    } catch (error) {
      checks.push(problem("Model", `The agent ${name} cannot start. ${messageOf(error)}`));
    }
  }
  for (const alias of models.names.aliases.keys()) {
    try {
      models.resolve(alias);
    } catch (error) {
      checks.push(warn("Model", `No agent can use the alias ${alias}. ${messageOf(error)}`));
    }
  }
  const byProvider = Map.groupBy(
    new Map(used.map((model) => [model.name, model])).values(),
    ({ provider }) => provider,
  );
  const ofProviders = byProvider.values().map(async (served) => {
    const { check, listed } = await contact(served[0] as Model, models);
    return [...(await Promise.all(served.map((model) => checkModel(model, listed, models)))), check];
  });
  return [...checks, ...(await Promise.all(ofProviders)).flat()];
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
async function contact(model: Model, models: Catalog): Promise<{ check: Check; listed?: Listed[] }> {
  const { provider } = model;
  const url = new URL(model.baseUrl);
  const proxy = shownProxyFor(url);
  const subject = `${provider} at ${shownAddress(url)}${proxy ? `, through the proxy ${proxy},` : ""}`;
  const keyName = models.providers.get(provider)?.apiKeyEnv;
  const remedy = keyName ? `Set ${keyName} to a valid key.` : `Name its key in providers.${provider}.apiKeyEnv.`;
  const checkOf = (status: number, hasList: boolean) => {
    // Google and xAI answer a wrong key with a 400.
    if (status === 401 || (status === 400 && model.isHosted))
      return problem("Provider", `${subject} refuses the key (${status}). ${remedy}`);
    if (status === 403)
      return warn("Provider", `${subject} will not list its models (403). If runs fail too: ${remedy}`);
    if (status >= 500)
      return problem("Provider", `${subject} is failing (${status}). Check that server, or try later.`);
    if (!hasList) return warn("Provider", `${subject} lists no models (${status}). If runs fail, check its address.`);
    return ok("Provider", `${subject} answers`);
  };
  try {
    const { status, models: listed } = await listModels(model);
    // OpenRouter lists its models to anyone.
    const ofKey = provider === "openrouter" && listed && (await askServer(model, endpointUrl(model, "/key").href));
    return { check: checkOf(ofKey ? ofKey.status : status, listed !== undefined), listed };
  } catch (error) {
    const why = (error as NodeJS.ErrnoException).code ?? messageOf(error);
    const unreached = `${subject} cannot be reached (${why}). Start it, or check its address.`;
    return { check: problem("Provider", error instanceof ProxyRefusal ? error.message : unreached) };
  }
}

async function checkModel(named: Model, listed: Listed[] | undefined, models: Catalog): Promise<Check> {
  const { name, id, provider } = named;
  if (listed && !findListed(listed, id, provider)) {
    const only = onlyModel(listed);
    if (only) return warn("Model", `${name} is not what its server has loaded. Runs will get ${only.id}.`);
    const pull = provider === "ollama" ? ` To get it: ollama pull ${id}` : "";
    const ids = listed.map((each) => each.id);
    // A maker takes some names that it does not list.
    const level = named.isHosted && named.outputLimit ? warn : problem;
    return level("Model", `${name} is not among its server's models. ${suggest(id, ids)}${pull}`);
  }
  const found = listed && !named.isHosted ? await probe(named, { listed }).catch(() => undefined) : undefined;
  if (found?.takesTools === false)
    return problem("Model", `${name} cannot call tools. Pick another from \`brood models\`.`);
  const { contextWindow } = withFound(named, found);
  const isKnown = found?.contextWindow !== undefined || !models.factsOf(name).isWindowAssumed;
  const price = models.cost(name, NO_USAGE) === null ? "no known price" : "a known price";
  const text = `${name}, with ${isKnown ? "a" : "an assumed"} window of ${formatTokens(contextWindow)} tokens and ${price}`;
  if (contextWindow >= SMALL_WINDOW || !found?.advice) return ok("Model", text);
  return warn("Model", `${text}. That leaves an agent little room. ${found.advice}`);
}
