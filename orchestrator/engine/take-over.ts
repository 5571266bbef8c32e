import { rm } from "node:fs/promises";
import { endProcesses, type KnownProcess, marksOf } from "../../system/processes.ts";
import { scratchFolderOf } from "../store/folders.ts";
import type { RunWriter } from "../store/run-writer.ts";
import { finishInterruptedChanges } from "../workspace/workspace.ts";
import { closeSpans } from "./attempt/close-spans.ts";

/** Puts a run whose supervisor died into the state that a suspension would have left. */
export async function takeOver(writer: RunWriter): Promise<void> {
  await clearAway(writer);
  closeOpenSpans(writer);
}

/** Ends what the run's last holder left in the world: its processes, and changes to files that are half made. */
export async function clearAway(writer: RunWriter): Promise<void> {
  await sweep(writer.state.id, writer.state.processes);
  await rm(scratchFolderOf(writer.run), { recursive: true, force: true });
  await finishInterruptedChanges(writer);
}

export function closeOpenSpans(writer: RunWriter): void {
  const { state } = writer;
  if (state.ended) return;
  // A child is created after its parent, and so is closed before the call that it runs under.
  for (const agent of [...state.agents.values()].reverse()) closeSpans(writer, agent, {});
  writer.record({
    type: "run.ended",
    span: state.started.span,
    status: "suspended",
    cause: "crash",
    message: "The supervisor died",
    usage: state.usage,
  });
}

/** Ends whatever any worker of a run has left running. */
export function sweep(run: string, known: KnownProcess[] = []): Promise<void> {
  return endProcesses({ ...marksOf(run), known });
}
