import { numberedTasks } from "../../../state/batch.ts";
import { isResumedAfter } from "../../../state/keep-alive.ts";
import { agentsOf } from "../../../state/tree.ts";
import { outcomeOfBatch } from "../../engine/plans/batch.ts";
import { ABORTED, totalsOf } from "../../engine/plans/outcome.ts";
import { ASKED_TO_STOP } from "../../engine/suspension.ts";
import { clearAway, closeOpenSpans } from "../../engine/take-over.ts";
import { nextMove } from "../../pool/batch/next-move.ts";
import { findBatch } from "../../pool/batch/slices.ts";
import type { Pool } from "../../pool/pool.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { Workspace } from "../../workspace/workspace.ts";
import { endDecidedAgents } from "../offline.ts";
import { changeSlices, fetchFilesOf } from "./batch-slices.ts";

const OPEN_SLICES = "SELECT key FROM brood.runs WHERE batch = $1 AND is_open";

/** Ends a batch's start, if none of its slices has a supervisor or is to have one. */
export async function closeBatch(pool: Pool, writer: RunWriter): Promise<void> {
  const { id, state } = writer;
  const batch = await findBatch(pool.database, id);
  // Its holder may have come to make the start, and found that made by another.
  if (!batch || nextMove(batch).kind !== "close") return;
  const { stop = ASKED_TO_STOP, hasRequest } = batch;
  const open = await pool.database.query<{ key: string }>(OPEN_SLICES, [id]);
  const keys = open.map(({ key }) => key);
  await changeSlices(pool, writer, keys, closeOpenSpans);
  if (state.aborting && state.topLevel.some(({ ended }) => !ended)) await endAborted(pool, writer);

  const end = { type: "run.ended", span: state.started.span, ...totalsOf(state) } as const;
  // A resume only finishes an abort.
  if (state.aborting && hasRequest) writer.record({ type: "resume.cancelled" });
  if (state.aborting) return writer.record({ ...end, ...ABORTED });
  // Within a grace, its last tasks may have ended all the same.
  if (state.ends.all === numberedTasks(state.plan).length) return writer.record({ ...end, ...outcomeOfBatch(state) });
  const { cause, message, signal, failedModels } = stop;
  // A slice whose supervisors keep dying has been resumed often enough.
  if (!hasRequest && (cause === "crash" || !isResumedAfter(cause)))
    writer.record({ type: "resume.cancelled", cause, message, signal });
  writer.record({ ...end, status: "suspended", cause, message, signal, failedModels });
}

/** In the batch's own journal: an abort that was cut short may have ended some agents there, which no slice knows. */
async function endAborted(pool: Pool, writer: RunWriter): Promise<void> {
  // A slice may have made an agent just after the order, and died before it heard of that.
  if (agentsOf(writer.state).some(({ ended, pendingOutcome }) => !ended && !pendingOutcome))
    writer.record({ type: "run.aborting" });
  await fetchFilesOf(pool, writer.id, writer);
  await clearAway(writer, pool.env);
  await endDecidedAgents(writer, new Workspace(writer, pool.env));
}
