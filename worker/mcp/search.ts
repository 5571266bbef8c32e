import { Type } from "typebox";
import type { Assignment } from "../../protocol/assignment.ts";
import { clipLine } from "../../system/text/clip.ts";
import { rank } from "../tools/rank.ts";
import { type Tool, tool } from "../tools/tool.ts";
import { searchUnlisted, unlistedKinds } from "../tools/unlisted.ts";
import type { Deferred } from "./servers.ts";

const MAX_FOUND = 8;

/** `tool_search`, and the tools that it has found for this agent, in the order in which it found them. */
export function openSearch(deferred: Deferred | undefined, { foundTools, unlisted }: Assignment) {
  const found = new Set(foundTools);
  const candidates = () => deferred?.tools() ?? [];
  return {
    found(): Tool[] {
      const byName = new Map(candidates().map((candidate) => [candidate.name, candidate]));
      return [...found].flatMap((name) => byName.get(name) ?? []);
    },
    tool: tool({
      name: "tool_search",
      description: [
        deferred
          ? `Find more tools by keywords or by name. You can call those found from your next reply on. \
They come from: ${deferred.servers.join(", ")}.`
          : "Search by keywords or by name.",
        unlistedKinds(unlisted),
      ].join(""),
      parameters: Type.Object({ query: Type.String({ minLength: 1 }) }),
      kind: "read",
      replaySafe: true,
      async execute({ query }) {
        await deferred?.prepare();
        const best = rank(candidates(), query).slice(0, MAX_FOUND);
        const lines = [
          ...best.map(({ name, description }) => `${name}: ${clipLine(description, 200)}`),
          ...searchUnlisted(unlisted, query),
        ];
        const notice = deferred?.notice(best.filter(({ name }) => !found.has(name)));
        for (const { name } of best) found.add(name);
        return {
          text: [lines.join("\n") || nothingAmong(candidates()), notice].filter(Boolean).join("\n\n"),
          ...(best.length > 0 && { found: best.map(({ name }) => name) }),
        };
      },
    }),
  };
}

function nothingAmong(tools: Tool[]): string {
  const names = clipLine(tools.map(({ name }) => name).join(", "), 4000);
  return `Nothing matches. ${names ? `The tools to find are: ${names}.` : "Try other words."}`;
}
