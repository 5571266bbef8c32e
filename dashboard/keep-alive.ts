import type { RunSummary } from "../state/run-summary.ts";
import { formatDuration } from "./text.ts";

type Facts = Pick<RunSummary, "run" | "resumesAt">;

/** As in "resumes in 2m05s". Undefined unless the run will be resumed by itself. */
export function describeWait({ resumesAt }: Pick<Facts, "resumesAt">, now = Date.now()): string | undefined {
  if (resumesAt === undefined) return undefined;
  return resumesAt - now < 1000 ? "resumes now" : `resumes in ${formatDuration(resumesAt - now)}`;
}

/** The same as a sentence, with what a person can do in place of waiting. */
export function describeResume(facts: Facts, now = Date.now()): string | undefined {
  const { run, resumesAt } = facts;
  if (resumesAt === undefined) return undefined;
  const kept = `Run ${run} is kept alive, and ${describeWait(facts, now)}`;
  if (resumesAt - now < 1000) return `${kept}.`;
  const clock = new Date(resumesAt).toTimeString().slice(0, 8);
  return `${kept}, at ${clock}. To go on now: brood resume ${run}   To leave it stopped: brood suspend ${run}`;
}
