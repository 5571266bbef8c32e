import type { Layer } from "../layers.ts";
import { keysInHeaders } from "../secret-candidates.ts";

/** Each provider's usual variables, and how the bare names of its models begin. */
const PROVIDERS = [
  { name: /^(anthropic|claude)/i, variables: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_OAUTH_TOKEN"] },
  { name: /^(openai|gpt|codex|o\d)/i, variables: ["OPENAI_API_KEY"] },
  { name: /^openrouter/i, variables: ["OPENROUTER_API_KEY"] },
  { name: /^(google|gemini)/i, variables: ["GEMINI_API_KEY", "GOOGLE_API_KEY"] },
  { name: /^deepseek/i, variables: ["DEEPSEEK_API_KEY"] },
  { name: /^groq/i, variables: ["GROQ_API_KEY"] },
  { name: /^(mistral|codestral|devstral)/i, variables: ["MISTRAL_API_KEY"] },
  { name: /^(xai|grok)/i, variables: ["XAI_API_KEY"] },
  { name: /^azure/i, variables: ["AZURE_OPENAI_API_KEY"] },
  { name: /^(amazon-)?bedrock/i, variables: ["AWS_BEARER_TOKEN_BEDROCK"] },
  { name: /^vercel/i, variables: ["AI_GATEWAY_API_KEY"] },
  { name: /^(moonshot|kimi)/i, variables: ["MOONSHOT_API_KEY", "KIMI_API_KEY"] },
  { name: /^(zai|glm)/i, variables: ["ZAI_API_KEY"] },
  { name: /^(qwen|dashscope)/i, variables: ["DASHSCOPE_API_KEY"] },
  ...["baseten", "cerebras", "cohere", "fireworks", "minimax", "nvidia", "opencode", "together"].map((name) => ({
    name: new RegExp(`^${name}`, "i"),
    variables: [`${name.toUpperCase()}_API_KEY`],
  })),
];

/** For a provider's name, or a model's bare one. */
export function usualKeyVariables(name: string): string[] {
  return PROVIDERS.find((provider) => provider.name.test(name))?.variables ?? [];
}

/** The variables that may hold a provider's key, whether or not that provider is used or trusted. */
export function keyVariablesOf(layers: Layer[]): string[] {
  const named = layers.flatMap(({ values }) => Object.values(values.providers ?? {}));
  return [
    ...new Set([
      ...PROVIDERS.flatMap(({ variables }) => variables),
      ...named.flatMap(({ apiKeyEnv, headers }) => [apiKeyEnv ?? [], keysInHeaders(headers)].flat()),
    ]),
  ];
}

/**
 * An environment with none of these keys, also not under another name. The variables in `passed` stay.
 * `host` has the keys that Brood itself uses, where those are not in `env`.
 */
export function withoutKeys(
  env: NodeJS.ProcessEnv,
  keyVariables: string[],
  passed: string[] = [],
  host = env,
): NodeJS.ProcessEnv {
  const valuesOf = (names: string[]) =>
    names.flatMap((name) => [env, host].flatMap((each) => each[name]?.trim() || []));
  // A shorter key is a stand-in for a local server, such as "ollama": a word that any variable may hold.
  const keys = valuesOf(keyVariables).filter((key) => key.length >= 12 && !valuesOf(passed).includes(key));
  const isKey = (name: string, value = "") => keyVariables.includes(name) || keys.some((key) => value.includes(key));
  return Object.fromEntries(
    Object.entries(env).filter(([name, value]) => passed.includes(name) || !isKey(name, value)),
  );
}

/** For git, in a run whose settings are not at hand. */
export const runEnvironment = (env: NodeJS.ProcessEnv, started: { keyVariables?: string[] }) =>
  withoutKeys(env, started.keyVariables ?? keyVariablesOf([]));
