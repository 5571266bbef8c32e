import { isDeepStrictEqual } from "node:util";
import { acceptableName } from "../../../protocol/mcp-server.ts";
import { matchesWildcard } from "../../../protocol/rules/wildcard.ts";
import { UsageError } from "../../../system/errors.ts";
import { managedSwitch } from "../claude/managed.ts";
import { inClaudeFile } from "../claude/settings.ts";
import type { ClaudeSettings } from "../paths.ts";
import { valueAt } from "../validate.ts";

/** A server, or an item of a list, which has only one of these. */
export interface Identity {
  name?: string;
  command?: string[];
  url?: string;
}

/** Why Claude Code's `deniedMcpServers` or `allowedMcpServers` keep a server off, if they do. */
export function banOn(server: Identity, settings: ClaudeSettings[]): string | undefined {
  const lists = (key: string) =>
    settings.flatMap((file) => {
      const items = inClaudeFile(file.path, () => itemsAt(file.values, key));
      return items ? [{ ...file, items }] : [];
    });
  const denial = lists("deniedMcpServers").find(({ items }) => items.some((item) => matches(item, server)));
  if (denial) return `deniedMcpServers in ${denial.path} turns it off`;
  const allowed = lists("allowedMcpServers");
  const counted = managedSwitch(settings, "allowManagedMcpServersOnly")
    ? allowed.filter(({ isManaged }) => isManaged)
    : allowed;
  // The lists add up, but a project's cannot widen the user's.
  const [list] =
    [counted.filter(({ scope }) => scope === "user"), counted].find((some) => {
      const items = some.flatMap(({ items }) => items);
      return some.length > 0 && !isAllowed(server, items);
    }) ?? [];
  return list && `allowedMcpServers in ${list.path} does not list it`;
}

/** Anyone can choose a name, so it counts only where the list has no address of the server's kind. */
function isAllowed(server: Identity, items: Identity[]): boolean {
  const addresses = items.filter((item) => (server.url ? item.url : item.command));
  return (addresses.length > 0 ? addresses : items).some((item) => matches(item, server));
}

function matches({ name, command, url }: Identity, server: Identity): boolean {
  if (url) return server.url !== undefined && matchesUrl(url, new URL(server.url));
  if (command) return isDeepStrictEqual(command, server.command);
  return acceptableName(name ?? "") === acceptableName(server.name ?? "");
}

/** The host apart from the path, so that no `*` stands for a part of both. */
function matchesUrl(pattern: string, { protocol, host, port, pathname, search }: URL): boolean {
  const [, scheme = "*", hosts = "", path = "*"] = /^(?:([^/]*):\/\/)?([^/]*)(\/.*)?$/s.exec(pattern) ?? [];
  const name = host.replace(/\.(?=:|$)/, "");
  const spellings = port ? [name] : [name, `${name}:${protocol === "https:" ? 443 : 80}`];
  return (
    matchesWildcard(`${scheme.toLowerCase()}:`, protocol) &&
    spellings.some((spelling) => matchesWildcard(hosts.toLowerCase(), spelling)) &&
    matchesWildcard(path, pathname + search)
  );
}

function itemsAt(values: unknown, key: string): Identity[] | undefined {
  const list = valueAt(values, key) ?? undefined;
  if (list === undefined) return undefined;
  const wrong = new UsageError(`${key} must be a list of objects, each with serverName, serverCommand or serverUrl.`);
  if (!Array.isArray(list)) throw wrong;
  return list.map((item) => {
    const [name, command, url] = ["serverName", "serverCommand", "serverUrl"].map((part) => valueAt(item, part));
    if ([name, command, url].filter(Boolean).length !== 1) throw wrong;
    if (typeof name === "string") return { name };
    if (typeof url === "string") return { url };
    if (Array.isArray(command)) return { command: command.map(String) };
    throw wrong;
  });
}
