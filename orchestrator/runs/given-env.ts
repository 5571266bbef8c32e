import type { RunState } from "../../state/state.ts";
import { UsageError } from "../../system/errors.ts";

/** A run that was kept from its host's environment must not come by it through a resume or a fork. */
export function checkEnvGiven({ id, started }: RunState, commandEnv: NodeJS.ProcessEnv | undefined): void {
  if (commandEnv || !("hasOwnEnv" in started && started.hasOwnEnv)) return;
  throw new UsageError(
    `Run ${id} was given an environment for its commands, which is never stored. ` +
      `Continue it from a program: resume("${id}", { env }).`,
  );
}
