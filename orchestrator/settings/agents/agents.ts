import type { RuleSet } from "../../../protocol/rules/rule.ts";
import { messageOf, UsageError, within } from "../../../system/errors.ts";
import { parseDuration } from "../duration.ts";
import type { Findings } from "../findings.ts";
import { type Layer, ownOf } from "../layers.ts";
import type { AgentDefinition } from "../settings.ts";
import type { AgentEntry } from "../settings-file.ts";
import type { AgentFile } from "./agent-file.ts";
import { overlay, withinOwn } from "./agent-overlay.ts";
import { adapted, checked, type References } from "./agent-references.ts";
import { BUILT_IN_AGENTS } from "./built-in-agents.ts";
import { isCoveredBy } from "./tool-names.ts";

/** What one file or one layer of settings says about one agent. */
type Source = Omit<AgentFile, "toolCeiling">;

const BUILT_IN = "built in";

/** Other programs take an agent's name in any letter case, so prompts written for them do too. */
class AgentsByName extends Map<string, AgentDefinition> {
  override get(name: string): AgentDefinition | undefined {
    return super.get(name) ?? this.values().find((agent) => agent.name.toLowerCase() === name.toLowerCase());
  }

  override has(name: string): boolean {
    return this.get(name) !== undefined;
  }
}

/**
 * For one name the settings win, then the first file, and last a built-in agent. An agent that cannot be had as it is
 * written is unavailable: nothing takes its place.
 */
export function agentsOf(layers: Layer[], files: AgentFile[], known: References, findings: Findings) {
  const written = [
    ...files.toReversed().map((file) => fromFile(file, known, findings)),
    ...fromSettings(layers, known),
  ];
  const builtIn = Object.entries(BUILT_IN_AGENTS).map(([name, entry]) => ({
    name,
    path: BUILT_IN,
    inProject: false,
    entry,
  }));
  const sources = Map.groupBy([...builtIn, ...written], ({ name }) => name.toLowerCase());
  const [defaults, ownDefaults] = [defaultsOf(layers, known), defaultsOf(ownOf(layers), known)];

  const agents = new AgentsByName();
  const unavailableAgents = new Map<string, string>();
  for (const [key, all] of sources) {
    const { name, path } = all.at(-1) as Source;
    for (const loser of all.filter((source) => source.path !== BUILT_IN && !inEffect(all).includes(source)))
      findings.drop(loser.path, `the agent ${name}: ${path} wins`);
    try {
      const own = merged(
        ownOf(all).filter(({ path }) => path !== BUILT_IN),
        ownDefaults,
      );
      const standing = { name, models: known.models.names, isTrusted: known.isTrusted, findings };
      const entry = withinOwn(merged(all, defaults), own, standing);
      if (entry.runtime && !Object.hasOwn(known.runtimes, entry.runtime))
        throw new UsageError(
          `The agent's runtime, ${entry.runtime}, is this project's. To allow that, run \`brood trust\`.`,
        );
      const server = known.untrustedServers.find((server) =>
        entry.tools?.some((tool) => isCoveredBy(`mcp__${server}`, tool)),
      );
      if (server)
        throw new UsageError(
          `The agent's tools name this project's MCP server ${server}. To allow that, run \`brood trust\`.`,
        );
      agents.set(name, definitionOf(name, entry));
      findings.find("agent", name, path);
    } catch (error) {
      const reason = `The agent ${name} cannot be used. ${messageOf(error)}`;
      unavailableAgents.set(key, reason);
      findings.warn(reason);
    }
  }
  return { agents, unavailableAgents };
}

export function ruleSetOf(permissions: AgentEntry["permissions"]): RuleSet | undefined {
  const { deny = [], ask = [], allow = [] } = permissions ?? {};
  return deny.length + ask.length > 0 ? { deny, ask, allow } : undefined;
}

function fromFile(file: AgentFile, known: References, findings: Findings): Source {
  try {
    return { ...file, entry: adapted(file, known, findings) };
  } catch (error) {
    return { ...file, problem: messageOf(error) };
  }
}

function fromSettings(layers: Layer[], known: References): Source[] {
  return layers.flatMap(({ source: path, inProject, values }) =>
    Object.entries(values.agents ?? {}).map(([name, entry]) => ({
      name,
      path,
      inProject,
      entry: within(`${path}: agents.${name}`, () => checked(entry, inProject, known)),
    })),
  );
}

function defaultsOf(layers: Layer[], known: References): AgentEntry {
  return layers.reduce<AgentEntry>((below, { source, inProject, values }) => {
    const { effort = below.effort, limits, timeouts, retry } = values;
    const [{ run, ...agentTimeouts } = {}, { turns } = {}] = [timeouts, limits];
    const entry = { effort, limits: turns ? { turns } : {}, timeouts: agentTimeouts, retry };
    return overlay(
      below,
      within(source, () => checked(entry, inProject, known)),
    );
  }, {});
}

/** An entry without a prompt adjusts those before it, and any other replaces them. */
function inEffect(sources: Source[]): Source[] {
  return sources.slice(
    Math.max(
      0,
      sources.findLastIndex(({ entry }) => entry.prompt !== undefined),
    ),
  );
}

function merged(sources: Source[], defaults: AgentEntry): AgentEntry {
  return inEffect(sources).reduce((below, { path, entry, problem }) => {
    if (problem) throw new UsageError(`${path}: ${problem}`);
    return overlay(below, entry);
  }, defaults);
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
