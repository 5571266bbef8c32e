import type { Flags } from "../../protocol/plan.ts";
import type { Secrets } from "../../protocol/secrets.ts";
import type { RunState } from "../../state/state.ts";
import { loadSettings } from "../settings/load.ts";
import { secretsOf } from "../settings/secrets.ts";
import { redactFields } from "../store/redact-event.ts";
import { readOutline, type ServiceContext } from "./context.ts";

/** A run can be stopped or steered also when its settings no longer load. */
export async function secretsFor(context: ServiceContext, state: RunState): Promise<Secrets> {
  const { env } = context;
  const { keyVariables = [] } = state.started;
  const { cwd, flags } = seenFromHere(context, state);
  const settings = await loadSettings({ cwd, flags, env }).catch(() => undefined);
  return settings?.secrets ?? secretsOf({ cwd, env, keyVariables });
}

/** For what a person gives a pool's run. */
export async function withoutOwnSecrets<Given extends object>(context: ServiceContext, id: string, given: Given) {
  return redactFields(given, await secretsFor(context, await readOutline(context, id)));
}

/** The settings of a pool's run are on some machine, so the person's own stand in for them. */
function seenFromHere({ cwd, stores }: ServiceContext, { pool, started }: RunState): { cwd: string; flags: Flags } {
  if (!pool || cwd === undefined) return started;
  // The run's agent and tools need not be known here.
  const { config, sent, settings, agent, tools, ...kept } = started.flags;
  return { cwd, flags: { ...kept, ...stores?.flags } };
}
