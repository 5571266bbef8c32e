import { patternsOn } from "../../../protocol/rules/rule.ts";
import { namesServer } from "../../../protocol/rules/tool-name.ts";
import { messageOf, UsageError, within } from "../../../system/errors.ts";
import { parseDuration } from "../duration.ts";
import type { Findings } from "../findings.ts";
import { plainKey } from "../front-matter.ts";
import { bySide, type Layer, ownOf } from "../layers.ts";
import type { AgentDefinition } from "../settings.ts";
import type { AgentEntry } from "../settings-file.ts";
import type { AgentFile } from "./agent-file.ts";
import { AgentsByName, bareNameOf, canDelegate, freeNames } from "./agent-names.ts";
import { needsTrust, overlay, withinOwn } from "./agent-overlay.ts";
import { adapted, checked, type References } from "./agent-references.ts";
import { BUILT_IN_AGENTS } from "./built-in-agents.ts";
import { DEFAULT_TURNS } from "./definition.ts";
import { isPart, partRules } from "./tool-lists.ts";
import { ruleSetOf } from "./tool-rules.ts";
import { withinMachine } from "./within-machine.ts";

/** What one file or one layer of settings says about one agent. */
type Source = Omit<AgentFile, "toolCeiling">;

const BUILT_IN = "built in";

/**
 * For one name the settings win, then the first file, and last a built-in agent. An agent that cannot be had as it is
 * written is unavailable: nothing takes its place.
 */
export function agentsOf(layers: Layer[], files: AgentFile[], known: References, findings: Findings) {
  const { machines, runs } = bySide([
    ...files.toReversed().map((file) => fromFile(file, known, findings)),
    ...fromSettings(layers, known, findings),
  ]);
  const written: Source[] = [
    ...Object.entries(BUILT_IN_AGENTS).map(([name, entry]) => ({ name, path: BUILT_IN, inProject: false, entry })),
    ...machines,
    ...runs,
  ];
  const sources = Map.groupBy(
    written.flatMap((source) => withTargets(source, written)),
    ({ name }) => name.toLowerCase(),
  );
  const free = Map.groupBy(
    freeNames(files, (name) => sources.has(name)),
    ([, key]) => key,
  );
  // A machine's limit on turns only tightens, while its times also stand in for the usual ones.
  const offered = layers.map((each) => (each.ofMachine ? { ...each, values: { ...each.values, limits: {} } } : each));
  const defaults = {
    all: defaultsOf(offered, known),
    own: defaultsOf(ownOf(offered), known),
    machine: defaultsOf(bySide(layers).machines, known),
  };

  const agents = new AgentsByName();
  const unavailableAgents = new Map<string, string>();
  for (const [key, all] of sources) {
    const { name, path } = all.at(-1) as Source;
    const aliases = free.get(key)?.map(([alias]) => alias);
    for (const loser of all.filter((source) => source.path !== BUILT_IN && !inEffect(all).includes(source)))
      findings.drop(loser.path, `the agent ${name}: ${path} wins`);
    try {
      agents.set(name, { ...agentFrom(name, all, defaults, known, findings), aliases });
      findings.find("agent", name, path);
    } catch (error) {
      const reason = `The agent ${name} cannot be used. ${messageOf(error)}`;
      for (const each of [key, ...(aliases ?? [])]) unavailableAgents.set(each, reason);
      findings.warn(reason);
    }
  }
  for (const { path, entry } of written.filter(({ problem }) => !problem)) {
    const patterns = patternsOn("delegate", [...(entry.tools ?? []), ...(entry.disallowedTools ?? [])]);
    for (const pattern of patterns.filter((pattern) => !canDelegate(pattern, agents)))
      findings.drop(path, `${pattern} among the agents to delegate to: there is no such agent`);
  }
  return { agents, unavailableAgents };
}

