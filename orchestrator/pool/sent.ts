import type { EventOf } from "../../protocol/events.ts";
import type { Flags, Plan } from "../../protocol/plan.ts";
import type { TraceCarrier } from "../../protocol/trace-context.ts";
import type { SentSettings } from "../settings/sent/sent.ts";
import type { SentProject } from "./files/sent-project.ts";
import type { WorkflowCode } from "./files/workflow-code.ts";

/** All that a machine needs to start a run, but for the files themselves. */
export interface Sent {
  /** A workflow's file is from the run's folder. */
  plan: Plan;
  /** For a batch: where each of its tasks was written, for an error to name. */
  source?: { file: string; lines: number[] };
  flags: Flags;
  outer?: TraceCarrier;
  sender: { host: string; project: string; cwd: string };
  settings: SentSettings;
  project: SentProject;
  /** As the last resume found it. */
  workflowCode?: WorkflowCode;
}

/** A start that a person has asked for: the first, or a resume. It is kept until a machine has made it. */
export interface PersonsRequest {
  interactive: boolean;
  warnings: string[];
  /** Those that replace the run's own. */
  flags: Flags;
  message?: string;
  fresh?: boolean;
  allowMissing?: boolean;
}

/** A `run.started` for a run that no machine has begun. */
export function standInFor(
  id: string,
  createdAt: number,
  { plan, flags, sender, project }: Sent,
): EventOf<"run.started"> {
  return {
    seq: 0,
    time: new Date(createdAt).toISOString(),
    run: id,
    type: "run.started",
    span: "",
    traceId: "",
    pid: 0,
    offline: true,
    ...sender,
    root: project.start.folder,
    // No holder has this mark, so whoever needs its files moves it first.
    pool: { start: project.start, mark: "0", output: "", repository: "", worktrees: "" },
    plan,
    flags,
    budget: { tokens: null, cost: null },
  };
}
