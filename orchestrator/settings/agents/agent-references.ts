import { messageOf, UsageError, within } from "../../../system/errors.ts";
import type { Findings } from "../findings.ts";
import type { Catalog } from "../models/models.ts";
import { suggest } from "../nearest.ts";
import type { Settings } from "../settings.ts";
import type { AgentEntry } from "../settings-file.ts";
import type { AgentFile } from "./agent-file.ts";
import { checkRules, checkSpelling, checkTools, type ToolSources, toolsNamed } from "./tool-names.ts";

/** What an agent can refer to. */
export interface References {
  models: Catalog;
  tools: ToolSources;
  runtimes: Settings["runtimes"];
  /** Runtimes that the project defines and that wait for `brood trust`. */
  untrustedRuntimes: string[];
  /** The same for MCP servers. */
  untrustedServers: string[];
  isTrusted: boolean;
}

/** An entry of the settings was written for Brood, so a name that leads nowhere is an error. */
export function checked(entry: AgentEntry, inProject: boolean, known: References): AgentEntry {
  const { model, runtime, tools, disallowedTools, retry } = entry;
  const { models } = known;
  checkRuntime(runtime, known);
  checkRules(entry.permissions, known.tools);
  if (model && !runtime && !/^inherit$/i.test(model) && !models.awaitsTrust(model)) models.locate(model);
  const fallbackModels = retry?.fallbackModels
    ?.filter((name) => !models.awaitsTrust(name))
    .map((name) => within("retry.fallbackModels", () => fallbackOf(name, inProject, known)));
  return {
    ...entry,
    ...(tools && { tools: checkTools(tools, known.tools) }),
    ...(disallowedTools && { disallowedTools: checkTools(disallowedTools, known.tools) }),
    ...(fallbackModels && { retry: { ...retry, fallbackModels } }),
  };
}

/** A file may be another program's, so what Brood lacks is dropped, and always toward less. */
export function adapted(
  { path, inProject, entry, toolCeiling }: AgentFile,
  known: References,
  findings: Findings,
): AgentEntry {
  checkRuntime(entry.runtime, known);
  checkRules(entry.permissions, known.tools);
  const drop = (what: string) => {
    findings.drop(path, what);
    return [];
  };
  const why = (name: string) => (name.includes("(") ? "Brood cannot give part of a tool" : "Brood has no such tool");
  const listed = entry.tools?.flatMap(
    (name) => toolsNamed(name, known.tools) ?? drop(`the tool ${name}: ${why(name)}`),
  );
  const tools = toolCeiling ? (listed ?? toolCeiling).filter((name) => toolCeiling.includes(name)) : listed;
  const denied = entry.disallowedTools?.flatMap((name) => {
    const stem = name.replace(/ ?\(.*/s, "").replace(/^(sh|shell|terminal|execute|run_shell_command)$/i, "bash");
    checkSpelling(stem, known.tools, `disallowedTools has "${name}", which`);
    if (stem === "mcp__*") return known.tools.servers.map((server) => `mcp__${server}`);
    // A pattern within a server's tools, or within one tool's calls, takes away the whole.
    return toolsNamed(stem.replace(/^(mcp__.+)__.*\*.*/, "$1"), known.tools) ?? [];
  });
  const fallbackModels = entry.retry?.fallbackModels?.flatMap((name) => {
    try {
      return fallbackOf(name, inProject, known);
    } catch (error) {
      return drop(`the fallback ${name}: ${messageOf(error)}`);
    }
  });
  return {
    ...entry,
    tools: entry.disallowedTools?.includes("*") ? [] : tools && [...new Set(tools)],
    disallowedTools: [...new Set(denied)],
    ...(fallbackModels && { retry: { ...entry.retry, fallbackModels } }),
  };
}

/** A project's alias does not change what a name means in the user's own files. */
const fallbackOf = (name: string, inProject: boolean, { models }: References) =>
  models.resolve(inProject ? name : models.names.own.fullName(name)).name;

function checkRuntime(runtime: string | undefined, { runtimes, untrustedRuntimes }: References): void {
  const valid = [...Object.keys(runtimes), ...untrustedRuntimes];
  if (runtime && !valid.includes(runtime))
    throw new UsageError(`"${runtime}" is not under runtimes in the settings. ${suggest(runtime, valid)}`);
}
