import { numberedTasks } from "../../../state/batch.ts";
import { isResumedAfter } from "../../../state/keep-alive.ts";
import { outcomeOfBatch } from "../../engine/plans/batch.ts";
import { ABORTED, totalsOf } from "../../engine/plans/outcome.ts";
import { ASKED_TO_STOP } from "../../engine/suspension.ts";
import { closeOpenSpans } from "../../engine/take-over.ts";
import { nextMove } from "../../pool/batch/next-move.ts";
import { findBatch } from "../../pool/batch/slices.ts";
import type { Pool } from "../../pool/pool.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { changeSlices, endDecidedIn } from "./batch-slices.ts";

const UNFINISHED = `SELECT key FROM brood.runs WHERE batch = $1
  AND (is_open OR ($2 AND EXISTS (SELECT FROM brood.tasks WHERE slice = key AND NOT is_ended)))`;

/** Ends a batch's start, if none of its slices has a supervisor or is to have one. */
export async function closeBatch(pool: Pool, writer: RunWriter): Promise<void> {
  const { id, state } = writer;
  const batch = await findBatch(pool.database, id);
  // Its holder may have come to make the start, and found that made by another.
  if (!batch || nextMove(batch).kind !== "close") return;
  const { stop = ASKED_TO_STOP, hasRequest } = batch;
  const unfinished = await pool.database.query<{ key: string }>(UNFINISHED, [id, state.aborting]);
  await changeSlices(
    pool,
    writer,
    unfinished.map(({ key }) => key),
    (slice, key) => {
      if (!state.aborting) return closeOpenSpans(slice);
      slice.record({ type: "run.aborting" });
      return endDecidedIn(pool, key, slice);
    },
  );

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
