import type { Model } from "../../protocol/assignment.ts";
import { UsageError } from "../../protocol/errors.ts";
import type { ProviderEntry } from "../../protocol/settings-file.ts";
import type { Layer } from "./layers.ts";

export interface Provider extends ProviderEntry {
  name: string;
  api: Model["api"];
  baseUrl: string;
  apiKey?: string;
  /** Whether the settings give `baseUrl`. */
  isAddressSet?: boolean;
}

/** The built-in providers and those of the settings, which can also adjust a built-in one key by key. */
export function providersOf(layers: Layer[], env: NodeJS.ProcessEnv): Map<string, Provider> {
  const providers = new Map(builtIn(env).map((provider) => [provider.name, provider]));
  for (const { source, values } of layers) {
    for (const [name, entry] of Object.entries(values.providers ?? {})) {
      const below = providers.get(name);
      const { api, baseUrl, ...rest } = { ...below, ...entry, models: { ...below?.models, ...entry.models } };
      const fault = (text: string) => new UsageError(`${source}: providers.${name}${text}`);
      if (!api || !baseUrl)
        throw fault(` needs ${api ? "baseUrl" : "api: anthropic, openai-chat or openai-responses"}.`);
      if (entry.baseUrl && !isWebAddress(baseUrl)) throw fault(".baseUrl must start with http:// or https://.");
      // What is there instead is often the key itself, so the message does not quote it.
      if (entry.apiKeyEnv && !/^[a-z_]\w*$/i.test(entry.apiKeyEnv))
        throw fault(".apiKeyEnv must be the name of the variable that holds the key, such as LOCAL_KEY.");
      providers.set(name, { ...rest, name, api, baseUrl, isAddressSet: below?.isAddressSet || "baseUrl" in entry });
    }
  }
  for (const provider of providers.values()) provider.apiKey = variable(env, provider.apiKeyEnv ?? "");
  return providers;
}

export function isWebAddress(text: string): boolean {
  return /^https?:\/\//i.test(text) && URL.canParse(text);
}

function builtIn(env: NodeJS.ProcessEnv): Provider[] {
  return [
    {
      name: "anthropic",
      api: "anthropic",
      baseUrl: variable(env, "ANTHROPIC_BASE_URL") ?? "https://api.anthropic.com",
      apiKeyEnv: "ANTHROPIC_API_KEY",
    },
    {
      name: "openai",
      api: "openai-responses",
      baseUrl: variable(env, "OPENAI_BASE_URL") ?? "https://api.openai.com/v1",
      apiKeyEnv: "OPENAI_API_KEY",
    },
    {
      name: "openrouter",
      api: "openai-chat",
      baseUrl: "https://openrouter.ai/api/v1",
      apiKeyEnv: "OPENROUTER_API_KEY",
    },
    {
      name: "ollama",
      api: "openai-chat",
      baseUrl: ollamaUrl(variable(env, "OLLAMA_HOST") ?? ""),
      contextWindow: Number.parseInt(env.OLLAMA_CONTEXT_LENGTH ?? "", 10) || 32_768,
    },
  ];
}

/** `OLLAMA_HOST` is also where the server listens, so it may lack a scheme, a host or a port, or be `0.0.0.0`. */
function ollamaUrl(host: string): string {
  const hasScheme = host.includes("://");
  const url = URL.parse(hasScheme ? host : `http://${host.replace(/^(?=:\d+$|$)/, "127.0.0.1")}`);
  if (!url) return host;
  if (!hasScheme && !/:\d+(\/|$)/.test(host)) url.port = "11434";
  if (url.hostname === "0.0.0.0" || url.hostname === "[::]") url.hostname = "127.0.0.1";
  return `${url.href.replace(/(\/v1)?\/*$/, "")}/v1`;
}

/** A value from an `.env` file saved on Windows ends in a carriage return. */
function variable(env: NodeJS.ProcessEnv, name: string): string | undefined {
  return (Object.hasOwn(env, name) && env[name]?.trim()) || undefined;
}
