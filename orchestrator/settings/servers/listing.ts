import { endpointUrl, type Server } from "../../../protocol/model-server.ts";
import { askServer } from "./ask-server.ts";

/** One model in a server's list. Each kind of server has its own field for the window. */
interface ListedEntry {
  id?: unknown;
  aliases?: string[];
  owned_by?: string;
  meta?: { n_ctx?: number }; // llama-server
  max_model_len?: number; // vLLM
  max_input_tokens?: number; // Anthropic
  context_length?: number; // OpenRouter, Together
  context_window?: number; // Groq
}

interface Answer {
  data?: ListedEntry[] | null;
  has_more?: boolean;
  models?: { model?: string; capabilities?: string[] }[];
}

export interface Listed {
  id: string;
  aliases: string[];
  contextWindow?: number;
  takesImages?: boolean;
  isLlamaServer: boolean;
}

/** `models` is absent when the server gave no list. */
export async function listModels(server: Server, signal?: AbortSignal): Promise<{ status: number; models?: Listed[] }> {
  const address = endpointUrl(server, server.api === "anthropic" ? "/v1/models" : "/models");
  let { status, json } = await askServer<Answer>(server, address.href, { signal });
  if (json?.has_more) {
    address.searchParams.set("limit", "1000");
    ({ status, json } = await askServer<Answer>(server, address.href, { signal }));
  }
  // Together gives the bare list, and Ollama null for an empty one.
  const entries: unknown = Array.isArray(json) ? json : json?.data === null ? [] : json?.data;
  if (!Array.isArray(entries)) return { status };
  return { status, models: entries.flatMap((entry) => (typeof entry?.id === "string" ? listedAs(entry, json) : [])) };
}

function listedAs(entry: ListedEntry & { id: string }, answer: Answer | undefined): Listed {
  const { id, aliases, meta, max_model_len, max_input_tokens, context_length, context_window } = entry;
  const isLlamaServer = entry.owned_by === "llamacpp";
  const capabilities = isLlamaServer ? answer?.models?.find(({ model }) => model === id)?.capabilities : undefined;
  return {
    id: id.replace(/^models\/(?=gem)/, ""), // As Google lists them.
    aliases: Array.isArray(aliases) ? aliases : [],
    contextWindow: [meta?.n_ctx, max_model_len, max_input_tokens, context_length, context_window].find(isSize),
    takesImages: capabilities?.includes("multimodal"),
    isLlamaServer,
  };
}

export const isSize = (value: unknown): value is number => Number.isSafeInteger(value) && Number(value) > 0;

/** Ollama fills in a tag, Anthropic a date, and OpenRouter takes a variant such as `:nitro` after any id. */
export function findListed(models: Listed[], wanted: string, provider: string): Listed | undefined {
  const id = (provider === "openrouter" ? wanted.replace(/:\w+$/, "") : wanted).toLowerCase();
  const isMeant = (name: string) => name === id || name.replace(/:latest$|-\d{8}$/, "") === id;
  return models.find(
    (model) => model.id === wanted || [model.id, ...model.aliases].some((name) => isMeant(String(name).toLowerCase())),
  );
}

/** The model that a request for any name gets, as at a llama-server that has loaded one. */
export const onlyModel = (models: Listed[]) =>
  models.length === 1 && models[0]?.isLlamaServer ? models[0] : undefined;
