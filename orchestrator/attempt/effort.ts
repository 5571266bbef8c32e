import type { Model } from "../../protocol/assignment.ts";
import { type Effort, lowerEffort, nearestEffort } from "../../protocol/effort.ts";
import type { Leave } from "../../protocol/supervision.ts";
import type { Attempt } from "./attempt.ts";

/** The level for an agent's next reply: the nearest that its model has, and lower each time that thinking left no room. */
export function effortFor({ agent, effort }: Attempt, { name, efforts }: Model): Pick<Leave, "effort" | "needsRoom"> {
  const usual = effort && nearestEffort(effort, efforts);
  const steps = agent.trouble.models.get(name)?.outOfRoom ?? 0;
  return steps === 0 ? { effort: usual } : { effort: lowerEffort(usual, steps, efforts), needsRoom: true };
}

/** For a level that a server has taken, since before that Brood may have to try another. */
export function effortWarning(wanted: Effort | undefined, { model, effort, needsRoom }: Leave): string | undefined {
  if (!wanted || needsRoom || effort === wanted || (wanted === "none" && !effort)) return undefined;
  return effort
    ? `${model.name} has no effort ${wanted}, so it runs at ${effort}.`
    : `${model.name} has no effort levels, so it runs without the effort ${wanted}.`;
}
