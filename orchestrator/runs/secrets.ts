import type { Secrets } from "../../protocol/secrets.ts";
import type { RunState } from "../../state/state.ts";
import { loadSettings } from "../settings/load.ts";
import { secretsOf } from "../settings/secrets.ts";

/** A run can be stopped or steered also when its settings no longer load. */
export async function secretsFor(state: RunState, env: NodeJS.ProcessEnv): Promise<Secrets> {
  const { cwd, flags, keyVariables = [] } = state.started;
  const settings = await loadSettings({ cwd, flags, env }).catch(() => undefined);
  return settings?.secrets ?? secretsOf({ cwd, env, keyVariables });
}
