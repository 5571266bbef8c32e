import type { SupervisedRun } from "../orchestrator/runs/run-view.ts";
import { parseDuration } from "../orchestrator/settings/duration.ts";
import { messageOf, UsageError } from "../system/errors.ts";
import { checkOptions } from "./options.ts";
import type { OwnRun } from "./run.ts";
import { warn } from "./service.ts";

type Options = Parameters<OwnRun["suspend"]>[0];

/** Nobody need wait for it, so it is never an unhandled rejection, and a refusal is also a warning. */
export function suspendRun(supervised: SupervisedRun, options: Options): Promise<void> {
  const stopped = (async () => {
    try {
      supervised.suspend({ graceMs: graceIn(options) });
    } catch (error) {
      warn(`Run ${supervised.id} was not suspended. ${messageOf(error)}`);
      throw error;
    }
    await supervised.outcome;
  })();
  stopped.catch(() => {});
  return stopped;
}

function graceIn(options: Options = {}): number {
  // As a listener, it is called with a signal's name or with an event.
  if (options instanceof Event || (typeof options === "string" && /^SIG/.test(options))) return 0;
  checkOptions("suspend", options);
  const { grace = 0 } = options;
  if (typeof grace === "string") return parseDuration(grace, "suspend(): grace");
  if (Number.isFinite(grace) && grace >= 0) return grace;
  throw new UsageError(`suspend(): grace must be a duration such as "30s", or milliseconds, not ${grace}.`);
}
