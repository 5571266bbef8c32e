import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import type { Flags } from "../../protocol/plan.ts";
import { isWithin } from "../../system/paths.ts";
import { readAgentFiles } from "./agents/agent-file.ts";
import { claudeLayers, readClaudeSettings } from "./claude/settings.ts";
import type { Findings } from "./findings.ts";
import { type Sources, withCode } from "./grants.ts";
import { bySide, type Layer, lastOf, ownOf, readLayers } from "./layers.ts";
import type { McpFile } from "./mcp/mcp-file.ts";
import { readMcpSources } from "./mcp/sources.ts";
import type { Brought } from "./packages/load.ts";
import { packagesFolder, type Where } from "./paths.ts";
import { projectFolder } from "./project.ts";
import {
  type Received,
  readReceived,
  withSentAgents,
  withSentClaude,
  withSentLayers,
  withSide,
} from "./sent/received.ts";
import { PROGRAMS } from "./settings-file.ts";
import { piFolders, pluginsAmongSkills, usualFolders } from "./source-folders.ts";
import { isTrustedReach, readTrust, type TrustRecord } from "./trust.ts";

export interface Invocation {
  cwd: string;
  flags: Flags;
  env: NodeJS.ProcessEnv;
}

interface Project {
  where: Where;
  /** Brood's own settings. */
  layers: Layer[];
  trusted?: TrustRecord;
  brought?: Brought;
  /** On a pool's machine. */
  received?: Received;
}

/** Reads the settings files and the packages, which say where to look for all the rest. */
export async function openProject(invocation: Invocation): Promise<Project> {
  const project = readSettingsFiles(invocation);
  if (!mayHavePackages(project)) return project;
  const { loadPackages } = await import("./packages/load.ts");
  return withBrought(project, loadPackages(project.where, project.layers));
}

export function readSettingsFiles({ cwd: given, flags, env }: Invocation): Project {
  const cwd = resolve(given);
  const received = flags.sent ? readReceived(flags.sent) : undefined;
  const project = received?.project ?? projectFolder(cwd);
  const read = readLayers({ project, env }, cwd, flags, received?.replaced);
  const layers = received ? withSentLayers(read, received) : read;
  const trusted = received ? received.trusted : readTrust({ cwd, project, env });
  const { machines, runs } = bySide(layers);
  const imported = (some: Layer[]) => lastOf(some, ({ importFrom }) => importFrom) ?? PROGRAMS;
  // The user's own files may restrict, so a project cannot leave them out.
  const own = imported(ownOf(runs));
  const importFrom = { own: received ? imported(machines) : own, local: own, project: imported(runs) };
  const place = { cwd, project, env, importFrom, sent: received };
  const [folders, claude] = [usualFolders(place), readClaudeSettings(cwd, place)];
  const where: Where = {
    ...place,
    folders: received ? { ...folders, skills: [...received.skills, ...folders.skills] } : folders,
    claude: received ? withSentClaude(claude, received) : claude,
    isTrusted: trusted !== undefined,
    trusts: (reach) => isTrustedReach(withCode(reach, place), trusted),
  };
  return { layers, trusted, where, received };
}

export function withBrought({ where, ...project }: Project, brought: Brought): Project {
  const { folders } = brought;
  const trusts: Where["trusts"] = (reach) => {
    const file = resolve(where.project, reach.file);
    const folder = [...folders.prompts, ...folders.skills].find(({ path }) => isWithin(path, file));
    return where.trusts(withCode(reach, where, folder?.package));
  };
  return { ...project, where: { ...where, folders, trusts }, brought };
}

export function readSources({ where, layers: own, brought, received }: Project, findings: Findings) {
  if (brought) findings.add(brought.findings);
  const shared = readMcpSources(where, findings);
  for (const source of new Set([...shared.map(({ layer }) => layer), ...own].map(({ source }) => source)))
    if (existsSync(source)) findings.find("settings", basename(source), source);
  const mcpFiles = [...(brought?.mcpFiles ?? []), ...shared];
  const imported = [
    ...(brought?.layers ?? []),
    ...claudeLayers(where, findings),
    ...mcpFiles.map(({ layer }) => layer),
  ];
  const agentFiles = readAgentFiles(where, findings);
  const sources: Sources = {
    // Brood's own settings come last, so they can replace or disable a server that other programs share.
    layers: [...(received ? imported.map(withSide) : imported), ...own],
    agentFiles: received ? withSentAgents(agentFiles, received) : agentFiles,
  };
  const errorsIn = (files: McpFile[]): McpFile["errors"] => Object.assign({}, ...files.map(({ errors }) => errors));
  const ownFiles = mcpFiles.filter(({ layer }) => !layer.inProject);
  return { ...sources, serverErrors: errorsIn(mcpFiles), ownServerErrors: errorsIn(ownFiles) };
}

/** A quick look, so that a start without packages does not load the code for them. */
function mayHavePackages({ where, layers }: Project): boolean {
  const ofPi = piFolders(where).flatMap(({ path }) => [join(path, "settings.json"), join(path, "extensions")]);
  return (
    layers.some(({ values }) => values.packages?.length) ||
    where.claude.some(({ values }) => Object.keys(values).some((key) => /^enabledPlugins$/i.test(key))) ||
    [join(packagesFolder(where.env), "added"), ...ofPi].some(existsSync) ||
    pluginsAmongSkills(where).length > 0
  );
}
