import type { Model } from "../../protocol/assignment.ts";
import { UsageError } from "../../protocol/errors.ts";
import type { Kept, ModelCatalog, Settings } from "../../protocol/settings.ts";
import type { Tokens } from "../../protocol/usage.ts";
import type { Findings } from "./findings.ts";
import type { Layer } from "./layers.ts";
import { ModelNames, providerOf } from "./model-names.ts";
import { suggest } from "./nearest.ts";
import { loadModelFacts, type ModelFacts } from "./prices.ts";
import { usualKeyVariables } from "./provider-keys.ts";
import { isWebAddress, type Provider, providersOf } from "./providers.ts";

/** With no model set, the first of these whose provider has a key. */
const DEFAULTS = ["anthropic/claude-sonnet-5-6", "openai/gpt-6.2-sol", "openrouter/anthropic/claude-sonnet-5.5"];

/** The model of a top-level agent that names none. */
export function defaultModel({ model, models }: Pick<Settings, "model" | "models">): Model {
  if (model) return models.resolve(model);
  throw new UsageError(
    "There is no model to use. Set ANTHROPIC_API_KEY, OPENAI_API_KEY or OPENROUTER_API_KEY, or name a local model " +
      "with --model ollama/NAME. `brood demo` needs neither.",
  );
}

const hostOf = ({ baseUrl }: Provider) => URL.parse(baseUrl)?.hostname ?? "";

interface Conditions {
  hasCostLimit: boolean;
  /** Providers that the project defines or adjusts, and that wait for `brood trust`. */
  untrusted: string[];
  kept: Kept;
}

export class Catalog implements ModelCatalog {
  readonly names: ModelNames;
  readonly providers: Map<string, Provider>;
  /** A variable that another shell has or lacks moves no conversation. An address in the settings does. */
  readonly hosts: Record<string, string>;
  readonly #factsOf: (provider: Provider, id: string) => ModelFacts;
  readonly #conditions: Conditions;

  static async load(layers: Layer[], env: NodeJS.ProcessEnv, conditions: Conditions, findings: Findings) {
    const providers = providersOf(layers, env);
    const byDefault = conditions.kept.model ?? DEFAULTS.find((name) => providers.get(providerOf(name) ?? "")?.apiKey);
    const names = new ModelNames(layers, byDefault, findings);
    return new Catalog(names, providers, await loadModelFacts([...providers.values()]), conditions);
  }

  private constructor(
    names: ModelNames,
    providers: Map<string, Provider>,
    factsOf: (provider: Provider, id: string) => ModelFacts,
    conditions: Conditions,
  ) {
    this.names = names;
    this.providers = providers;
    this.#factsOf = factsOf;
    this.#conditions = conditions;
    this.hosts = Object.fromEntries(
      Array.from(providers, ([name, each]) => [
        name,
        (!each.isAddressSet && conditions.kept.hosts?.[name]) || hostOf(each),
      ]),
    );
  }

  resolve(name: string): Model {
    const { provider, id } = this.locate(name);
    const { api, baseUrl, apiKey, apiKeyEnv } = provider;
    const fullName = `${provider.name}/${id}`;
    if (apiKeyEnv && !apiKey) throw new UsageError(`The model ${fullName} needs a key. Set ${apiKeyEnv}.`);
    if (apiKey && /[^ -~]/.test(apiKey))
      throw new UsageError(`${apiKeyEnv} holds a line break or another character that no key has. Set it again.`);
    const variable = provider.name === "ollama" ? "OLLAMA_HOST" : `${provider.name.toUpperCase()}_BASE_URL`;
    if (!isWebAddress(baseUrl))
      throw new UsageError(`${variable} must be an address that starts with http:// or https://.`);
    const host = this.hosts[provider.name];
    if (host !== hostOf(provider))
      throw new UsageError(
        `For this run ${provider.name} was at ${host}, and now it is at ${hostOf(provider)}. Set ${variable} as it was, or move the run with --model.`,
      );
    const { contextWindow, cost } = this.#factsOf(provider, id);
    if (this.#conditions.hasCostLimit && !cost)
      throw new UsageError(
        `A cost limit needs a price, and none is known for ${fullName}. Set providers.${provider.name}.models.${id}.price ` +
          "to { input, output } in USD a million tokens, or set limits.tokens instead.",
      );
    return { name: fullName, provider: provider.name, id, api, baseUrl, apiKey, contextWindow };
  }

  resolveOrInherit(name: string): Model | undefined {
    const fullName = this.names.ofAgent(name);
    return fullName === undefined ? undefined : this.resolve(fullName);
  }

  keyVariablesOf(name: string): string[] {
    const { prefix, provider } = this.#split(name);
    return [provider?.apiKeyEnv ?? [], usualKeyVariables(prefix)].flat();
  }

  cost(name: string, tokens: Tokens): number | null {
    const { provider, id } = this.#split(name);
    return (provider && this.#factsOf(provider, id).cost?.(tokens)) ?? null;
  }

  /** The provider and the id that a name stands for, whether or not its key is set. */
  locate(name: string): { provider: Provider; id: string } {
    const { prefix, provider, id } = this.#split(name);
    if (this.awaitsTrust(name))
      throw new UsageError(
        `This project has its own settings for the provider "${prefix}". To use it, run \`brood trust\`.`,
      );
    if (provider && id) return { provider, id };
    if (id)
      throw new UsageError(
        `Unknown provider "${prefix}" in the model ${prefix}/${id}. ${suggest(prefix, [...this.providers.keys()])} ` +
          "Others go under providers in the settings.",
      );
    throw new UsageError(
      `Unknown model "${name}". Write it as provider/id, such as ${DEFAULTS[0]}, or add it to modelAliases.`,
    );
  }

  awaitsTrust(name: string): boolean {
    const { prefix, provider } = this.#split(name);
    return this.#conditions.untrusted.includes(provider?.name ?? prefix);
  }

  #split(name: string) {
    const [prefix = "", ...rest] = this.names.fullName(name).split("/");
    return {
      prefix,
      provider: this.providers.get(prefix) ?? this.providers.get(prefix.toLowerCase()),
      id: rest.join("/"),
    };
  }
}
