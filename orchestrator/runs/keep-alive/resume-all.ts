import type { Flags } from "../../../protocol/plan.ts";
import { redact } from "../../../protocol/secrets.ts";
import { fold } from "../../../state/fold.ts";
import { isOwedResume } from "../../../state/keep-alive.ts";
import { RunReader } from "../../../state/reader.ts";
import { isLive } from "../../../state/snapshot.ts";
import { messageOf } from "../../../system/errors.ts";
import type { JournalView } from "../../store/store.ts";
import { readOutline, type ServiceContext, withJournal } from "../context.ts";
import { type Detached, detachRun } from "../detach.ts";
import { sendOwedNotices } from "../notify/owed.ts";
import { secretsFor } from "../secrets.ts";
import { noteSetback } from "../setbacks.ts";
import { Overtaken, type Resume, type ResumeChoices } from "../start-request.ts";

export type ResumeAllRequest = { flags: Flags } & Pick<ResumeChoices, "restore" | "allowMissing">;

/** `left` says why a run whose supervisor died is rightly not resumed, and `error` why one could not be. */
type Resumed = Detached | { run: string; left: string } | { run: string; error: string };

/** One after another, oldest first, so that a machine that has just started is not swamped. */
export async function* resumeAll(context: ServiceContext, request: ResumeAllRequest): AsyncGenerator<Resumed> {
  const runs = (await context.store.list()).toReversed();
  for (const { id: run } of runs) {
    try {
      const found = await withJournal(context, run, examine);
      if (found && "left" in found) yield { run, ...found };
      else if (found) yield await resume(context, { kind: "resume", run, ...request, ...found });
    } catch (error) {
      if (!(error instanceof Overtaken)) yield { run, error: messageOf(error) };
    }
  }
  // Afterwards, so that no recipient holds up a resume. A run that cannot be read has been named.
  for (const { id } of runs) await sendOwedNotices(context, id).catch(() => {});
}

/** A run that is refused stays owed its resume: the fault may lie with this command's flags or environment. */
async function resume(context: ServiceContext, request: Resume & { replaces: string }): Promise<Detached> {
  const { run, replaces } = request;
  try {
    return await detachRun(context, request);
  } catch (error) {
    if (error instanceof Overtaken) throw error;
    const state = await readOutline(context, run);
    const why = redact(messageOf(error), await secretsFor(context, state));
    await noteSetback(context, run, `resume-${replaces}`, `\`brood resume --all\` could not resume the run: ${why}`);
    throw error;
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
