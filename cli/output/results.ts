import type { RunView } from "../../orchestrator/runs/run-view.ts";
import type { Event } from "../../protocol/events.ts";
import { RunReader } from "../../state/reader.ts";
import { isQueued, type RunSnapshot } from "../../state/snapshot.ts";
import { summarizeTask } from "../../state/task-summary.ts";
import { signal } from "../../system/processes.ts";
import { print, printJson, write } from "./print.ts";

/** Follows a run to its end and writes what belongs on standard output: its events, a batch's lines, or its answer. */
export async function printResults(view: RunView, { json, after }: { json?: boolean; after: number }): Promise<void> {
  if (json) {
    for await (const events of view.follow({ after })) await printJson(events);
    return;
  }
  const [first = view.pool?.().standIn] = view.read();
  const plan = first?.type === "run.started" ? first.plan : undefined;
  return plan?.kind === "batch" ? printBatch(view, plan.jobs.length) : printAnswer(view, after);
}

async function printAnswer(view: RunView, after: number): Promise<void> {
  let last: Event | undefined;
  for await (const events of view.follow({ after })) last = events.findLast(isRunEdge) ?? last;
  if (last?.type !== "run.ended" || last.status !== "succeeded" || !last.result) return;
  const answer = last.result.replace(/\n$/, "");
  await (process.stdout.isTTY ? print(answer) : write(`${answer}\n`));
}

/** A task's line is printed once it and all before it have ended. */
async function printBatch(view: RunView, total: number): Promise<void> {
  let printed = 0;

  function* readyLines(snapshot: RunSnapshot) {
    for (; printed < total && isSettled(snapshot, printed + 1); printed++) yield summarizeTask(snapshot, printed + 1);
  }

  const reader = new RunReader(view);
  // All that is stored comes first, because a resume may have taken up a task that had failed.
  await printJson(readyLines(reader.read()));
  for await (const snapshot of reader.follow()) await printJson(readyLines(snapshot));
}

/** Whether a task has ended, and no resume that is under way may still take it up. */
function isSettled(snapshot: RunSnapshot, number: number): boolean {
  const { run, supervised, pool } = snapshot;
  const ended = run.agents.get(String(number))?.ended;
  if (!ended) return run.ended?.status === "aborted";
  if (ended.status === "succeeded") return true;
  if (isQueued(snapshot)) return false;
  if (!supervised) return true;
  // A resume holds the run for a while before it records its start, and takes up tasks before any ends.
  const isBetweenStarts = run.ended !== undefined || (!pool && !signal(run.started.pid, 0));
  return !isBetweenStarts && run.ends.lately > 0;
}

const isRunEdge = (event: Event) => event.type === "run.started" || event.type === "run.ended";
