import type { Model } from "../../../protocol/assignment.ts";
import type { Tokens } from "../../../protocol/usage.ts";
import { UsageError } from "../../../system/errors.ts";
import type { Findings } from "../findings.ts";
import type { Layer } from "../layers.ts";
import { suggest } from "../nearest.ts";
import type { Kept, ModelCatalog, Settings } from "../settings.ts";
import { HOSTED_PROVIDERS, type Provider } from "./built-in-providers.ts";
import { factsOf, type ModelFacts } from "./model-facts.ts";
import { ModelNames, providerOf } from "./model-names.ts";
import { usualKeyVariables } from "./provider-keys.ts";
import { headersOf, isWebAddress, providersOf } from "./providers.ts";

const DEFAULTS = HOSTED_PROVIDERS.map(({ name, defaultModel }) => `${name}/${defaultModel}`);

/** The model of a top-level agent that names none. */
export function defaultModel({ model, models }: Pick<Settings, "model" | "models">): Model {
  if (model) return models.resolve(model);
  throw new UsageError(
    "There is no model to use. Set ANTHROPIC_API_KEY, OPENAI_API_KEY or OPENROUTER_API_KEY, or another provider's key, " +
      "or name a local model with --model ollama/NAME. `brood models` lists them, and `brood demo` needs none.",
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
  readonly #named: (string | undefined)[];
  readonly #env: NodeJS.ProcessEnv;
  readonly #conditions: Conditions;
  /** An agent's model is looked up several times in each turn. */
  readonly #resolved = new Map<string, Model>();

  constructor(layers: Layer[], env: NodeJS.ProcessEnv, conditions: Conditions, findings: Findings) {
    const providers = providersOf(layers, env);
    const byKey = DEFAULTS.find((name) => {
      const { maker, name: own, apiKey } = providers.get(providerOf(name) ?? "") ?? {};
      return apiKey && maker === own;
    });
    this.names = new ModelNames(layers, conditions.kept.model ?? byKey, findings);
    this.providers = providers;
    const written = layers.flatMap(({ values }) => Object.keys(values.providers ?? {}));
    this.#named = [...written, this.names.model].map(providerOf);
    this.#env = env;
    this.#conditions = conditions;
    this.hosts = Object.fromEntries(
      Array.from(providers, ([name, each]) => [
        name,
        (!each.isAddressSet && conditions.kept.hosts?.[name]) || hostOf(each),
      ]),
    );
  }

  resolve(name: string): Model {
    const known = this.#resolved.get(name);
    if (known) return known;
    const model = this.describe(name);
    const { provider, id } = this.locate(name);
    // OpenRouter reports what each request cost.
    if (this.#conditions.hasCostLimit && !factsOf(provider, id).cost && provider.maker !== "openrouter")
      throw new UsageError(
        `A cost limit needs a price, and none is known for ${model.name}. Set providers.${provider.name}.models.${id}.price ` +
          "to { input, output } in USD a million tokens, or set limits.tokens instead.",
      );
    this.#resolved.set(name, model);
    return model;
  }

  /** As `resolve`, but with no regard to a cost limit. */
  describe(name: string): Model {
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
    const headers = headersOf(provider, this.#env);
    return {
      name: fullName,
      provider: provider.name,
      id,
      api,
      baseUrl,
      apiKey,
      headers,
      ...factsOf(provider, id).abilities,
    };
  }

  factsOf(name: string): ModelFacts {
    const { provider, id } = this.locate(name);
    return factsOf(provider, id);
  }

  resolveOrInherit(name: string): Model | undefined {
    const fullName = this.names.ofAgent(name);
    return fullName === undefined ? undefined : this.resolve(fullName);
  }

  isOffered(name: string): boolean {
    return (
      this.names.own.aliases.has(name.toLowerCase()) || this.#named.includes(providerOf(this.names.fullName(name)))
    );
  }

  keyVariablesOf(name: string): string[] {
    const { prefix, provider } = this.#split(name);
    return [provider?.apiKeyEnv ?? [], usualKeyVariables(prefix)].flat();
  }

  cost(name: string, tokens: Tokens, reported?: number): number | null {
    const { provider, id } = this.#split(name);
    const facts = provider && factsOf(provider, id);
    return (facts?.isPriceSet ? undefined : reported) ?? facts?.cost?.(tokens) ?? null;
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
