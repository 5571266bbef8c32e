import type { Event, EventOf } from "../../protocol/events.ts";
import { isAskedCompaction } from "../../state/recoveries.ts";
import { isCrashEnd } from "../../state/snapshot.ts";
import { clipMiddle } from "../../system/text/clip.ts";
import type { Trouble } from "../components/sheet.ts";
import { describeRecovery } from "../text.ts";
import type { StepIndex } from "./step-index.ts";

const MAX_MESSAGE_CHARACTERS = 1000;

export type NotedTrouble = Omit<Trouble, "atMs" | "where"> & { agent?: string; step?: number };

const RUN_ENDS = {
  failed: { kind: "failure", headline: "The run failed" },
  aborted: { kind: "abort", headline: "The run was aborted" },
  suspended: { kind: "suspension", headline: "The run was suspended" },
} as const;
const NO_RESUME = { kind: "suspension", headline: "The run was left stopped" } as const;
const DEATH = { kind: "death", headline: "The supervisor died" } as const;

/** What an event says has gone wrong. `atWork` are the agents that have not ended. */
export function troubleOf(event: Event, atWork: ReadonlyMap<string, StepIndex>): NotedTrouble | undefined {
  if (event.type === "run.ended") return troubleOfEnd(event, atWork);
  if (event.type === "resume.cancelled") return event.cause && { ...factsOf(event), ...NO_RESUME, isOfRun: true };
  // Not `agent.ended`, which every agent below it has too.
  if (event.type === "agent.ending" && event.status === "aborted") {
    const { agent, cause } = event;
    const step = atWork.get(agent)?.originOf(cause);
    return { ...factsOf(event), kind: "abort", headline: `Agent ${agent} was aborted`, agent, step };
  }
  const isRecovery = event.type === "recovery" && !isAskedCompaction(event);
  if (!isRecovery && !(event.type === "agent.ended" && event.status === "failed")) return undefined;
  const { agent, cause, seq } = event;
  return {
    ...factsOf(event),
    ...(event.type === "recovery"
      ? { kind: "recovery", headline: describeRecovery(event) }
      : { kind: "failure", headline: `Agent ${agent} failed` }),
    agent,
    step: atWork.get(agent)?.originOf(cause) ?? seq,
  };
}

export const kindOfEnd = (end: EventOf<"run.ended">) =>
  end.status === "succeeded" ? undefined : isCrashEnd(end) ? DEATH : RUN_ENDS[end.status];

function troubleOfEnd(end: EventOf<"run.ended">, atWork: ReadonlyMap<string, StepIndex>): NotedTrouble | undefined {
  const kind = kindOfEnd(end);
  if (!kind) return undefined;
  const trouble: NotedTrouble = { ...factsOf(end), ...kind, isOfRun: true };
  if (trouble.message === kind.headline) trouble.message = undefined;
  for (const [agent, index] of atWork) {
    const step = index.originOf(end.cause);
    if (step !== undefined && step > (trouble.step ?? 0)) Object.assign(trouble, { agent, step });
  }
  return trouble;
}

const factsOf = ({
  seq,
  time,
  cause,
  message,
}: EventOf<"recovery" | "agent.ending" | "agent.ended" | "run.ended" | "resume.cancelled">) => ({
  seq,
  at: Date.parse(time),
  cause,
  message: message && clipMiddle(message, MAX_MESSAGE_CHARACTERS),
});
