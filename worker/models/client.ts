import type { Model } from "../../protocol/assignment.ts";
import type { Exchange } from "./exchange.ts";

/** The longest that a timer can hold. The SDKs have no way to say "never". */
const NEVER_MS = 2 ** 31 - 1;

type Routed = Pick<RequestInit, "redirect"> & { exchange: Exchange };

/** One SDK's clients, each made once. */
export function clientPool<Client>(create: (options: ReturnType<typeof optionsFor>) => Client) {
  const clients = new Map<string, Client>();
  return ({ baseUrl }: Model): Client => {
    const client = clients.get(baseUrl) ?? withoutEnvironment(() => create(optionsFor(baseUrl)));
    clients.set(baseUrl, client);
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

function optionsFor(baseURL: string) {
  return {
    baseURL,
    // Without a key one SDK throws, and the other looks for the user's own. The exchange adds the real one.
    apiKey: "none",
    maxRetries: 0,
    timeout: NEVER_MS,
    logLevel: "off" as const,
    fetch(url: string | URL | Request, init?: RequestInit): Promise<Response> {
      const { exchange, headers, body } = init as Routed & { headers: Headers; body: string };
      headers.delete("authorization");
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
