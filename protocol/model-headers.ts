import type { Model } from "./assignment.ts";

/** How every request presents itself to a model's server, from a worker, a probe or `doctor`. Names are lower case. */
export function headersFor({ apiKey, headers }: Pick<Model, "apiKey" | "headers">): Record<string, string> {
  return { ...(apiKey && { authorization: `Bearer ${apiKey}` }), ...headers };
}