function agentFrom(
  name: string,
  sources: Source[],
  defaults: Record<"all" | "own" | "machine", AgentEntry>,
  known: References,
  findings: Findings,
): AgentDefinition {
  const ownSources = ownOf(sources).filter(({ path }) => path !== BUILT_IN);
  const [own, all] = [merged(ownSources, defaults.own), merged(sources, defaults.all)];
  const asked = withinOwn(all, own, { name, models: known.models.names, isTrusted: known.isTrusted, findings });
  const { machines } = bySide(sources);
  const machine = merged(machines, defaults.machine);
  const entry = known.isOnMachine ? withinMachine(asked, machine) : asked;
  if (entry.runtime && !Object.hasOwn(known.runtimes, entry.runtime))
    throw new UsageError(
      `The agent's runtime, ${entry.runtime}, is this project's. To allow that, run \`brood trust\`.`,
    );
  const server = known.untrustedServers.find((server) => entry.tools?.some((tool) => namesServer(tool, server)));
  if (server)
    throw new UsageError(
      `The agent's tools name this project's MCP server ${server}. To allow that, run \`brood trust\`.`,
    );
  const toolRules = [
    ...partRules(all.tools, entry.disallowedTools),
    ...(String(own.tools) === String(all.tools) ? [] : partRules(own.tools)),
    ...partRules(machine.tools),
  ];
  const effective = [...new Set([...inEffect(machines), ...inEffect(ownSources), ...inEffect(sources)])];
  const hooks = hooksOf(effective, known, findings);
  const dontAskIn = effective
    .filter(({ isDontAsk }) => isDontAsk)
    .map(({ path, inProject, ofMachine }) => ({ path, inProject, ofMachine }));
  if (entry.runtime && dontAskIn[0])
    throw new UsageError(
      `Its runtime, ${entry.runtime}, cannot enforce permissionMode dontAsk in ${dontAskIn[0].path}.`,
    );
  return {
    ...definitionOf(name, entry),
    ...(dontAskIn.length > 0 && { dontAskIn }),
    ...(toolRules.length > 0 && { toolRules }),
    ...(hooks.length > 0 && { hooks }),
  };
}

/** Without trust an agent goes without the project's hooks, unless one of them guards its calls. */
function hooksOf(sources: Source[], { isTrusted }: References, findings: Findings) {
  return sources.flatMap(({ name, path, inProject, ofMachine, entry: { hooks = {} }, package: from }) => {
    const events = Object.keys(hooks);
    if (events.length === 0) return [];
    if (isTrusted || !inProject) return { source: path, values: hooks, package: from, ofMachine };
    if (events.some((event) => plainKey(event) === "pretooluse")) throw needsTrust("a PreToolUse hook");
    findings.drop(path, `the hooks of the agent ${name}: they need \`brood trust\``);
    return [];
  });
}

/** An entry that only adjusts an agent may give a package's by its bare name. A project's agent does not shield it. */
function withTargets(source: Source, all: Source[]): Source[] {
  if (source.entry.prompt !== undefined) return [source];
  const key = source.name.toLowerCase();
  const holders = all.filter(({ name, entry }) => entry.prompt !== undefined && name.toLowerCase() === key);
  const packaged = ownOf(holders).length > 0 ? [] : all.filter((other) => bareNameOf(other) === key);
  const names = new Set(packaged.map(({ name }) => name));
  if (holders.length > 0 || names.size === 0) names.add(source.name);
  return Array.from(names, (name) => ({ ...source, name }));
}

function fromFile(file: AgentFile, known: References, findings: Findings): Source {
  try {
    return { ...file, entry: adapted(file, known, findings) };
  } catch (error) {
    return { ...file, problem: messageOf(error) };
  }
}

function fromSettings(layers: Layer[], known: References, findings: Findings): Source[] {
  return layers.flatMap(({ source: path, inProject, ofMachine, values }) =>
    Object.entries(values.agents ?? {}).map(([name, entry]) => {
      const source = { name, path, inProject, ofMachine, entry };
      try {
        return { ...source, entry: checked(entry, inProject, known, (what) => findings.drop(path, what)) };
      } catch (error) {
        // The sender has found no slip in it, so it names what this machine lacks, and the run may not need it.
        if (known.isOnMachine && !ofMachine) return { ...source, problem: messageOf(error) };
        throw new UsageError(`${path}: agents.${name}: ${messageOf(error)}`, { cause: error });
      }
    }),
  );
}

function defaultsOf(layers: Layer[], known: References): AgentEntry {
  return layers.reduce<AgentEntry>((below, { source, inProject, values }) => {
    const { effort = below.effort, limits, timeouts, retry } = values;
    const [{ run, ask, stuck, ...agentTimeouts } = {}, { turns } = {}] = [timeouts, limits];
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
  const {
    description = "",
    prompt = "",
    disallowedTools = [],
    limits,
    timeouts,
    retry,
    permissions,
    hooks,
    ...rest
  } = entry;
  const { heartbeat = "30s", modelSilence = "2m", modelProgress = "10m", tool = "10m", agent = null } = timeouts ?? {};
  const { attempts = 8, baseDelay = "1s", maxDelay = "60s", restarts = 3, fallbackModels = [] } = retry ?? {};
  const time = (text: string) => parseDuration(text, `A time of the agent ${name}`);
  const limit = (text: string | null) => (text === null ? null : time(text));
  return {
    ...rest,
    name,
    description,
    prompt,
    disallowedTools: disallowedTools.filter((item) => !isPart(item)),
    turns: limits?.turns ?? DEFAULT_TURNS,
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
