import type { Model } from "./assignment.ts";

// How every request reaches a model's server, from a worker, a probe or `doctor`.

/** The one that the SDK's types describe. A test compares the two. */
const ANTHROPIC_VERSION = "2026-10-21";

export type Server = Pick<Model, "provider" | "api" | "baseUrl" | "apiKey" | "headers">;

/** A query in the base stays, such as Azure's `api-version`. */
export function endpointUrl({ baseUrl }: Server, path: string): URL {
  const url = new URL(baseUrl);
  url.pathname = url.pathname.replace(/\/*$/, path);
  return url;
}

/** Names are lower case. */
export function headersFor({ api, apiKey, headers }: Server): Record<string, string> {
  return {
    accept: "application/json",
    "user-agent": "Brood",
    ...(api === "anthropic" && { "anthropic-version": ANTHROPIC_VERSION }),
    ...(apiKey && { authorization: `Bearer ${apiKey}` }),
    ...headers,
  };
}
