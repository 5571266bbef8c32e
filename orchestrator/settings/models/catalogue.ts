import type { Api, Model as Published } from "@earendil-works/pi-ai";
import { getSupportedThinkingLevels } from "@earendil-works/pi-ai/models";
import { ANTHROPIC_MODELS } from "@earendil-works/pi-ai/providers/anthropic.models";
import { DEEPSEEK_MODELS } from "@earendil-works/pi-ai/providers/deepseek.models";
import { GOOGLE_MODELS } from "@earendil-works/pi-ai/providers/google.models";
import { GROQ_MODELS } from "@earendil-works/pi-ai/providers/groq.models";
import { MISTRAL_MODELS } from "@earendil-works/pi-ai/providers/mistral.models";
import { OPENAI_MODELS } from "@earendil-works/pi-ai/providers/openai.models";
import { OPENROUTER_MODELS } from "@earendil-works/pi-ai/providers/openrouter.models";
import { XAI_MODELS } from "@earendil-works/pi-ai/providers/xai.models";
import type { Effort } from "../../../protocol/effort.ts";
import type { TieredPrice } from "./prices.ts";

// The build runs this file and bundles only its result, so pi-ai is not installed with Brood: see scripts/bundle.ts.

export interface CatalogueEntry {
  contextWindow: number;
  outputLimit: number;
  efforts: Effort[];
  takesImages: boolean;
  price?: TieredPrice;
}

/** By provider, and then by id. */
export const CATALOGUE: Record<string, Record<string, CatalogueEntry>> = {
  anthropic: entriesOf(ANTHROPIC_MODELS),
  openai: entriesOf(OPENAI_MODELS),
  openrouter: entriesOf(OPENROUTER_MODELS),
  google: entriesOf(GOOGLE_MODELS),
  deepseek: entriesOf(DEEPSEEK_MODELS),
  groq: entriesOf(GROQ_MODELS),
  mistral: entriesOf(MISTRAL_MODELS),
  xai: entriesOf(XAI_MODELS),
};

function entriesOf(models: Record<string, Published<Api>>): Record<string, CatalogueEntry> {
  return Object.fromEntries(
    Object.values(models).map((model) => [
      model.id,
      {
        contextWindow: model.contextWindow,
        outputLimit: model.maxTokens,
        efforts: effortsOf(model),
        takesImages: model.input.includes("image"),
        price: priceOf(model),
      },
    ]),
  );
}

function effortsOf(model: Published<Api>): Effort[] {
  if (!model.reasoning) return [];
  const levels = getSupportedThinkingLevels(model).map((level) => (level === "off" ? "none" : level));
  if (model.provider !== "anthropic") return levels;
  // Older Claude models think by a budget of tokens and have no levels, and Anthropic's API has no `minimal`.
  return model.compat && "forceAdaptiveThinking" in model.compat ? levels.filter((level) => level !== "minimal") : [];
}

function priceOf({ id, provider, cost }: Published<Api>): TieredPrice | undefined {
  // A router costs what the model that it picks does.
  if (provider === "openrouter" && cost.input <= 0 && !/[:/]free$/.test(id)) return undefined;
  // A cache price of zero means that there is none.
  const rates = ({ input, output, cacheRead, cacheWrite }: Omit<typeof cost, "tiers">) => ({
    input,
    cachedInput: cacheRead || undefined,
    cacheWrite: cacheWrite || undefined,
    output,
  });
  return { ...rates(cost), tiers: cost.tiers?.map((tier) => ({ above: tier.inputTokensAbove, ...rates(tier) })) };
}
