import type { Model } from "../../protocol/assignment.ts";
import type { Exchange } from "./exchange.ts";

/** The longest that a timer can hold. The SDKs have no way to say "never". */
const NEVER_MS = 2 ** 31 - 1;

type Routed = Pick<RequestInit, "redirect"> & { exchange: Exchange };

/** One SDK's clients, each made once. Only the provider named `owner` is given that SDK's environment variables. */
export function clientPool<Client>(owner: string, create: (options: ReturnType<typeof optionsFor>) => Client) {
  const clients = new Map<string, Client>();
  return (model: Model): Client => {
    const key = `${model.provider}\n${model.baseUrl}\n${model.apiKey}`;
    const make = () => create(optionsFor(model));
    const client = clients.get(key) ?? (model.provider === owner ? make() : withoutEnvironment(make));
    clients.set(key, client);
    return client;
  };
}

/**
 * The options for a client's `post`, which send it through its own exchange. The SDKs' `create` methods are not used:
 * Anthropic's prints to the console when it thinks a model old, and OpenAI's are left out of the bundle.
 */
export function streamed(body: object, exchange: Exchange): { body: object; stream: true; fetchOptions: Routed } {
  return { body, stream: true, fetchOptions: { exchange } };
}

function optionsFor({ baseUrl, apiKey }: Model) {
  return {
    baseURL: baseUrl,
    // Without a key one SDK throws, and the other looks for the user's own.
    apiKey: apiKey || "none",
    maxRetries: 0,
    timeout: NEVER_MS,
    logLevel: "off" as const,
    fetch(url: string | URL | Request, init?: RequestInit): Promise<Response> {
      const { exchange, headers, body } = init as Routed & { headers: Headers; body: string };
      return exchange.fetch(new URL(String(url)), Object.fromEntries(headers), body);
    },
  };
}

/** A client's constructor reads account ids and custom headers from the environment, and no option stops all of it. */
function withoutEnvironment<T>(construct: () => T): T {
  const { env } = process;
  process.env = {};
  try {
    return construct();
  } finally {
    process.env = env;
  }
}
