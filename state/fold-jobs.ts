import type { Event } from "../protocol/events.ts";
import { withEntry } from "./entries.ts";
import { noteCheck } from "./fold-attempt.ts";
import { describeJobEnd, jobOutcomeOf, runningJobs } from "./jobs.ts";
import type { MutableAgentState, MutableRunState } from "./state.ts";

const LEFT_RUNNING = "What your commands had left running with & was stopped, together with your last worker.";

/** What an agent has running beside it. A job's end is a letter, which a call that waits for the job takes. */
export function applyToJobs(run: MutableRunState, agent: MutableAgentState, event: Event): void {
  switch (event.type) {
    case "job.started": {
      const { job: id, command, cwd, toolCallId, seq } = event;
      agent.jobs = withEntry(agent.jobs, id, { id, command, cwd, toolCallId, seq, startedAt: run.lastEventAt });
      break;
    }
    case "job.ended": {
      const job = agent.jobs.get(event.job);
      if (!job || job.ended) break;
      const { seq: id, status, exitStatus, reason } = event;
      job.ended = { seq: id, status, exitStatus, reason };
      noteCheck(run, jobOutcomeOf(agent.id, job));
      const isMinor = status === "stopped" || status === "lost";
      agent.inbox.push({ id, from: "brood", topic: "job", text: describeJobEnd(job, event), followUp: false, isMinor });
      break;
    }
    case "attempt.ended": {
      for (const { id } of event.isKept ? runningJobs(agent) : [])
        Object.assign(agent.jobs.get(id) ?? {}, { isKept: true });
      const ofJobs = new Set(agent.jobs.values().map(({ toolCallId }) => toolCallId));
      if (event.stopped?.some((id) => !ofJobs.has(id)))
        agent.inbox.push({
          id: event.seq,
          from: "brood",
          topic: "job",
          text: LEFT_RUNNING,
          followUp: false,
          isMinor: true,
        });
      break;
    }
  }
}
