import type { Assignment } from "../../protocol/assignment.ts";
import { clipLine } from "../../system/text/clip.ts";
import { rank } from "./rank.ts";

const MAX_FOUND = 8;
/** The window that had no room for the list must have room for what is found. */
const DESCRIPTION_CHARACTERS = 300;

type Unlisted = Assignment["unlisted"];

/** For the end of the description of `tool_search`. */
export function unlistedKinds(unlisted: Unlisted): string {
  const kinds = [...new Set(unlisted.map(({ kind }) => `${kind}s`))];
  return kinds.length > 0 ? ` It finds the ${kinds.join(" and ")} that are not listed.` : "";
}

/** A line for each agent or skill that fits the query, with the way to use it. */
export function searchUnlisted(unlisted: Unlisted, query: string): string[] {
  return rank(unlisted, query)
    .slice(0, MAX_FOUND)
    .map(({ kind, name, description, path }) => {
      const use = path ? `read ${path}` : "for delegate";
      return `The ${kind} ${name} (${use}): ${clipLine(description, DESCRIPTION_CHARACTERS)}`;
    });
}
