import { join } from "node:path";
import { matchesWildcard } from "../../../protocol/rules/wildcard.ts";
import { UsageError, within } from "../../../system/errors.ts";
import { isPresent, readJson } from "../files.ts";
import type { Findings } from "../findings.ts";
import { piFolder, type Where } from "../paths.ts";
import { isMap, valueAt } from "../validate.ts";
import type { McpEntry } from "./entry.ts";
import { entryOf } from "./foreign-entry.ts";
import { type McpFile, mcpFileOf, serversIn } from "./mcp-file.ts";

/** Pi's two `mcp.json`. An entry of the project's that has no address only adjusts the user's server of that name. */
export function readPiServers({ project, env, importFrom, isTrusted }: Where, findings: Findings) {
  const read = (path: string) => {
    if (!isPresent(path)) return {};
    const file = readJson(path);
    const hasServers = !isMap(file) || valueAt(file, "mcpServers") !== undefined;
    return serversIn(hasServers ? file : { ...file, mcpServers: {} }, path, findings);
  };
  const fileOf = (path: string, entries: [string, unknown][], inProject: boolean): McpFile | undefined => {
    if (entries.length === 0) return undefined;
    const { layer, errors } = mcpFileOf({ mcpServers: Object.fromEntries(entries) }, path, findings, asPiMeansIt);
    return { layer: { ...layer, folder: project, inProject }, errors };
  };

  const [ownPath, path] = [join(piFolder(env), "mcp.json"), join(project, ".pi", "mcp.json")];
  const usersEntries = importFrom.own.includes("pi") ? findings.orSkip(ownPath, () => read(ownPath)) : undefined;
  const own = fileOf(ownPath, Object.entries(usersEntries ?? {}), false);
  if (!importFrom.project.includes("pi")) return { own };

  const named = `${path} (importFrom turns it off)`;
  // It may turn off a server of the user's.
  const entries = own || isTrusted ? within(named, () => read(path)) : findings.orSkip(path, () => read(path));
  const { whole = [], partial = [] } = Object.groupBy(Object.entries(entries ?? {}), ([, entry]) =>
    Object.keys(entry ?? {}).some((key) => /^(command|url|type)$/i.test(key)) ? "whole" : "partial",
  );
  const servers = own?.layer.values.mcpServers ?? {};
  for (const [name, written] of partial) {
    const drop = (key: string, reason: string) => findings.drop(path, `the key ${key} of ${name}: ${reason}`);
    const entry = Object.hasOwn(servers, name) && servers[name];
    if (entry) servers[name] = within(`${named}: ${name}`, () => adjusted(entry, written, drop));
    else findings.drop(path, `the entry ${name}: it adjusts a server that ${ownPath} does not give`);
  }
  return { own, project: fileOf(path, whole, true) };
}

/** It needs no trust, because nothing that the user has turned off or hidden comes back. */
function adjusted(entry: McpEntry, written: unknown, drop: (key: string, reason: string) => void): McpEntry {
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
