import { Type } from "typebox";
import type { Assignment } from "../../protocol/assignment.ts";
import { clipLine } from "../../system/text/clip.ts";
import { type Tool, tool } from "../tools/tool.ts";
import type { Deferred } from "./servers.ts";

const MAX_FOUND = 8;
/** A word counts this much more in a name than in a description. */
const NAME_WEIGHT = 3;

/** `tool_search`, and the tools that it has found for this agent, in the order in which it found them. */
export function openSearch(deferred: Deferred | undefined, { foundTools }: Assignment) {
  const found = new Set(foundTools);
  const candidates = () => deferred?.tools() ?? [];
  return {
    found(): Tool[] {
      const byName = new Map(candidates().map((candidate) => [candidate.name, candidate]));
      return [...found].flatMap((name) => byName.get(name) ?? []);
    },
    tool: tool({
      name: "tool_search",
      description: `Find more tools by keywords or by name. You can call those found from your next reply on. \
They come from: ${deferred?.servers.join(", ") ?? "no server"}.`,
      parameters: Type.Object({ query: Type.String({ minLength: 1 }) }),
      kind: "read",
      replaySafe: true,
      async execute({ query }) {
        await deferred?.ready;
        const best = rank(candidates(), query).slice(0, MAX_FOUND);
        const withNotice = (lines: string[]) => [...lines, deferred?.notice()].filter(Boolean).join("\n");
        if (best.length === 0) {
          const names = candidates().map(({ name }) => name);
          return { text: withNotice([`No tool matches. There are: ${clipLine(names.join(", "), 4000) || "none"}.`]) };
        }
        for (const { name } of best) found.add(name);
        return {
          text: withNotice(best.map(({ name, description }) => `${name}: ${clipLine(description, 200)}`)),
          found: best.map(({ name }) => name),
        };
      },
    }),
  };
}

/** The tools that share a word with the query, best first. A word counts for less the more tools have it. */
export function rank(tools: Tool[], query: string): Tool[] {
  const entries = tools.map((tool) => ({
    tool,
    name: wordsOf(tool.name),
    description: wordsOf(tool.description),
    score: 0,
  }));
  for (const word of wordsOf(query)) {
    const holders = entries.filter(({ name, description }) => name.has(word) || description.has(word));
    const rarity = Math.log(1 + entries.length / holders.length);
    for (const entry of holders) entry.score += rarity * (entry.name.has(word) ? NAME_WEIGHT : 1);
  }
  const spelledOut = new Set(query.split(/[^\w-]+/));
  for (const entry of entries) if (spelledOut.has(entry.tool.name)) entry.score = Number.MAX_SAFE_INTEGER;
  return entries
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ tool }) => tool);
}

function wordsOf(text: string): Set<string> {
  const spaced = text.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, " ").toLowerCase();
  return new Set(spaced.match(/[\p{L}\p{N}]+/gu)?.map((word) => word.replace(/s$/, "")));
}
