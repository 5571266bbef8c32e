import { messageOf, UsageError, within } from "../../../system/errors.ts";
import type { Drop, Findings } from "../findings.ts";
import type { Catalog } from "../models/models.ts";
import { suggest } from "../nearest.ts";
import type { Settings } from "../settings.ts";
import type { AgentEntry } from "../settings-file.ts";
import type { AgentFile } from "./agent-file.ts";
import { adaptDisallowed, adaptTools, checkTools, toolOf } from "./tool-lists.ts";
import { type ToolSources, toGrant } from "./tool-names.ts";
import { checkRules } from "./tool-rules.ts";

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
  /** The run is for a pool, whose machines have the providers and the keys. */
  isSending: boolean;
  isOnMachine: boolean;
}

/** An entry of the settings was written for Brood, so a name that leads nowhere is an error. */
export function checked(entry: AgentEntry, inProject: boolean, known: References, drop?: Drop): AgentEntry {
  const { model, runtime, tools, disallowedTools, retry } = entry;
  const { models } = known;
  checkRuntime(runtime, known);
  const permissions = checkRules(entry.permissions, known.tools, inProject, drop);
  if (model && !runtime && !known.isSending && !/^inherit$/i.test(model) && !models.awaitsTrust(model))
    models.locate(model);
  const fallbackModels = retry?.fallbackModels
    ?.filter((name) => !models.awaitsTrust(name))
    .map((name) => within("retry.fallbackModels", () => fallbackOf(name, inProject, known)));
  return {
    ...entry,
    permissions,
    ...(tools && { tools: checkTools(tools, toGrant(known.tools, inProject)) }),
    ...(disallowedTools && { disallowedTools: checkTools(disallowedTools, known.tools, "taken") }),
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
  const drop = (what: string) => {
    findings.drop(path, what);
    return [];
  };
  const listed = entry.tools && adaptTools(entry.tools, toGrant(known.tools, inProject), drop);
  const tools = toolCeiling ? (listed ?? toolCeiling).filter((item) => toolCeiling.includes(toolOf(item))) : listed;
  const fallbackModels = entry.retry?.fallbackModels?.flatMap((name) => {
    try {
      return fallbackOf(name, inProject, known);
    } catch (error) {
      return drop(`the fallback ${name}: ${messageOf(error)}`);
    }
  });
  return {
    ...entry,
    permissions: checkRules(entry.permissions, known.tools, inProject, drop),
    tools,
    disallowedTools: adaptDisallowed(entry.disallowedTools ?? [], known.tools, drop),
    ...(fallbackModels && { retry: { ...entry.retry, fallbackModels } }),
  };
}

/** A project's alias does not change what a name means in the user's own files. */
const fallbackOf = (name: string, inProject: boolean, { models, isSending }: References) =>
  isSending ? name : models.resolve(inProject ? name : models.names.own.fullName(name)).name;

function checkRuntime(runtime: string | undefined, { runtimes, untrustedRuntimes }: References): void {
  const valid = [...Object.keys(runtimes), ...untrustedRuntimes];
  if (runtime && !valid.includes(runtime))
    throw new UsageError(`"${runtime}" is not under runtimes in the settings. ${suggest(runtime, valid)}`);
}
