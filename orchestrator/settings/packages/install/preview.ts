import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf, UsageError, within } from "../../../../system/errors.ts";
import { isWithin } from "../../../../system/paths.ts";
import { readAgentFiles } from "../../agents/agent-file.ts";
import { Findings } from "../../findings.ts";
import { type Grant, grantsOf, reachRecorder } from "../../grants.ts";
import { hooksOf } from "../../hooks/hooks.ts";
import { readHooks } from "../../hooks/read-hooks.ts";
import type { Layer } from "../../layers.ts";
import type { Where } from "../../paths.ts";
import { readSkills } from "../../skills.ts";
import { checkTemplates } from "../../templates/check.ts";
import { type Found, readContents } from "../contents.ts";
import { missingDependencies } from "./npm.ts";

const USUAL = "agents/, commands/, prompts/, skills/, extensions/, hooks/hooks.json or .mcp.json";

/** What a package brings, what it would run, and what of it does not apply. */
export interface Preview {
  name: string;
  root: string;
  grants: Grant[];
  findings: Findings;
}

/** Reads a package alone, as if it were a project that is about to be trusted. Throws if it is of no use. */
export function previewPackage(found: Omit<Found, "inProject">, env: NodeJS.ProcessEnv): Preview {
  const { root } = found;
  const findings = new Findings();
  const { folders, layers, mcpFiles, package: own } = readContents({ ...found, inProject: true }, env, findings);
  const [warning] = findings.warnings;
  if (warning) throw new UsageError(warning.replace(/^Skipped /, ""));
  if (existsSync(join(root, ".gitmodules")))
    findings.drop(join(root, ".gitmodules"), "its submodules: none is fetched");
  for (const { errors } of mcpFiles) for (const error of Object.values(errors)) findings.warn(error);
  for (const { name } of missingDependencies(root).filter(({ isForeign }) => isForeign)) {
    const reason = "it does not come from a registry, and npm would run code to build it";
    // A hook or an extension that fails for the lack of it would be a guard that does not hold.
    if (layers.length > 0) throw new UsageError(`The dependency ${name} cannot be installed: ${reason}.`);
    findings.drop(join(root, "package.json"), `the dependency ${name}: ${reason}`);
  }
  for (const layer of layers) checkHooks(layer, findings);

  const { trusts, reaches } = reachRecorder({ cwd: root, project: root });
  const importFrom = { own: [], project: [] };
  const where: Where = { cwd: root, project: root, env, folders, importFrom, claude: [], isTrusted: true, trusts };
  const agentFiles = readAgentFiles(where, findings);
  for (const { name, path, problem } of agentFiles) {
    if (problem) findings.drop(path, `the agent ${name}: ${problem}`);
    else findings.find("agent", name, path);
  }
  readSkills(where, findings);
  checkTemplates(where, findings);
  const grants = [
    ...grantsOf({ layers: [...layers, ...mcpFiles.map(({ layer }) => layer)], agentFiles }, where),
    ...reaches(),
  ];

  if (grants.length > 0 || findings.found.some(({ source }) => isWithin(root, source)))
    return { name: own.name, root, grants, findings };
  const reasons = [...findings.warnings, ...findings.dropped.map(({ source, what }) => `${source}: ${what}`)];
  throw new UsageError([`It has nothing that Brood can use, such as ${USUAL}.`, ...reasons].join("\n"));
}

/** A malformed hook refuses the package. For a check that Brood cannot run, the person learns what a run will say. */
function checkHooks(layer: Layer, findings: Findings): void {
  const { source, folder, values } = layer;
  const drop = (what: string) => findings.drop(source, what);
  for (const { event, obstacle } of within(source, () => readHooks(values.hooks ?? {}, drop)))
    if (obstacle) drop(`the ${event} hook: ${obstacle}`);
  const tools = { servers: [], hasExtensions: true };
  try {
    hooksOf([layer], { project: folder, agents: new Map(), unavailableAgents: new Map(), tools }, new Findings());
  } catch (error) {
    findings.warn(`No run starts while this holds: ${messageOf(error)}`);
  }
}
