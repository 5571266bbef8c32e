import { readContextFiles } from "./context-files.ts";
import type { Findings } from "./findings.ts";
import type { Where } from "./paths.ts";
import { readSkills } from "./skills.ts";
import { openProject, readSources } from "./sources.ts";
import { checkTemplates } from "./templates.ts";
import { type Grant, recordTrust } from "./trust.ts";

/** Trusts the project folder as it is now, and returns what that allows. Its links are found by reading all its files. */
export function trustProject(cwd: string, env: NodeJS.ProcessEnv, findings: Findings): Grant[] {
  const links = new Map<string, Grant>();
  const project = openProject({ cwd, flags: {}, env });
  const where: Where = {
    ...project.where,
    mayFollow(link) {
      links.set(JSON.stringify(link), link);
      return true;
    },
  };
  const sources = readSources({ where, layers: project.layers }, findings);
  findings.orSkip("the instructions", () => readContextFiles(where, findings));
  readSkills(where, findings);
  checkTemplates(where, findings);
  return recordTrust(sources, [...links.values()], where);
}
