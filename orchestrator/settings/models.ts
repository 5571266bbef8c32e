import type { Model } from "../../protocol/assignment.ts";
import { UsageError } from "../../protocol/errors.ts";
import type { ModelCatalog, Settings } from "../../protocol/settings.ts";
import type { Tokens } from "../../protocol/usage.ts";
import { type Layer, lastOf } from "./layers.ts";
import { suggest } from "./nearest.ts";
import { loadModelFacts, type ModelFacts } from "./prices.ts";
import { isWebAddress, type Provider, providersOf } from "./providers.ts";

const FAMILIES = new Map([
  ["sonnet", "anthropic/claude-sonnet-5-6"],
  ["opus", "anthropic/claude-opus-5-6"],
  ["haiku", "anthropic/claude-haiku-5-5"],
  ["fable", "anthropic/claude-fable-5-2"],
]);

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

interface Conditions {
  hasCostLimit: boolean;
  /** Providers that the project defines and that wait for `brood trust`. */
  untrusted: string[];
}

export class Catalog implements ModelCatalog {
  /** The run's model, as `provider/id` if it can be read as one. */
  readonly model: string | undefined;
  readonly providers: Map<string, Provider>;
  readonly aliases: Map<string, string>;
  readonly #factsOf: (provider: Provider, id: string) => ModelFacts;
  readonly #conditions: Conditions;

  static async load(layers: Layer[], env: NodeJS.ProcessEnv, conditions: Conditions): Promise<Catalog> {
    const providers = providersOf(layers, env);
    return new Catalog(layers, providers, await loadModelFacts([...providers.values()]), conditions);
  }

  private constructor(
    layers: Layer[],
    providers: Map<string, Provider>,
    factsOf: (provider: Provider, id: string) => ModelFacts,
    conditions: Conditions,
  ) {
    const aliases = layers.flatMap(({ values }) => Object.entries(values.modelAliases ?? {}));
    this.aliases = new Map(aliases.map(([alias, name]) => [alias.toLowerCase(), name]));
    this.#factsOf = factsOf;
    this.#conditions = conditions;
    this.providers = providers;
    const chosen = lastOf(layers, ({ model }) => model);
    this.model = chosen ? this.#fullName(chosen) : DEFAULTS.find((name) => this.#split(name).provider?.apiKey);
  }

  resolve(name: string): Model {
    const { provider, id } = this.locate(name);
    const { api, baseUrl, apiKey, apiKeyEnv } = provider;
    const fullName = `${provider.name}/${id}`;
    if (apiKeyEnv && !apiKey) throw new UsageError(`The model ${fullName} needs a key. Set ${apiKeyEnv}.`);
    if (apiKey && /[^ -~]/.test(apiKey))
      throw new UsageError(`${apiKeyEnv} holds a line break or another character that no key has. Set it again.`);
    if (!isWebAddress(baseUrl)) {
      const variable = provider.name === "ollama" ? "OLLAMA_HOST" : `${provider.name.toUpperCase()}_BASE_URL`;
      throw new UsageError(`${variable} must be an address that starts with http:// or https://.`);
    }
    const { contextWindow, cost } = this.#factsOf(provider, id);
    if (this.#conditions.hasCostLimit && !cost)
      throw new UsageError(
        `A cost limit needs a price, and none is known for ${fullName}. Set providers.${provider.name}.models.${id}.price ` +
          "to { input, output } in USD a million tokens, or set limits.tokens instead.",
      );
    return { name: fullName, provider: provider.name, id, api, baseUrl, apiKey, contextWindow };
  }

  resolveOrInherit(name: string): Model | undefined {
    if (name.includes("/")) return this.resolve(name);
    // A key that happens to be set must not send a run on another provider to Anthropic.
    if (!this.aliases.has(name.toLowerCase()) && !this.model?.startsWith("anthropic/")) return undefined;
    try {
      return this.resolve(name);
    } catch {
      return undefined;
    }
  }

  cost(name: string, tokens: Tokens): number | null {
    const { provider, id } = this.#split(name);
    return (provider && this.#factsOf(provider, id).cost?.(tokens)) ?? null;
  }

  /** The provider and the id that a name stands for, whether or not its key is set. */
  locate(name: string): { provider: Provider; id: string } {
    const { prefix, provider, id } = this.#split(name);
    if (provider && id) return { provider, id };
    if (this.awaitsTrust(name))
      throw new UsageError(`The provider "${prefix}" is this project's own. To use it, run \`brood trust\`.`);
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
    return !provider && this.#conditions.untrusted.includes(prefix);
  }

  #split(name: string) {
    const [prefix = "", ...rest] = this.#fullName(name).split("/");
    return {
      prefix,
      provider: this.providers.get(prefix) ?? this.providers.get(prefix.toLowerCase()),
      id: rest.join("/"),
    };
  }

  #fullName(written: string): string {
    const name = this.aliases.get(written.trim().toLowerCase()) ?? written.trim();
    return FAMILIES.get(name.toLowerCase()) ?? (/^claude-[^/]+$/.test(name) ? `anthropic/${name}` : name);
  }
}
