import type { Failure } from "../../../protocol/failure.ts";
import { quoteCommand } from "../../../state/calls.ts";
import { RAN_ON } from "../../../state/change-notes.ts";
import { worktreeOf } from "../../../state/tree.ts";
import { namesOf } from "../../../system/text/names.ts";
import { noteUnrecorded } from "../../workspace/unrecorded.ts";
import type { Worker } from "../runtimes/runtime.ts";
import type { Attempt } from "./attempt.ts";
import { BackgroundProcesses, type LeftRunning } from "./background-processes.ts";
import type { CallChanges } from "./call-changes.ts";
import { closeSpans, openSpansOf } from "./close-spans.ts";
import { estimateSoFar } from "./estimate.ts";

/** Records an attempt's end and lets its worker go. Resolves when the worker and its processes are gone, or are kept. */
export function endAttempt(attempt: Attempt, worker: Worker, changes: CallChanges, failure?: Failure): Promise<void> {
  const { run, agent, clock } = attempt;
  const { writer, streams, jobs } = run;
  const left = changes.background.living();
  changes.background.stopWatching();
  const known = { failure, streams, workedMs: Math.round(clock.elapsedMs), estimate: estimateSoFar(run, agent) };
  const kept = !failure && left.length > 0 ? keep(attempt, worker, left) : undefined;
  if (kept) {
    closeSpans(writer, agent, { ...known, isKept: true });
    return kept;
  }
  jobs.endAllOn(
    worker.jobs,
    failure ? { status: "lost", reason: "its worker died" } : { status: "stopped", reason: whyStopped(attempt) },
  );
  closeSpans(writer, agent, {
    ...known,
    stopped: left.length > 0 ? left.map(({ toolCallId }) => toolCallId) : undefined,
  });
  // A parent reads it in the receipt.
  if (left.length > 0 && agent.pendingOutcome && !agent.reportsTo) {
    const commands = namesOf(left.map(({ command }) => quoteCommand(command)));
    writer.warnOnce({ agent: agent.id, message: `The agent's end has stopped what it had left running: ${commands}` });
  }
  return worker.dismiss({ finished: agent.pendingOutcome?.status === "succeeded" });
}

function whyStopped({ run, agent }: Attempt): string {
  if (agent.pendingOutcome) return "its agent had ended";
  return run.suspension.reason ? "the run was suspended" : "its worker was restarted";
}

/** In a conversation, what the lead has started goes on. A worktree is closed with its agent, and so keeps nothing. */
function keep({ run, agent }: Attempt, worker: Worker, living: LeftRunning[]): Promise<void> | undefined {
  const { keptWorkers, jobs, writer } = run;
  const { id, parent, pendingOutcome } = agent;
  if (!keptWorkers?.hasRoom || !worker.keep || parent || worktreeOf(agent) || pendingOutcome?.status === "aborted")
    return undefined;
  noteUnrecorded(writer, { agent: id, reason: RAN_ON });
  const left = new BackgroundProcesses();
  for (const each of living) left.watch(each);
  worker.interrupt?.(openSpansOf(agent));
  const kept = worker.keep(jobs.methodsFor(id));
  keptWorkers.add({ worker: kept, host: worker.jobs, left });
  return kept.isIdle;
}
