import type { Timeline } from "../../state/timeline.ts";
import type { Requests } from "./requests.ts";
import type { StepIndex } from "./step-index.ts";
import type { NotedTrouble } from "./troubles.ts";

/** What a digest has gathered, from which a sheet is made. */
export interface History {
  timeline: Timeline;
  indexes: ReadonlyMap<string, StepIndex>;
  atWork: ReadonlyMap<string, StepIndex>;
  requests: Requests;
  troubles: NotedTrouble[];
  recoveries: NotedTrouble[];
  warnings: ReadonlySet<string>;
  changesSeq: number;
}
