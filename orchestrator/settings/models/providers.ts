import { UsageError, within } from "../../../system/errors.ts";
import type { Layer } from "../layers.ts";
import { expandVariables, variable } from "../variables.ts";
import { builtInProviders, HOSTED_PROVIDERS, type Provider } from "./built-in-providers.ts";

/** People give their own servers the other makers' names, and such a server must not get that maker's key. */
const ALWAYS_ADJUSTED = ["anthropic", "openai", "openrouter", "ollama"];
/** The request itself decides these. */
const RESERVED_HEADERS = /^(content-(length|encoding)|transfer-encoding|accept-encoding|connection)$/;

/** The built-in providers and those of the settings, which can also adjust a built-in one key by key. */
export function providersOf(layers: Layer[], env: NodeJS.ProcessEnv): Map<string, Provider> {
  const builtIn = builtInProviders(env);
  const providers = new Map(builtIn.map((provider) => [provider.name, provider]));
  for (const { source, values } of layers) {
    for (const [name, entry] of Object.entries(values.providers ?? {})) {
      const known = providers.get(name);
      const isNew = entry.api && entry.baseUrl && known && builtIn.includes(known) && !ALWAYS_ADJUSTED.includes(name);
      const below = isNew && makerAt(entry.baseUrl) !== name ? undefined : known;
      const { api, baseUrl, ...rest } = {
        ...below,
        ...entry,
        headers: { ...below?.headers, ...entry.headers },
        models: { ...below?.models, ...entry.models },
      };
      const problem = (text: string) => new UsageError(`${source}: providers.${name}${text}`);
      if (!api || !baseUrl)
        throw problem(` needs ${api ? "baseUrl" : "api: anthropic, openai-chat or openai-responses"}.`);
      if (entry.baseUrl && !isWebAddress(baseUrl)) throw problem(".baseUrl must start with http:// or https://.");
      // What is there instead is often the key itself, so the message does not quote it.
      if (entry.apiKeyEnv && !/^[a-z_]\w*$/i.test(entry.apiKeyEnv))
        throw problem(".apiKeyEnv must be the name of the variable that holds the key, such as LOCAL_KEY.");
      providers.set(name, { ...rest, name, api, baseUrl, isAddressSet: below?.isAddressSet || "baseUrl" in entry });
    }
  }
  for (const provider of providers.values()) {
    provider.apiKey = variable(env, provider.apiKeyEnv ?? "");
    provider.maker ??= makerAt(provider.baseUrl);
  }
  return providers;
}

const MAKER_BY_HOST = new Map(HOSTED_PROVIDERS.map(({ name, baseUrl }) => [new URL(baseUrl).host, name]));

export const makerAt = (address = "") => MAKER_BY_HOST.get(URL.parse(address)?.host ?? "");

/** Throws for one that cannot be sent. No message quotes a value, which may be a key. */
export function headersOf({ name, sdkHeaders = [], headers = {} }: Provider, env: NodeJS.ProcessEnv) {
  const written = Object.entries(headers).map(([header, value]) => [
    header,
    within(`providers.${name}.headers.${header}`, () => expandVariables(value, env)),
  ]);
  const all = [...sdkHeaders, ...written].map(([header = "", text = ""]) => {
    const [key, value] = [header.trim().toLowerCase(), text.trim()];
    const problem = (reason: string) => new UsageError(`The header "${header}" of the provider ${name} ${reason}.`);
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(key)) throw problem("has a name that no header can have");
    if (RESERVED_HEADERS.test(key)) throw problem("is one that Brood sets itself. Leave it out");
    if (/[^\t -~]/.test(value)) throw problem("holds a line break or a character that is not ASCII");
    return [key, value] as const;
  });
  return Object.fromEntries(all);
}

export function isWebAddress(text: string): boolean {
  return /^https?:\/\//i.test(text) && URL.canParse(text);
}
