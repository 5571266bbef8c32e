import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { AgentState } from "../../../state/state.ts";
import { lineageOf } from "../../../state/tree.ts";
import { writeWholeSync } from "../../../system/write-whole.ts";
import { withoutKeys } from "../../settings/models/provider-keys.ts";
import { secretsOf } from "../../settings/secrets.ts";
import type { Run } from "../run.ts";

// What a SessionStart hook exports holds for the commands of its agent, and of all below that.

type Variables = Record<string, string>;

/** They may be secrets, so they lie beside the journal, and not among the long outputs, which an export takes. */
const pathOf = ({ writer }: Run, agent: AgentState) =>
  join(writer.paths.run, `variables-${lineageOf(agent)[0]?.id}.json`);

function stored(run: Run, agent: AgentState): Variables {
  const path = pathOf(run, agent);
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {};
}

export function keepVariables(run: Run, agent: AgentState, added: Variables): void {
  const path = pathOf(run, agent);
  writeWholeSync(path, JSON.stringify({ ...stored(run, agent), ...added }), { mode: 0o600 });
}

/** Those that commands get, which is no provider's key. The secrets among them join the run's. */
export function sessionVariablesOf(run: Run, agent: AgentState): Variables {
  const all = stored(run, agent);
  if (Object.keys(all).length === 0) return all;
  const { project, keyVariables, secrets, toolEnv, commandEnv = toolEnv } = run.settings;
  for (const [stem, value] of Object.entries(
    secretsOf({ cwd: project, env: toolEnv, commandEnv: all, keyVariables }),
  )) {
    if (Object.values(secrets).includes(value)) continue;
    let name = stem;
    while (name in secrets) name += "_";
    secrets[name] = value;
  }
  const allowed = withoutKeys(
    all,
    keyVariables,
    keyVariables.filter((name) => name in commandEnv),
  );
  return Object.fromEntries(Object.entries(all).filter(([name]) => name in allowed));
}
