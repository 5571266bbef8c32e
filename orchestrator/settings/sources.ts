import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import type { Flags } from "../../protocol/plan.ts";
import { within } from "../../system/errors.ts";
import { readAgentFiles } from "./agents/agent-file.ts";
import { claudeLayers, readClaudeSettings } from "./claude-settings.ts";
import type { Findings } from "./findings.ts";
import { type Layer, lastOf, ownOf, readLayers } from "./layers.ts";
import { type McpFile, readMcpFile } from "./mcp-servers.ts";
import type { Where } from "./paths.ts";
import { projectFolder } from "./project.ts";
import { PROGRAMS } from "./settings-file.ts";
import { usualFolders } from "./source-folders.ts";
import { isTrustedLink, readTrust, type Sources, type TrustRecord } from "./trust.ts";

export interface Invocation {
  cwd: string;
  flags: Flags;
  env: NodeJS.ProcessEnv;
}

interface Project {
  where: Where;
  layers: Layer[];
  trusted?: TrustRecord;
}

/** Reads the settings files, which say where to look for all the rest. */
export function openProject({ cwd, flags, env }: Invocation): Project {
  const project = projectFolder(cwd);
  const layers = readLayers({ project, env }, cwd, flags);
  const trusted = readTrust({ project, env });
  const imported = (some: Layer[]) => lastOf(some, ({ importFrom }) => importFrom) ?? PROGRAMS;
  // The user's own files may restrict, so a project cannot leave them out.
  const importFrom = { own: imported(ownOf(layers)), project: imported(layers) };
  const where: Where = {
    cwd: resolve(cwd),
    project,
    env,
    importFrom,
    folders: usualFolders({ cwd, project, env, importFrom }),
    claude: readClaudeSettings(cwd, { project, env, importFrom }),
    isTrusted: trusted !== undefined,
    mayFollow: (link) => isTrustedLink(link, trusted),
  };
  return { layers, trusted, where };
}

export function readSources({ where, layers: files, trusted }: Project, findings: Findings) {
  const path = join(where.project, ".mcp.json");
  const read = () => readMcpFile(path, findings);
  // Without trust none of its servers would start anyway.
  const mcpFile: McpFile | undefined = trusted ? within(path, read) : findings.orSkip(path, read);
  // `.mcp.json` is shared with other programs, so any of Brood's own settings can replace or disable a server of it.
  const layers = mcpFile ? [mcpFile.layer, ...files] : files;
  for (const { source } of layers) if (existsSync(source)) findings.find("settings", basename(source), source);
  const sources: Sources = {
    layers: [...claudeLayers(where, findings), ...layers],
    agentFiles: readAgentFiles(where, findings),
  };
  return { ...sources, serverErrors: mcpFile?.errors ?? {} };
}
