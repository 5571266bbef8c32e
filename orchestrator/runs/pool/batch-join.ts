import { numberedTasks } from "../../../state/batch.ts";
import type { Share } from "../../engine/share.ts";
import type { BatchLink } from "../../pool/batch/link.ts";
import { SliceShare } from "../../pool/batch/slice-share.ts";
import { findBatch } from "../../pool/batch/slices.ts";
import type { Hold } from "../../pool/hold.ts";
import type { Pool } from "../../pool/pool.ts";
import { idOf } from "../../pool/run-row.ts";
import type { RunWriter } from "../../store/run-writer.ts";

/** Resolves to undefined, and leaves the slice not due, when its batch has stopped since it was dealt. */
export async function joinBatch(
  { database }: Pool,
  hold: Hold,
  link: BatchLink,
  writer: RunWriter,
): Promise<Share | undefined> {
  const { key, epoch } = hold.claim;
  const batch = await hold.persist(() => findBatch(database, idOf(key)));
  if (batch?.isOpen && !batch.isStopping)
    return SliceShare.open(database, hold, link, writer.isEmpty ? 0 : numberedTasks(writer.state.plan).length);
  const statement =
    "UPDATE brood.runs SET due = NULL, request = NULL, is_delivered = seq = 0 WHERE key = $1 AND epoch = $2";
  await hold.persist(() => database.query(statement, [key, epoch]));
  return undefined;
}
