import type { Assignment } from "../../protocol/assignment.ts";
import { rank } from "./rank.ts";

const MAX_FOUND = 8;

type Unlisted = Assignment["unlisted"];

/** For the end of the description of `tool_search`. */
export function unlistedKinds(unlisted: Unlisted): string {
  const kinds = [...new Set(unlisted.map(({ kind }) => `${kind}s`))];
  return kinds.length > 0 ? ` It also finds ${kinds.join(" and ")}.` : "";
}

/** A line for each agent or skill that fits the query. */
export function searchUnlisted(unlisted: Unlisted, query: string): string[] {
  return rank(unlisted, query)
    .slice(0, MAX_FOUND)
    .map(({ kind, name, description, path }) => `The ${kind} ${name}: ${description}${path ? ` (${path})` : ""}`);
}
