import { createRequire } from "node:module";
import type * as GenaiPrices from "@pydantic/genai-prices";
import ms, { type StringValue } from "ms";
import type { Model } from "../../../protocol/assignment.ts";
import { EFFORTS } from "../../../protocol/effort.ts";
import type { Tokens } from "../../../protocol/usage.ts";
import type { Provider } from "./built-in-providers.ts";
import { CATALOGUE, type CatalogueEntry } from "./catalogue.ts";
import { costAt, type TieredPrice } from "./prices.ts";
import { makerAt } from "./providers.ts";

type Abilities = Omit<Model, "name" | "provider" | "id" | "api" | "baseUrl">;

export interface ModelFacts {
  abilities: Abilities;
  /** Whether these are no more than a guess. */
  isWindowAssumed: boolean;
  areEffortsAssumed: boolean;
  price?: TieredPrice;
  isPriceSet: boolean;
  /** In USD. Absent when the model has no price. */
  cost?: (tokens: Tokens) => number | null;
}

/** Too small a guess only compacts early. Too large a one costs a refused request. */
const ASSUMED_WINDOW = { claudeOrGpt: 200_000, ollama: 32_768, other: 128_000 };
/** These think by a budget of tokens, and refuse a level. */
const OLDER_CLAUDE = /claude-(3|[a-z]+-4(-[015])?(-\d{8})?$)/;

/** What is known of a model before its server is asked: from the settings, or else from published data. */
export function factsOf(provider: Provider, id: string): ModelFacts {
  const set = { ...provider, ...provider.models?.[id] };
  const listed = listedFacts(provider, id);
  const other = listed || (set.price && set.contextWindow) ? undefined : otherPublisher(provider, id);
  const known = set.contextWindow ?? listed?.contextWindow ?? other?.contextWindow;
  const price = set.price ?? listed?.price;
  return {
    abilities: {
      contextWindow: known ?? assumedWindow(provider, id),
      isWindowSet: set.contextWindow !== undefined,
      isHosted: listed !== undefined || makerAt(provider.baseUrl) !== undefined,
      // Groq's own default is too small for a model that thinks.
      needsOutputLimit: provider.api === "anthropic" || provider.maker === "groq",
      cacheTtlMs: cacheTtlOf(provider),
      outputLimit: listed?.outputLimit,
      efforts: listed?.efforts ?? (provider.api === "anthropic" ? claudeEfforts(id) : undefined),
      takesImages: listed?.takesImages,
    },
    isWindowAssumed: known === undefined,
    areEffortsAssumed: !listed,
    price,
    isPriceSet: set.price !== undefined,
    cost: price ? (tokens) => costAt(price, tokens) : other?.cost,
  };
}

function cacheTtlOf({ maker, cacheTtl = maker === "anthropic" ? "5m" : null }: Provider): number | undefined {
  return cacheTtl === null ? undefined : Math.ceil(ms(cacheTtl as StringValue));
}

export const listedIds = ({ maker = "" }: Provider) => Object.keys(CATALOGUE[maker] ?? {});

function listedFacts({ maker = "" }: Provider, id: string): CatalogueEntry | undefined {
  const listed = CATALOGUE[maker];
  return listed && Object.hasOwn(listed, id) ? listed[id] : undefined;
}

function assumedWindow({ name, maker }: Provider, id: string): number {
  if (name === "ollama") return ASSUMED_WINDOW.ollama;
  return maker && /(^|\/)(claude|gpt)-/.test(id) ? ASSUMED_WINDOW.claudeOrGpt : ASSUMED_WINDOW.other;
}

const claudeEfforts = (id: string) => (OLDER_CLAUDE.test(id) ? [] : EFFORTS.filter((level) => level !== "minimal"));

/** The catalogue has only the built-in providers' present models. This data, loaded on first use, has others. */
function otherPublisher({ name, maker, apiKey, baseUrl }: Provider, id: string) {
  if (apiKey === undefined || !(maker || baseUrl.startsWith("https:"))) return undefined;
  const data: typeof GenaiPrices = createRequire(import.meta.url)("@pydantic/genai-prices");
  const publisher = data.findProvider(maker === name ? { providerId: name } : { providerApiUrl: baseUrl });
  const quote = (usage: Record<string, number>) => publisher && data.calcPrice(usage, id, { providerId: publisher.id });
  const published = quote({});
  if (!published) return undefined;
  return {
    contextWindow: published.model.context_window,
    cost: ({ input, cachedInput, cacheWrite, output }: Tokens) =>
      quote({
        // The library throws when a server's cache counts exceed its input count.
        input_tokens: Math.max(input, cachedInput + cacheWrite),
        cache_read_tokens: cachedInput,
        cache_write_tokens: cacheWrite,
        output_tokens: output,
      })?.total_price ?? null,
  };
}
