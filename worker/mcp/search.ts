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
      description: `Find more tools by keywords or by name. You can call those found from your next reply on. \
They come from: ${deferred?.servers.join(", ") ?? "no server"}.${unlistedKinds(unlisted)}`,
      parameters: Type.Object({ query: Type.String({ minLength: 1 }) }),
      kind: "read",
      replaySafe: true,
      async execute({ query }) {
        await deferred?.ready;
        const best = rank(candidates(), query).slice(0, MAX_FOUND);
        const withNotice = (lines: string[]) => [...lines, deferred?.notice()].filter(Boolean).join("\n");
        const others = searchUnlisted(unlisted, query);
        if (best.length + others.length === 0) {
          const names = candidates().map(({ name }) => name);
          return { text: withNotice([`No tool matches. There are: ${clipLine(names.join(", "), 4000) || "none"}.`]) };
        }
        for (const { name } of best) found.add(name);
        return {
          text: withNotice([
            ...best.map(({ name, description }) => `${name}: ${clipLine(description, 200)}`),
            ...others,
          ]),
          found: best.map(({ name }) => name),
        };
      },
    }),
  };
}
