import { existsSync, statSync } from "node:fs";
import { basename } from "node:path";
import { UsageError } from "../../protocol/errors.ts";
import type { Flags } from "../../protocol/plan.ts";
import type { Settings } from "../../protocol/settings.ts";
import { readAgentFiles } from "./agent-file.ts";
import { agentsOf, ruleSetOf } from "./agents.ts";
import { readContextFiles } from "./context-files.ts";
import { parseDuration } from "./duration.ts";
import { Findings } from "./findings.ts";
import { type Layer, lastOf, readLayers, within } from "./layers.ts";
import { limitsOf, sandboxOf } from "./limits.ts";
import { mcpServersOf, readMcpFile } from "./mcp-servers.ts";
import { Catalog } from "./models.ts";
import { suggest } from "./nearest.ts";
import { commandFrom, pathFrom } from "./places.ts";
import { projectFolder } from "./project.ts";
import { separateKeys } from "./providers.ts";
import { readSkills } from "./skills.ts";
import { checkRules, checkTools, toolBound } from "./tool-names.ts";
import { applyTrust, type Sources } from "./trust.ts";

interface Invocation {
  cwd: string;
  flags: Flags;
  env: NodeJS.ProcessEnv;
}

/** Reads and checks all that shapes a run. Throws a `UsageError` for a wrong setting, but asks for no usable model. */
export async function loadSettings(
  invocation: Invocation,
  findings = new Findings(),
): Promise<Settings & { models: Catalog }> {
  const { cwd, flags, env } = invocation;
  const where = { project: projectFolder(cwd), env };
  const written = readSources(invocation, findings);
  const { layers, agentFiles } = applyTrust(written, where, findings);
  // What waits for trust is still a valid name to refer to.
  const declared = (key: "providers" | "mcpServers" | "runtimes" | "extensions") =>
    written.layers.flatMap(({ values }) => Object.keys(values[key] ?? {}));

  const limits = limitsOf(layers);
  const models = await Catalog.load(layers, env, {
    hasCostLimit: limits.cost !== null,
    untrusted: declared("providers"),
  });
  const runtimes = runtimesOf(layers, env);
  const tools = { servers: declared("mcpServers"), hasExtensions: declared("extensions").length > 0 };
  const agents = agentsOf(
    layers,
    agentFiles,
    { models, tools, runtimes, untrustedRuntimes: declared("runtimes") },
    findings,
  );
  if (flags.agent !== undefined && !agents.has(flags.agent)) {
    const hint = suggest(flags.agent, [...agents.keys()]);
    throw new UsageError([`--agent: Unknown agent "${flags.agent}". ${hint}`, ...findings.warnings].join("\n"));
  }
  for (const { source, values } of layers) within(source, () => checkRules(values.permissions, tools));
  const { tools: named, readOnly = false, sandbox = false } = flags;
  const runTimeout = lastOf(layers, ({ timeouts }) => timeouts?.run);

  return {
    project: where.project,
    model: models.model,
    models,
    limits,
    runTimeout: runTimeout ? parseDuration(runTimeout, "timeouts.run") : null,
    agents,
    rules: layers.flatMap(({ values }) => ruleSetOf(values.permissions) ?? []),
    toolBound: toolBound(named && within("--tools", () => checkTools(named, tools)), readOnly),
    readOnly,
    sandbox: sandboxOf(layers, sandbox, env),
    worktreeSetup: lastOf(layers, ({ worktreeSetup }) => worktreeSetup),
    extensions: extensionsOf(layers, env, findings),
    mcpServers: mcpServersOf(layers, where, findings),
    runtimes,
    contextFiles: readContextFiles(where.project, findings),
    skills: readSkills(where, findings).flatMap(({ hidden, body, ...skill }) => (hidden ? [] : [skill])),
    ...separateKeys(written.layers, lastOf(layers, ({ passEnv }) => passEnv) ?? [], env),
    warnings: [...findings.warnings],
  };
}

export function readSources({ cwd, flags, env }: Invocation, findings: Findings): Sources {
  const where = { project: projectFolder(cwd), env };
  const layers = readLayers(where, cwd, flags);
  // `.mcp.json` is shared with other programs, so any of Brood's own settings can replace or disable a server of it.
  const mcpFile = readMcpFile(where.project, findings);
  if (mcpFile) layers.unshift(mcpFile);
  for (const { source } of layers) if (existsSync(source)) findings.find("settings", basename(source), source);
  return { layers, agentFiles: readAgentFiles(where, findings) };
}

/** They add up across layers, so that a project's list cannot take away a hook that guards the user's calls. */
function extensionsOf(layers: Layer[], env: NodeJS.ProcessEnv, findings: Findings): string[] {
  const paths = layers.flatMap(({ source, folder, values }) =>
    (values.extensions ?? []).map((written) => {
      const path = pathFrom(folder, written, env);
      if (!existsSync(path) || !statSync(path).isFile())
        throw new UsageError(`${source}: The extension ${path} is not a file. A relative path starts at ${folder}.`);
      findings.find("extension", basename(path), path);
      return path;
    }),
  );
  return [...new Set(paths)];
}

function runtimesOf(layers: Layer[], env: NodeJS.ProcessEnv): Settings["runtimes"] {
  const runtimes: Settings["runtimes"] = {};
  for (const { folder, values } of layers) {
    for (const [name, { protocol, command }] of Object.entries(values.runtimes ?? {}))
      runtimes[name] = { protocol, command: commandFrom(folder, command, env) };
  }
  return runtimes;
}
