import type { Request } from "../../orchestrator/settings/packages/install/install.ts";
import { UsageError } from "../../system/errors.ts";
import { STOP_SIGNALS } from "../exit.ts";

/** For a command that decides what may run, which no agent may give. A signal ends whatever it is fetching. */
export async function asPerson<Result>(action: string, cwd: string, work: (request: Request) => Promise<Result>) {
  const { env } = process;
  if (env.BROOD_RUN) {
    throw new UsageError(
      `Only a person may ${action}, and BROOD_RUN says that this is an agent's command. Use your own terminal.`,
    );
  }
  const stop = new AbortController();
  const abort = (signal: string) => stop.abort(new Error(`${signal} stopped it.`));
  for (const signal of STOP_SIGNALS) process.once(signal, abort);
  try {
    return await work({ cwd, env, signal: stop.signal });
  } finally {
    for (const signal of STOP_SIGNALS) process.off(signal, abort);
  }
}
