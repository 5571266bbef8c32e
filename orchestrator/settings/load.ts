import { readable } from "../../protocol/rules/verdict.ts";
import { UsageError } from "../../system/errors.ts";
import { GUARDED, isJudged, type MayRead } from "./admission.ts";
import type { AgentFile } from "./agents/agent-file.ts";
import { agentsOf } from "./agents/agents.ts";
import { toolAliasesOf } from "./agents/tool-aliases.ts";
import { environmentsOf } from "./environments.ts";
import { extensionsOf } from "./extensions.ts";
import { Findings } from "./findings.ts";
import { hooksOf } from "./hooks/hooks.ts";
import { readInstructions } from "./instructions/instructions.ts";
import { type Layer, lastOf } from "./layers.ts";
import { checkpointsOf, limitsOf, sandboxOf } from "./limits.ts";
import { mcpServersOf } from "./mcp/servers.ts";
import { Catalog } from "./models/models.ts";
import { keyVariablesOf } from "./models/provider-keys.ts";
import { suggest } from "./nearest.ts";
import { recipientsOf } from "./notify.ts";
import { commandFrom } from "./paths.ts";
import { poolVariablesOf } from "./pool-variables.ts";
import { boundsOf } from "./rules.ts";
import { secretsOf } from "./secrets.ts";
import type { Kept, Settings } from "./settings.ts";
import { readSkills } from "./skills.ts";
import { type Invocation, openProject, readSources } from "./sources.ts";
import { applyTrust } from "./trust.ts";

interface Options {
  /** From the run that this one goes on from. */
  kept?: Kept;
  commandEnv?: NodeJS.ProcessEnv;
  /** The run is for a pool, so this machine needs no provider or key for the models that agents name. */
  isSending?: boolean;
}

/** Reads and checks all that shapes a run. Throws a `UsageError` for a wrong setting, but asks for no usable model. */
export async function loadSettings(
  { kept = {}, commandEnv, isSending = false, ...invocation }: Invocation & Options,
  findings = new Findings(),
): Promise<Settings & { models: Catalog }> {
  const { cwd, flags, env } = invocation;
  const project = await openProject(invocation);
  const { where, trusted, received } = project;
  const written = readSources(project, findings);
  const layers = applyTrust(written, where, trusted, findings);
  // What waits for trust is still a valid name to refer to.
  const declared = (key: "mcpServers" | "runtimes" | "extensions") =>
    written.layers.flatMap(({ values }) => Object.keys(values[key] ?? {}));

  const { limits, ...timeouts } = limitsOf(layers, findings);
  const untrusted = trusted ? [] : projectsProviders(written.layers);
  // Each machine of a pool has its own addresses for its providers.
  const conditions = { hasCostLimit: limits.cost !== null, untrusted, kept: received ? { model: kept.model } : kept };
  const models = new Catalog(layers, env, conditions, findings);
  const runtimes = runtimesOf(layers, env);
  const sources = {
    servers: [...declared("mcpServers"), ...Object.keys(written.serverErrors)],
    hasExtensions: declared("extensions").length > 0,
  };
  const tools = { ...sources, aliases: toolAliasesOf(layers, sources, findings) };
  const untrustedServers = declared("mcpServers").filter(
    (name) => !lastOf(layers, ({ mcpServers }) => mcpServers?.[name]),
  );
  const known = {
    models,
    tools,
    runtimes,
    untrustedRuntimes: declared("runtimes"),
    untrustedServers,
    isTrusted: trusted !== undefined,
    isSending,
    isOnMachine: received !== undefined,
  };
  const sandbox = sandboxOf(layers, flags.sandbox ?? false, env, findings);
  const given = { where, flags, tools, sandbox };
  // The rules on files do not depend on the agents, and few agents' files are links.
  const agentFiles = withoutGuarded(written.agentFiles, () =>
    readable(boundsOf(layers, { ...given, agents: new Map() }, new Findings()).rules, where),
  );
  const { agents, unavailableAgents } = agentsOf(layers, agentFiles, known, findings);
  if (flags.agent !== undefined && !agents.has(flags.agent)) {
    const unknown = `Unknown agent "${flags.agent}". ${suggest(flags.agent, [...agents.keys()])}`;
    throw new UsageError(`--agent: ${unavailableAgents.get(flags.agent.toLowerCase()) ?? unknown}`);
  }
  const bounds = boundsOf(layers, { ...given, agents }, findings);
  const mayRead = readable(bounds.rules, where);
  const poolVariables = poolVariablesOf(written.layers, env, received?.poolVariables);
  const keyVariables = [...new Set([...keyVariablesOf(written.layers), ...poolVariables])];
  const passEnv = lastOf(layers, ({ passEnv }) => passEnv);
  const environments = environmentsOf({ env, commandEnv, keyVariables, passEnv, layers }, findings);

  const settings = {
    project: where.project,
    isTrusted: where.isTrusted,
    model: models.names.model,
    models,
    limits,
    ...timeouts,
    notify: recipientsOf(layers, env, findings),
    agents,
    unavailableAgents,
    ...bounds,
    sandbox,
    worktreeSetup: lastOf(layers, ({ worktreeSetup }) => worktreeSetup),
    verify: flags.verify,
    checkpoints: checkpointsOf(layers, findings),
    extensions: extensionsOf(layers, env, findings),
    guardingExtensions: [],
    ...mcpServersOf(
      layers,
      trusted ? written.serverErrors : written.ownServerErrors,
      { ...where, commandEnv: commandEnv ?? { ...env, ...environments.commandEnv }, isSandboxed: sandbox !== null },
      findings,
    ),
    ...hooksOf(layers, { project: where.project, agents, unavailableAgents, tools }, findings),
    runtimes,
    instructions: readInstructions(cwd, where, mayRead, findings),
    skills: readSkills(where, findings, mayRead),
    ...environments,
    hasOwnEnv: commandEnv !== undefined,
    secrets: secretsOf({
      cwd,
      env,
      commandEnv: Object.assign({}, ...layers.map(({ env }) => env), commandEnv),
      keyVariables,
      layers,
    }),
    keyVariables,
    poolVariables,
    hosts: models.hosts,
    dataFolders: project.brought?.dataFolders ?? [],
    warnings: [...findings.warnings],
  };
  if (received) (await import("./sent/on-machine.ts")).adaptToMachine(settings, received, env);
  return settings;
}

function withoutGuarded(files: AgentFile[], readRules: () => MayRead): AgentFile[] {
  const judged = new Set(files.filter((file) => !file.problem && !file.isSent && isJudged(file)));
  if (judged.size === 0) return files;
  const mayRead = readRules();
  return files.map((file) => (judged.has(file) && !mayRead(file.path) ? { ...file, problem: GUARDED } : file));
}

/** The providers that the project defines or adjusts, unless the user gives one its address afterwards. */
function projectsProviders(layers: Layer[]): string[] {
  const names = new Set<string>();
  for (const { inProject, values } of layers) {
    for (const [name, { baseUrl }] of Object.entries(values.providers ?? {})) {
      if (inProject) names.add(name);
      else if (baseUrl) names.delete(name);
    }
  }
  return [...names];
}

function runtimesOf(layers: Layer[], env: NodeJS.ProcessEnv): Settings["runtimes"] {
  const runtimes: Settings["runtimes"] = {};
  for (const { folder, values } of layers) {
    for (const [name, { protocol, command }] of Object.entries(values.runtimes ?? {}))
      runtimes[name] = { protocol, command: commandFrom(folder, command, env) };
  }
  return runtimes;
}
