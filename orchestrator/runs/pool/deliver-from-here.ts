import { messageOf } from "../../../system/errors.ts";
import { enqueueDelivery } from "../../pool/enqueue.ts";
import type { Pool } from "../../pool/pool.ts";
import { readRow } from "../../pool/run-row.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import type { ServiceContext } from "../context.ts";
import { exportEnded } from "../export-spans.ts";
import { withSideFiles } from "./with-side-files.ts";

// A person's machine sends spans by its own variables, and no notice. The rest is for a machine of the pool.

/** For what a person has recorded after `after`. They still hold the run, so that no machine sends the same. Never rejects. */
export async function deliverFromHere(context: ServiceContext, pool: Pool, writer: RunWriter, after: number) {
  const { id, state } = writer;
  const { ended, resumeCancelled, started } = state;
  if (!ended || Math.max(ended.seq, resumeCancelled?.seq ?? 0) <= after) return;
  const [written] = await Promise.allSettled([writer.written()]);
  if (written.status === "rejected") return;
  try {
    await withSideFiles(context, pool, id, (here) => exportEnded(here, id, { after, upTo: state.seq }));
    const row = await readRow(pool.database, id);
    if (row.dueInMs !== null || (!started.notifies && started.sampled === undefined)) return;
    const { withTemporal } = await import("../../pool/temporal.ts");
    await withTemporal(pool, (temporal) => enqueueDelivery(pool, temporal, row));
  } catch (error) {
    context.warn(`No machine may send the last spans and notices of run ${id}: ${messageOf(error)}`);
  }
}
