import { dirname, join } from "node:path";
import { matchesWildcard } from "../../../protocol/rules/wildcard.ts";
import { UsageError, within } from "../../../system/errors.ts";
import { isRecord } from "../../../system/is-record.ts";
import { isPresent, readJson } from "../files.ts";
import type { Findings } from "../findings.ts";
import type { Layer } from "../layers.ts";
import type { Where } from "../paths.ts";
import { piFolders } from "../source-folders.ts";
import { valueAt } from "../validate.ts";
import type { McpEntry } from "./entry.ts";
import { type DropKey, entryOf } from "./foreign-entry.ts";
import { type McpFile, mcpFileOf, serversIn } from "./mcp-file.ts";

/** Pi's `mcp.json` files: the user's, and the project's from its root to the working folder. */
export function readPiServers(where: Where, findings: Findings): { own?: McpFile; projects: McpFile[] } {
  const present = piFolders(where).filter(({ path }) => isPresent(join(path, "mcp.json")));
  const offIn = present.length > 0 ? mcpSwitchedOffIn(where) : undefined;
  let own: McpFile | undefined;
  const projects: McpFile[] = [];
  for (const { path: folder, inProject } of present) {
    const path = join(folder, "mcp.json");
    const read = () => entriesIn(path, findings);
    if (offIn) findings.drop(path, `its servers: -builtin:mcp in ${offIn} turns them off`);
    else if (!inProject)
      own = fileOf(path, findings.orSkip(path, read), { folder: where.project, inProject }, findings);
    else {
      // It may turn off a server of the user's.
      const entries = own || where.isTrusted ? within(named(path), read) : findings.orSkip(path, read);
      const { whole, partial = [] } = Object.groupBy(entries ?? [], ([, entry]) =>
        Object.keys(entry ?? {}).some((key) => /^(command|url|type)$/i.test(key)) ? "whole" : "partial",
      );
      adjustEarlier([own, ...projects], path, partial, findings);
      const file = fileOf(path, whole, { folder: dirname(folder), inProject }, findings);
      if (file) projects.push(file);
    }
  }
  return { own, projects };
}

type Entries = [name: string, written: unknown][];

const named = (path: string) => `${path} (importFrom turns it off)`;

/** The settings file that turns off Pi's own MCP support. Only with trust can a project's turn it on again. */
function mcpSwitchedOffIn(where: Where): string | undefined {
  let offIn: string | undefined;
  for (const { path: folder, inProject } of piFolders(where)) {
    const path = join(folder, "settings.json");
    const entries = [isPresent(path) ? within(named(path), () => valueAt(readJson(path), "extensions")) : []].flat();
    if (entries.includes("-builtin:mcp")) offIn = path;
    else if (entries.includes("+builtin:mcp") && inProject && where.isTrusted) offIn = undefined;
  }
  return offIn;
}

function entriesIn(path: string, findings: Findings): Entries {
  const file = readJson(path);
  const hasServers = !isRecord(file) || valueAt(file, "mcpServers") !== undefined;
  return Object.entries(serversIn(hasServers ? file : { ...file, mcpServers: {} }, path, findings));
}

function fileOf(
  path: string,
  entries: Entries | undefined,
  place: Pick<Layer, "folder" | "inProject">,
  findings: Findings,
): McpFile | undefined {
  if (!entries?.length) return undefined;
  const { layer, errors } = mcpFileOf({ mcpServers: Object.fromEntries(entries) }, path, findings, asPiMeansIt);
  return { layer: { ...layer, ...place }, errors };
}

/** An entry that has no address only adjusts the server of that name in the files before it. */
function adjustEarlier(earlier: (McpFile | undefined)[], path: string, entries: Entries, findings: Findings): void {
  for (const [name, written] of entries) {
    const drop = (key: string, reason: string) => findings.drop(path, `the key ${key} of ${name}: ${reason}`);
    const lists = earlier
      .map((file) => file?.layer.values.mcpServers ?? {})
      .filter((list) => Object.hasOwn(list, name));
    if (lists.length === 0)
      findings.drop(path, `the entry ${name}: it adjusts a server that no other mcp.json of Pi's gives`);
    for (const list of lists)
      list[name] = within(`${named(path)}: ${name}`, () => adjusted(list[name] as McpEntry, written, drop));
  }
}

/** It needs no trust, because nothing that the user has turned off or hidden comes back. */
function adjusted(entry: McpEntry, written: unknown, drop: DropKey): McpEntry {
  const { disabled, exposure, toolExposure = {}, ...rest } = entryOf(written, drop);
  const dropLoosening = (key: string) => drop(key, "a project can only restrict a server of yours");
  for (const key of Object.keys(rest)) dropLoosening(key);
  if (entry.disabled && valueAt(written, "enabled") === true) dropLoosening("enabled");
  if (entry.exposure === "hidden" && exposure && exposure !== "hidden") dropLoosening("exposure");
  const hidden = Object.keys(toolExposure).filter((tool) => toolExposure[tool] === "hidden");
  for (const tool of Object.keys(toolExposure)) if (!hidden.includes(tool)) dropLoosening(`toolExposure.${tool}`);
  const kept = Object.entries(entry.toolExposure ?? {}).filter(
    ([tool]) => !hidden.some((pattern) => matchesWildcard(pattern, tool)),
  );
  return {
    ...entry,
    disabled: entry.disabled || disabled,
    exposure: entry.exposure === "hidden" ? "hidden" : (exposure ?? entry.exposure),
    toolExposure: Object.fromEntries([...hidden.map((tool) => [tool, "hidden"] as const), ...kept]),
  };
}

function asPiMeansIt({ env, headers, oauth, ...entry }: McpEntry): McpEntry {
  const all = (values: NonNullable<McpEntry["env"]>) =>
    Object.fromEntries(Object.entries(values).map(([key, value]) => [key, inBroodsSyntax(key, String(value))]));
  return {
    ...entry,
    ...(env && { env: all(env) }),
    ...(headers && { headers: all(headers) }),
    ...(oauth && {
      oauth: {
        // Claude Code means `localhost` by a port alone, and a registered client takes only one of the two.
        callbackUrl: "http://127.0.0.1/callback",
        ...oauth,
        ...(oauth.clientSecret && { clientSecret: inBroodsSyntax("clientSecret", oauth.clientSecret) }),
      },
    }),
  };
}

/** Pi also takes `$NAME` and `!command`, and has `$$` and `$!` for those signs themselves. */
function inBroodsSyntax(key: string, text: string): string {
  if (text.startsWith("!"))
    throw new UsageError(`Brood runs no command for the value of ${key}. Put the value in a variable, and name that.`);
  return text.replace(/\$(?:([$!])|([A-Za-z_]\w*))/g, (_, sign?: string, name?: string) => sign ?? `\${${name}}`);
}
