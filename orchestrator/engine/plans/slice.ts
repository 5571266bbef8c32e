import { numberedTasks } from "../../../state/batch.ts";
import type { Run } from "../run.ts";
import type { Share } from "../share.ts";
import { UNTIL_CALLS_END } from "../suspension.ts";
import { createTask, outcomeOfBatch } from "./batch.ts";
import { endOf, type Outcome } from "./outcome.ts";

/** Runs one slice of a batch. It takes a task only when it has a slot for it, so that none waits here and not elsewhere. */
export async function runSlice(run: Run, share: Share): Promise<Outcome> {
  const { writer, settings, suspension, decided } = run;
  const { state } = writer;
  share.onNews = () => decided.aborted || follow(run, share);
  share.onNews();
  const working = () => state.topLevel.filter(({ pendingOutcome, isPaused }) => !pendingOutcome && !isPaused).length;
  const room = () => (suspension.reason || state.isPaused ? 0 : settings.limits.concurrency - working());
  // A slice with no journal is known to have no task.
  await writer.written();
  // The first round is for those that an earlier start was dealt, and did not live to record.
  for (let count = 0; ; count = Math.max(0, room())) {
    const dealt = await share.take(
      numberedTasks(state.plan).map(({ number }) => number),
      count,
    );
    decided.throwIfAborted();
    if (dealt.jobs.length > 0) writer.record({ type: "tasks.dealt", ...dealt });
    else if (count > 0) break;
    for (const task of numberedTasks(state.plan))
      if (!state.agents.has(String(task.number))) await createTask(run, task);
    await writer.until(() => room() > 0 || share.common.isDealtOut, decided);
    if (share.common.isDealtOut) break;
  }
  for (const agent of state.topLevel) await endOf(run, agent);
  return outcomeOfBatch(state);
}

/** Does here what has been decided for the whole batch. */
function follow({ writer, suspension }: Run, { common: { stop, isPaused, liftedRules } }: Share): void {
  const { state } = writer;
  if (stop?.isAbort && !state.aborting) writer.record({ type: "run.aborting" });
  if (stop && !stop.isAbort && (!suspension.reason || stop.graceMs === 0))
    suspension.begin(stop, stop.graceMs ?? UNTIL_CALLS_END);
  if (isPaused !== state.isPaused) writer.record({ type: isPaused ? "paused" : "unpaused" });
  for (const { agent, request, kind, rules } of [...state.pendingInputs.values()])
    if (rules?.every((rule) => liftedRules.includes(rule)))
      writer.record({ type: "request.closed", agent, request, kind, answer: "allow" });
}
