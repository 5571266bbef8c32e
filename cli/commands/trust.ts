import { Findings } from "../../orchestrator/settings/findings.ts";
import { projectFolder } from "../../orchestrator/settings/project.ts";
import type { Grant } from "../../orchestrator/settings/trust.ts";
import { trustProject } from "../../orchestrator/settings/trust-project.ts";
import { UsageError } from "../../system/errors.ts";
import { print, tell } from "../output/print.ts";
import type { Invocation } from "../program.ts";

/** By a grant's key. The others run a command. */
const MEANINGS: Record<string, string> = {
  providers: "send conversations and keys to",
  passEnv: "show tools the keys in",
  extensions: "run the code in",
  mcpServers: "start or connect to",
  link: "give the model what is in",
  import: "give the model what is in",
  shell: "give the model the output of",
};

export async function trust({ cwd }: Invocation) {
  const { env } = process;
  if (env.BROOD_RUN) {
    throw new UsageError(
      "Only a person may trust a folder, and BROOD_RUN says that this is an agent's command. Use your own terminal.",
    );
  }
  const project = projectFolder(cwd);
  const findings = new Findings();
  const grants = trustProject(cwd, env, findings);
  for (const warning of findings.warnings) tell(warning);
  const list = [...grants.map(describe), "  choose among your providers and runtimes for its agents"].join("\n");
  await print(`Trusted ${project}. It may now:\n${list}\nIf any of this changes, run \`brood trust\` again.`);
}

function describe({ file, key, value }: Grant): string {
  const [section = ""] = key.split(/\W/);
  return `  ${MEANINGS[section] ?? "run"} ${JSON.stringify(value, withoutTokens)}\n    ${key} in ${file}`;
}

/** A token may be written out among these. A `${VAR}` is shown, since that is what the server will be given. */
function withoutTokens(key: string, value: unknown): unknown {
  const isToken = /key$|token|secret|password|authorization/i.test(key) && typeof value === "string";
  return isToken && !value.includes("${") ? "…" : value;
}
