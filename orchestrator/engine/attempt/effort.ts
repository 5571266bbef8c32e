import type { Model } from "../../../protocol/assignment.ts";
import { type Effort, lowerEffort, nearestEffort } from "../../../protocol/effort.ts";
import type { ModelGrant } from "../../../protocol/supervision.ts";
import type { Attempt } from "./attempt.ts";

/** The nearest level that the model has to the agent's, and a lower one for each time that thinking has filled a reply. */
export function effortFor(
  { agent, effort: own }: Attempt,
  { efforts }: Model,
  purpose: "reply" | "summary",
): Pick<ModelGrant, "effort" | "needsRoom"> {
  const effort = agent.chosenEffort ?? own;
  const usual = purpose === "reply" && effort ? nearestEffort(effort, efforts) : undefined;
  const steps = (purpose === "reply" ? agent.work : agent.compaction)?.outOfRoom ?? 0;
  return steps === 0 ? { effort: usual } : { effort: lowerEffort(usual, steps, efforts), needsRoom: true };
}

/** For a level that a server has taken, since before that Brood may have to try another. */
export function effortWarning(
  wanted: Effort | undefined,
  { model, effort, needsRoom }: ModelGrant,
): string | undefined {
  if (effort === wanted || (!effort && (!wanted || wanted === "none"))) return undefined;
  if (!effort) return `${model.name} has no effort levels, so it runs without the effort ${wanted}.`;
  return needsRoom
    ? `${model.name} spent a whole reply on thinking, so that agent goes on at the effort ${effort}.`
    : `${model.name} has no effort ${wanted}, so it runs at ${effort}.`;
}
