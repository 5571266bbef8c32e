import { unredacted } from "../../../protocol/secrets.ts";
import { batchTaskOf } from "../../../state/batch.ts";
import type { AgentState } from "../../../state/state.ts";
import { joinChecks } from "../../settings/agents/definition.ts";
import type { AgentDefinition } from "../../settings/settings.ts";
import type { Run } from "../run.ts";

/** One command for all that an agent must pass: its definition's check, and at the top the run's and its task's. */
export function checkOf({ writer, settings }: Run, agent: AgentState, { verify }: AgentDefinition): string | undefined {
  if (agent.parent) return verify;
  const own = batchTaskOf(writer.state.plan, agent.id)?.verify;
  return joinChecks([verify, settings.verify, unredacted(own, settings.secrets)]);
}
