import { couldMatchWildcard, matchesWildcard, UNKNOWN } from "./wildcard.ts";

/** Pi has only letters, digits and `_` in the name of an MCP tool. The stars of a pattern stay. */
export const piSpelling = (name: string) => name.replace(/[^\w*]/g, "_");

const plain = (name: string) => piSpelling(name).toLowerCase();

/**
 * Whether a name in a list or a rule stands for a tool. Letter case and punctuation do not count, since each program
 * spells them in its own way. A star is any text, and `mcp__SERVER` is all of that server's tools.
 */
export function standsFor(written: string, tool: string): boolean {
  return namesOutright(written, tool) || (/^mcp__/i.test(written) && namesOutright(`${written}__*`, tool));
}

/** The same, but not by way of the tool's server. */
export const namesOutright = (written: string, tool: string) => matchesWildcard(plain(written), plain(tool));

/** Whether it could stand for a tool of this server, whatever tools that turns out to have. */
export const mayReach = (written: string, server: string) =>
  standsFor(written, `mcp__${server}__`) || couldMatchWildcard(plain(written), plain(`mcp__${server}__`) + UNKNOWN);

/** Whether it is about this server by name, and not only through a star. */
export const namesServer = (written: string, server: string) => standsFor(`mcp__${server}`, written);
