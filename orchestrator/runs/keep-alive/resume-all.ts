import type { Flags } from "../../../protocol/plan.ts";
import { fold } from "../../../state/fold.ts";
import { isOwedResume } from "../../../state/keep-alive.ts";
import { RunReader } from "../../../state/reader.ts";
import { isLive } from "../../../state/snapshot.ts";
import { messageOf } from "../../../system/errors.ts";
import type { JournalView } from "../../store/store.ts";
import { type ServiceContext, withJournal } from "../context.ts";
import { type Detached, detachRun } from "../detach.ts";
import { Overtaken, type ResumeChoices } from "../start-request.ts";

export type ResumeAllRequest = { flags: Flags } & Pick<ResumeChoices, "restore" | "allowMissing">;

/** `left` says why a run whose supervisor died is rightly not resumed, and `error` why one could not be. */
export type Resumed = Detached | { run: string; left: string } | { run: string; error: string };

/** One after another, oldest first, so that a machine that has just started is not swamped. */
export async function* resumeAll(context: ServiceContext, request: ResumeAllRequest): AsyncGenerator<Resumed> {
  for (const { id: run } of (await context.store.list()).toReversed()) {
    try {
      const found = await withJournal(context, run, examine);
      if (found && "left" in found) yield { run, ...found };
      else if (found) yield await detachRun(context, { kind: "resume", run, ...request, ...found });
    } catch (error) {
      if (!(error instanceof Overtaken)) yield { run, error: messageOf(error) };
    }
  }
}

function examine(journal: JournalView): { replaces: string } | { left: string } | undefined {
  const { ended } = fold(journal.readRunEvents());
  if (ended && ended.status !== "suspended") return undefined;
  const snapshot = new RunReader(journal).read();
  const { run } = snapshot;
  if (isLive(snapshot) || snapshot.hasWatchdog) return undefined;
  if (isOwedResume(run)) return { replaces: run.started.span };
  const { cause, message } = run.resumeCancelled ?? {};
  return message && (cause === "crash" || cause === "setup") ? { left: message } : undefined;
}
