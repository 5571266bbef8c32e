import { resolve } from "node:path";
import type { Findings } from "./findings.ts";
import { fingerprint, type Grant, grantsOf, reachRecorder } from "./grants.ts";
import { surveyInstructions } from "./instructions/survey.ts";
import { loadPackages } from "./packages/load.ts";
import { projectFolder } from "./project.ts";
import { readSkills } from "./skills.ts";
import { foldersToProject } from "./source-folders.ts";
import { readSettingsFiles, readSources, withBrought } from "./sources.ts";
import { checkTemplates } from "./templates/check.ts";
import { recordTrust } from "./trust.ts";

/** Trusts the project as it is now, from its top down to `cwd`, and returns what that allows. */
export function trustProject(cwd: string, env: NodeJS.ProcessEnv, findings: Findings): Grant[] {
  const folders = foldersToProject({ cwd: resolve(cwd), project: projectFolder(cwd) }).toReversed();
  const surveys = folders.map((folder) => survey(folder, cwd, env, findings));
  for (const { grants, reaches, where } of surveys) recordTrust(grants, reaches, where);
  const all = surveys.flatMap(({ grants, reaches }) => [...grants, ...reaches]);
  return [...new Map(all.map((grant) => [fingerprint(grant), grant])).values()];
}

/** What a run that starts in `folder` would need trust for. Its reaches are found by reading all its files. */
function survey(folder: string, cwd: string, env: NodeJS.ProcessEnv, findings: Findings) {
  const read = readSettingsFiles({ cwd: folder, flags: {}, env });
  const { trusts, reaches } = reachRecorder(read.where);
  const trusting = { ...read, where: { ...read.where, isTrusted: true, trusts } };
  const project = withBrought(trusting, loadPackages(trusting.where, trusting.layers));
  const { where } = project;
  const grants = grantsOf(readSources(project, findings), where);
  // An agent may come upon any folder's instructions, wherever its run began.
  if (folder === where.project) surveyInstructions(cwd, where, findings);
  readSkills(where, findings);
  checkTemplates(where, findings);
  return { grants, reaches: reaches(), where };
}
