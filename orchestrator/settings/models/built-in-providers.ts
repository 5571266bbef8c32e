import { ollamaRoot } from "../../../protocol/ollama.ts";
import type { ProviderEntry } from "../settings-file.ts";
import { variable } from "../variables.ts";

export interface Provider extends ProviderEntry {
  name: string;
  api: NonNullable<ProviderEntry["api"]>;
  baseUrl: string;
  apiKey?: string;
  /** Whether the settings give `baseUrl`. */
  isAddressSet?: boolean;
  /** The built-in provider whose models it serves. */
  maker?: string;
  /** From its SDK's variables. */
  sdkHeaders?: [name: string, value: string][];
}

interface HostedProvider extends Pick<Provider, "name" | "api" | "baseUrl"> {
  /** The first of these that is set holds the key. */
  keys: [string, ...string[]];
  defaultModel: string;
  /** Whether its SDK's variables, such as `OPENAI_BASE_URL`, apply. */
  hasVariables?: boolean;
}

/** With no model set, the first of these that has a key gives it. */
// biome-ignore format: a table
export const HOSTED_PROVIDERS: HostedProvider[] = [
  { name: "anthropic", api: "anthropic", baseUrl: "https://api.anthropic.com",
    keys: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"], defaultModel: "claude-sonnet-5-6", hasVariables: true },
  { name: "openai", api: "openai-responses", baseUrl: "https://api.openai.com/v1",
    keys: ["OPENAI_API_KEY"], defaultModel: "gpt-6.2-sol", hasVariables: true },
  { name: "openrouter", api: "openai-chat", baseUrl: "https://openrouter.ai/api/v1",
    keys: ["OPENROUTER_API_KEY"], defaultModel: "anthropic/claude-sonnet-5.5" },
  { name: "google", api: "openai-chat", baseUrl: "https://generativelanguage.googleapis.com/v1beta/openai",
    keys: ["GEMINI_API_KEY", "GOOGLE_API_KEY"], defaultModel: "gemini-4-argon" },
  { name: "deepseek", api: "openai-chat", baseUrl: "https://api.deepseek.com",
    keys: ["DEEPSEEK_API_KEY"], defaultModel: "deepseek-v4-pro" },
  { name: "groq", api: "openai-chat", baseUrl: "https://api.groq.com/openai/v1",
    keys: ["GROQ_API_KEY"], defaultModel: "openai/gpt-oss-120b" },
  { name: "mistral", api: "openai-chat", baseUrl: "https://api.mistral.ai/v1",
    keys: ["MISTRAL_API_KEY"], defaultModel: "mistral-medium-latest" },
  { name: "xai", api: "openai-responses", baseUrl: "https://api.x.ai/v1",
    keys: ["XAI_API_KEY"], defaultModel: "grok-4.7" },
];

export function builtInProviders(env: NodeJS.ProcessEnv): Provider[] {
  return [
    ...HOSTED_PROVIDERS.map(({ name, api, baseUrl, keys, hasVariables }) => ({
      name,
      maker: name,
      api,
      baseUrl: (hasVariables && variable(env, `${name.toUpperCase()}_BASE_URL`)) || baseUrl,
      apiKeyEnv: keys.find((key) => variable(env, key)) ?? keys[0],
      sdkHeaders: hasVariables ? sdkHeaders(name, env) : undefined,
    })),
    {
      name: "ollama",
      api: "openai-chat",
      baseUrl: ollamaUrl(variable(env, "OLLAMA_HOST") ?? ""),
      contextWindow: Number.parseInt(env.OLLAMA_CONTEXT_LENGTH ?? "", 10) || undefined,
    },
  ];
}

function sdkHeaders(name: string, env: NodeJS.ProcessEnv): [string, string][] {
  const lines = variable(env, `${name.toUpperCase()}_CUSTOM_HEADERS`)?.matchAll(/^([^:\n]*):(.*)/gm) ?? [];
  const account = { "openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID" };
  return [
    ...Object.entries(name === "openai" ? account : {}).flatMap(([header, key]): [string, string][] => {
      const value = variable(env, key);
      return value ? [[header, value]] : [];
    }),
    ...Array.from(lines, ([, header = "", value = ""]): [string, string] => [header, value]),
  ];
}

/** `OLLAMA_HOST` is also where the server listens, so it may lack a scheme, a host or a port, or be `0.0.0.0`. */
function ollamaUrl(host: string): string {
  const hasScheme = host.includes("://");
  const url = URL.parse(hasScheme ? host : `http://${host.replace(/^(?=:\d+$|$)/, "127.0.0.1")}`);
  if (!url) return host;
  if (!hasScheme && !/:\d+(\/|$)/.test(host)) url.port = "11434";
  if (url.hostname === "0.0.0.0" || url.hostname === "[::]") url.hostname = "127.0.0.1";
  return `${ollamaRoot(url.href)}/v1`;
}
