import type { Price } from "../../protocol/settings-file.ts";
import type { Tokens } from "../../protocol/usage.ts";
import type { Provider } from "./providers.ts";

export interface ModelFacts {
  contextWindow: number;
  /** In USD. Absent when the model has no price. */
  cost?: (tokens: Tokens) => number | null;
}

const HOSTED = ["anthropic", "openai", "openrouter"];

/** Too small a guess only compacts early. Too large a one costs a refused request. */
const ASSUMED_WINDOW = { claudeOrGpt: 200_000, other: 128_000 };

/** What is known of each model: from the settings, or else from the published data on hosted ones. */
export async function loadModelFacts(providers: Provider[]): Promise<(provider: Provider, id: string) => ModelFacts> {
  const data = providers.some(isHosted) ? await import("@pydantic/genai-prices") : undefined;

  return (provider, id) => {
    const host = HOSTED.includes(provider.name) ? { providerId: provider.name } : { providerApiUrl: provider.baseUrl };
    const publisher = isHosted(provider) ? data?.findProvider(host) : undefined;
    const quote = (usage: Record<string, number>) =>
      publisher && data?.calcPrice(usage, id, { providerId: publisher.id });
    const published = quote({});
    const { contextWindow, price } = { ...provider, ...provider.models?.[id] };
    const assumed = /(^|\/)(claude|gpt)-/.test(id) && publisher ? ASSUMED_WINDOW.claudeOrGpt : ASSUMED_WINDOW.other;
    const facts = { contextWindow: contextWindow ?? published?.model.context_window ?? assumed };
    if (price) return { ...facts, cost: (tokens) => costAt(price, tokens) };
    return published ? { ...facts, cost: (tokens) => quote(usageOf(tokens))?.total_price ?? null } : facts;
  };
}

function isHosted({ name, apiKey, baseUrl }: Provider): boolean {
  return apiKey !== undefined && (HOSTED.includes(name) || baseUrl.startsWith("https:"));
}

function costAt(price: Price, { input, cachedInput, cacheWrite, output }: Tokens): number {
  const fresh = Math.max(0, input - cachedInput - cacheWrite);
  const cached = cachedInput * (price.cachedInput ?? price.input) + cacheWrite * (price.cacheWrite ?? price.input);
  return (fresh * price.input + cached + output * price.output) / 1e6;
}

function usageOf({ input, cachedInput, cacheWrite, output }: Tokens): Record<string, number> {
  return {
    // The library throws when a server's cache counts exceed its input count.
    input_tokens: Math.max(input, cachedInput + cacheWrite),
    cache_read_tokens: cachedInput,
    cache_write_tokens: cacheWrite,
    output_tokens: output,
  };
}
