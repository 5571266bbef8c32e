import type { Flags } from "../../protocol/plan.ts";
import type { RunState } from "../../state/state.ts";
import { UsageError } from "../../system/errors.ts";
import type { Kept } from "../settings/settings.ts";

// What a resume or a fork keeps of an earlier start.

/** Whoever names a model has chosen where the conversation goes. */
export const keptBy = ({ started, topLevel }: RunState, given: Flags): Kept => ({
  hosts: given.model ? undefined : started.hosts,
  model: started.model ?? topLevel.find(({ model, session }) => model && !session)?.model,
});

export function withFlags(kept: Flags, given: Flags): Flags {
  return { ...kept, ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)) };
}

/** A run that was kept from its host's environment must not come by it through a resume or a fork. */
export function checkEnvGiven({ id, started }: RunState, commandEnv?: NodeJS.ProcessEnv): void {
  if (commandEnv || !started.hasOwnEnv) return;
  throw new UsageError(
    `Run ${id} was given an environment for its commands, which is never stored. ` +
      `Continue it from a program: resume("${id}", { env }).`,
  );
}
