import { Findings } from "../../orchestrator/settings/findings.ts";
import { fetchProjectsPackages } from "../../orchestrator/settings/packages/install/install.ts";
import { projectFolder } from "../../orchestrator/settings/project.ts";
import { trustProject } from "../../orchestrator/settings/trust-project.ts";
import { describeGrants } from "../output/grants.ts";
import { print, tell } from "../output/print.ts";
import type { Invocation } from "../program.ts";
import { asPerson } from "./as-person.ts";

export async function trust({ cwd }: Invocation) {
  const fetched = await asPerson("trust a folder", cwd, fetchProjectsPackages);
  for (const source of fetched) tell(`Fetched ${source} for this project.`);
  const findings = new Findings();
  const grants = trustProject(cwd, process.env, findings);
  for (const warning of findings.warnings) tell(warning);
  const list = [...describeGrants(grants), "  choose among your providers and runtimes for its agents"].join("\n");
  await print(
    `Trusted ${projectFolder(cwd)}. It may now:\n${list}\nIf any of this changes, run \`brood trust\` again.`,
  );
}
