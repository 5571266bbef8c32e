import type { Secrets } from "../../protocol/secrets.ts";
import type { RunState } from "../../state/state.ts";
import { loadSettings } from "../settings/load.ts";
import { secretsOf } from "../settings/secrets.ts";
import { redactFields } from "../store/redact-event.ts";
import { readOutline, type ServiceContext, seenFromHere } from "./context.ts";

/** A run can be stopped or steered also when its settings no longer load. */
export async function secretsFor(state: RunState, env: NodeJS.ProcessEnv): Promise<Secrets> {
  const { cwd, flags, keyVariables = [] } = state.started;
  const settings = await loadSettings({ cwd, flags, env }).catch(() => undefined);
  return settings?.secrets ?? secretsOf({ cwd, env, keyVariables });
}

/** For what a person gives a pool's run. */
export async function withoutOwnSecrets<Given extends object>(context: ServiceContext, id: string, given: Given) {
  return redactFields(given, await secretsFor(seenFromHere(context, await readOutline(context, id)), context.env));
}
