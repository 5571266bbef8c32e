import type { EventOf } from "../protocol/events.ts";
import type { Outage, RunState } from "./state.ts";

/** Whether a model is up again after the trouble at this `seq`. A reply that was already streaming then proves nothing. */
export const isBack = (run: RunState, model: string, since: number) => (run.lastAnswered.get(model) ?? 0) > since;

/** The outage that has led to this end: the earlier one if that still goes on, or else a new one. */
export function outageAt(run: RunState, { seq, failedModels: models = [] }: EventOf<"run.ended">): Outage {
  const earlier = run.keepAlive?.outage;
  const stillFails = (model: string) =>
    models.includes(model) || run.agents.values().some(({ failures }) => failures.models.has(model));
  return earlier?.models.some(stillFails)
    ? { since: earlier.since, models, resumes: earlier.resumes + 1 }
    : { since: seq, models, resumes: 0 };
}
