import type { RunView } from "../../orchestrator/runs/run-view.ts";
import type { Event, EventOf } from "../../protocol/events.ts";
import type { Job } from "../../protocol/plan.ts";
import { print, printJson, write } from "./print.ts";

/** Follows a run to its end and writes what belongs on standard output: its events, a batch's lines, or its answer. */
export async function printResults(view: RunView, { json, after }: { json?: boolean; after: number }): Promise<void> {
  if (json) {
    for await (const events of view.follow({ after })) await printJson(events);
    return;
  }
  const [first] = view.read();
  const plan = first?.type === "run.started" ? first.plan : undefined;
  return plan?.kind === "batch" ? printBatch(view, plan.jobs) : printAnswer(view, after);
}

async function printAnswer(view: RunView, after: number): Promise<void> {
  let last: Event | undefined;
  for await (const events of view.follow({ after })) last = events.findLast(isRunEdge) ?? last;
  if (last?.type !== "run.ended" || last.status !== "succeeded" || !last.result) return;
  const answer = last.result.replace(/\n$/, "");
  await (process.stdout.isTTY ? print(answer) : write(`${answer}\n`));
}

/** The job at index N is top-level agent N + 1. Its line is printed once it and all before it have ended. */
async function printBatch(view: RunView, jobs: Job[]): Promise<void> {
  const ends = new Map<string, EventOf<"agent.ended">>();
  let printed = 0;
  let seq = 0;
  let last: Event | undefined;

  function note(event: Event): void {
    seq = event.seq;
    if (isRunEdge(event)) last = event;
    if (event.type === "agent.ended" && !event.agent.includes(".")) ends.set(event.agent, event);
    if (event.type === "agent.continued") ends.delete(event.agent);
  }

  function* readyLines() {
    const isAborted = last?.type === "run.ended" && last.status === "aborted";
    for (let job = jobs[printed]; job; job = jobs[++printed]) {
      const agent = String(printed + 1);
      const end = ends.get(agent);
      if (!end && !isAborted) return;
      ends.delete(agent);
      const { status = "aborted", result = null, cause, message, branch } = end ?? {};
      yield { task: job.task, status, result, cause, message, branch };
    }
  }

  // All that is stored comes first, because a resume may have taken up a task that had failed.
  for (const event of view.read()) note(event);
  await printJson(readyLines());
  for await (const events of view.follow({ after: seq })) {
    events.forEach(note);
    await printJson(readyLines());
  }
}

const isRunEdge = (event: Event) => event.type === "run.started" || event.type === "run.ended";
