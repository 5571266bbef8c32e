import type { RuleSet } from "../../protocol/assignment.ts";
import { messageOf, UsageError } from "../../protocol/errors.ts";
import type { AgentDefinition, Settings } from "../../protocol/settings.ts";
import type { AgentEntry } from "../../protocol/settings-file.ts";
import type { AgentFile } from "./agent-file.ts";
import { BUILT_IN_AGENTS } from "./built-in-agents.ts";
import { parseDuration } from "./duration.ts";
import type { Findings } from "./findings.ts";
import { type Layer, within } from "./layers.ts";
import type { Catalog } from "./models.ts";
import { suggest } from "./nearest.ts";
import { checkRules, checkTools, type ToolSources, toolsNamed } from "./tool-names.ts";

/** What an agent can refer to. */
export interface References {
  models: Catalog;
  tools: ToolSources;
  runtimes: Settings["runtimes"];
  /** Runtimes that the project defines and that wait for `brood trust`. */
  untrustedRuntimes: string[];
}

/** Other programs take an agent's name in any letter case, so prompts written for them do too. */
class AgentsByName extends Map<string, AgentDefinition> {
  override get(name: string): AgentDefinition | undefined {
    return super.get(name) ?? this.values().find((agent) => agent.name.toLowerCase() === name.toLowerCase());
  }

  override has(name: string): boolean {
    return this.get(name) !== undefined;
  }
}

/** For one name the settings win, then the first file, and last a built-in agent. */
export function agentsOf(layers: Layer[], files: AgentFile[], known: References, findings: Findings) {
  const entries = new Map<string, { name: string; source: string; entry: AgentEntry }>();
  const define = (name: string, source: string, entry: AgentEntry) => {
    const below = entries.get(name.toLowerCase());
    const adjusts = below && entry.prompt === undefined;
    if (below && !adjusts && below.source !== "built in")
      findings.drop(below.source, `the agent ${name}: ${source} wins`);
    entries.set(name.toLowerCase(), { name, source, entry: adjusts ? overlay(below.entry, entry) : entry });
  };

  for (const [name, entry] of Object.entries(BUILT_IN_AGENTS)) define(name, "built in", entry);
  for (const file of files.toReversed())
    findings.orSkip(file.path, () => define(file.name, file.path, adapted(file, known, findings)));
  let defaults: AgentEntry = {};
  for (const { source, values } of layers) {
    const { effort = defaults.effort, limits, timeouts, retry } = values;
    defaults = overlay(
      defaults,
      within(source, () => checked({ effort, limits, timeouts, retry }, known)),
    );
    for (const [name, entry] of Object.entries(values.agents ?? {}))
      within(`${source}: agents.${name}`, () => define(name, source, checked(entry, known)));
  }

  const agents = new AgentsByName();
  for (const { name, source, entry } of entries.values()) {
    if (entry.runtime && !Object.hasOwn(known.runtimes, entry.runtime)) {
      findings.warn(`The agent ${name} is left out until \`brood trust\` allows its runtime, ${entry.runtime}.`);
      continue;
    }
    agents.set(name, definitionOf(name, overlay(defaults, entry)));
    findings.find("agent", name, source);
  }
  return agents;
}

export function ruleSetOf(permissions: AgentEntry["permissions"]): RuleSet | undefined {
  const { deny = [], ask = [], allow = [] } = permissions ?? {};
  return deny.length + ask.length > 0 ? { deny, ask, allow } : undefined;
}

/** An entry of the settings was written for Brood, so a name that leads nowhere is an error. */
function checked(entry: AgentEntry, known: References): AgentEntry {
  const { model, runtime, tools, disallowedTools, retry } = entry;
  const { models } = known;
  checkRuntime(runtime, known);
  checkRules(entry.permissions, known.tools);
  if (model?.includes("/") && !runtime && !models.awaitsTrust(model)) models.locate(model);
  const fallbackModels = retry?.fallbackModels
    ?.filter((name) => !models.awaitsTrust(name))
    .map((name) => within("retry.fallbackModels", () => models.resolve(name).name));
  return {
    ...entry,
    ...(tools && { tools: checkTools(tools, known.tools) }),
    ...(disallowedTools && { disallowedTools: checkTools(disallowedTools, known.tools) }),
    ...(fallbackModels && { retry: { ...retry, fallbackModels } }),
  };
}

/** A file may be another program's, so what Brood lacks is dropped, and always toward less. */
function adapted({ path, entry, toolCeiling }: AgentFile, known: References, findings: Findings): AgentEntry {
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
    const stem = name.replace(/ ?\(.*/s, "");
    if (stem === "mcp__*") return known.tools.servers.map((server) => `mcp__${server}`);
    // A pattern within a server's tools, or within one tool's calls, takes away the whole.
    return toolsNamed(stem.replace(/^(mcp__.+)__.*\*.*/, "$1"), known.tools) ?? [];
  });
  const fallbackModels = entry.retry?.fallbackModels?.flatMap((name) => {
    try {
      return known.models.resolve(name).name;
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

function checkRuntime(runtime: string | undefined, { runtimes, untrustedRuntimes }: References): void {
  const valid = [...Object.keys(runtimes), ...untrustedRuntimes];
  if (runtime && !valid.includes(runtime))
    throw new UsageError(`"${runtime}" is not under runtimes in the settings. ${suggest(runtime, valid)}`);
}

function overlay(below: AgentEntry, above: AgentEntry): AgentEntry {
  const both = (kind: keyof RuleSet) => [...(below.permissions?.[kind] ?? []), ...(above.permissions?.[kind] ?? [])];
  return {
    ...below,
    ...above,
    limits: { ...below.limits, ...above.limits },
    timeouts: { ...below.timeouts, ...above.timeouts },
    retry: { ...below.retry, ...above.retry },
    // In one set, an `allow` of either would lift the other's `ask`, so it survives only where there is none to lift.
    permissions: { deny: both("deny"), ask: both("ask"), allow: allowed(below.permissions, above.permissions) },
  };
}

function allowed(...sets: AgentEntry["permissions"][]): string[] {
  const [asking, ...others] = sets.filter((set) => set?.ask?.length);
  return asking?.allow?.filter((rule) => others.every((set) => set?.allow?.includes(rule))) ?? [];
}

function definitionOf(name: string, entry: AgentEntry): AgentDefinition {
  const { description = "", prompt = "", disallowedTools = [], limits, timeouts, retry, permissions, ...rest } = entry;
  const { heartbeat = "30s", modelSilence = "2m", modelProgress = "10m", tool = "10m", agent = null } = timeouts ?? {};
  const { attempts = 8, baseDelay = "1s", maxDelay = "60s", restarts = 3, fallbackModels = [] } = retry ?? {};
  const time = (text: string) => parseDuration(text, `A time of the agent ${name}`);
  const limit = (text: string | null) => (text === null ? null : time(text));
  return {
    ...rest,
    name,
    description,
    prompt,
    disallowedTools,
    turns: limits?.turns ?? 200,
    timeouts: {
      heartbeat: time(heartbeat),
      modelSilence: limit(modelSilence),
      modelProgress: limit(modelProgress),
      tool: limit(tool),
      agent: limit(agent),
    },
    retry: { attempts, baseDelay: time(baseDelay), maxDelay: time(maxDelay), restarts, fallbackModels },
    rules: ruleSetOf(permissions),
  };
}
