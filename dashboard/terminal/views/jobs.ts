import type { EventOf } from "../../../protocol/events.ts";
import { runningJobs } from "../../../state/jobs.ts";
import { isLive } from "../../../state/snapshot.ts";
import type { AgentState, JobState } from "../../../state/state.ts";
import { describeJobLine, jobStatusOf } from "../../jobs.ts";
import { oneLine, plural } from "../../text.ts";
import type { Scene } from "../scene.ts";
import { drawOutput } from "./call.ts";
import { WHOLE } from "./excerpt.ts";
import { spread } from "./layout.ts";
import { elapsed } from "./looks.ts";
import { accent, bad, bold, dim, good, plain, wary } from "./style.ts";

/** They lie below the agent's latest words, and must not push those out of sight. */
const BRIEF = { jobs: 3, tails: 3, output: 4 };

/** The jobs that have no end on record, each with the end of its output. */
export function drawOpenJobs(scene: Scene, agent: AgentState, width: number, expanded: boolean): string[] {
  const open = runningJobs(agent);
  const shown = expanded ? open : open.slice(-BRIEF.jobs);
  const most = expanded ? WHOLE : Math.floor(BRIEF.tails / shown.length);
  const lines = shown.flatMap((job) => {
    if (jobStatusOf(scene, job) === "lost") return [wary(`⊘ ${describeJobLine(job, "lost")}`)];
    // The clock of a run that is not live stands still.
    const clock = isLive(scene) ? elapsed(scene.now - job.startedAt) : "running";
    const heading = spread(`${accent("&")} ${bold(`job ${job.id}`)} ${oneLine(job.command)}`, dim(clock), width);
    const tail = drawOutput(scene.liveOutput.jobs?.[job.id] ?? "", width, most, plain);
    return [heading, ...tail.slice(-most)];
  });
  const hidden = open.length - shown.length;
  return hidden > 0 ? [dim(`… ${plural(hidden, "earlier job")}`), ...lines] : lines;
}

export function drawJobEnd(job: JobState, event: EventOf<"job.ended">, width: number, expanded: boolean): string[] {
  const { status, exitStatus, earlierOutput = "", output = "" } = event;
  const sign = exitStatus === 0 ? good("✓") : status === "exited" ? bad("✗") : wary("⊘");
  return [
    `${sign} ${describeJobLine(job)}`,
    ...drawOutput(earlierOutput + output, width, expanded ? WHOLE : BRIEF.output, dim),
  ];
}
