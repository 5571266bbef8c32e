import { rm } from "node:fs/promises";
import { runningJobs } from "../../state/jobs.ts";
import { crashEnd } from "../../state/snapshot.ts";
import { endProcesses, isAlive, type KnownProcess, marksOf } from "../../system/processes.ts";
import type { RunWriter } from "../store/run-writer.ts";
import { endNoteIn, touch } from "../workspace/checkpoints/pulse.ts";
import { finishInterruptedChanges, Workspace } from "../workspace/workspace.ts";
import { closeSpans } from "./attempt/close-spans.ts";

/** Puts a run whose supervisor died into the state that a suspension would have left. */
export async function takeOver(writer: RunWriter, env: NodeJS.ProcessEnv): Promise<void> {
  await clearAway(writer, env);
  closeOpenSpans(writer);
}

/** Ends what the run's last holder left in the world: its processes, and changes that are half made or not recorded. */
export async function clearAway(
  writer: RunWriter,
  env: NodeJS.ProcessEnv,
  { isResume = false, isAutomatic = false } = {},
): Promise<void> {
  // The paths and processes of a pool's run may be another machine's.
  if (writer.state.pool) await (await import("../workspace/travel/place.ts")).bringHere(writer);
  const { mark, processes, keeper, ended, agents } = writer.state;
  const isOpen = keeper && isAlive(keeper);
  // After a clean end, all that runs is an open conversation's. Only a resume from elsewhere takes the run from it.
  if (!isOpen || !ended || (isResume && keeper.pid !== process.pid)) {
    await sweep(mark, processes);
    // A person's resume may come long after, and what has changed by then may well be their doing.
    if (isAutomatic) touch(endNoteIn(writer.paths.checkpoints));
    const reason = isOpen && ended ? "the run was resumed elsewhere" : "its supervisor died";
    for (const agent of agents.values())
      for (const { id: job } of runningJobs(agent))
        writer.record({ type: "job.ended", agent: agent.id, job, status: "lost", reason });
  }
  await rm(writer.paths.scratch, { recursive: true, force: true });
  await finishInterruptedChanges(writer);
  await new Workspace(writer, env).closeRecordings();
}

export function closeOpenSpans(writer: RunWriter): void {
  const { state } = writer;
  if (state.ended) return;
  // A child is created after its parent, and so is closed before the call that it runs under.
  for (const agent of [...state.agents.values()].reverse()) closeSpans(writer, agent, {});
  writer.record(crashEnd(state));
}

/** Ends whatever any worker of a run has left running. */
export function sweep(mark: string, known: readonly KnownProcess[] = []): Promise<void> {
  return endProcesses({ ...marksOf(mark), known: [...known] });
}
