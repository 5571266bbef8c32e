import { setTimeout as sleep } from "node:timers/promises";
import { nextMove } from "../../pool/batch/next-move.ts";
import { findBatch, parkSlices } from "../../pool/batch/slices.ts";
import { askSupervisor } from "../../pool/inbox.ts";
import type { Pool } from "../../pool/pool.ts";
import type { RunRow } from "../../pool/run-row.ts";
import type { ServiceContext } from "../context.ts";
import { POLL_MS, REACH_MS } from "../reach.ts";
import { closeBatch } from "./batch-close.ts";
import { deliverFromHere } from "./deliver-from-here.ts";

const PROBE_MS = 1000;

/**
 * For a batch that a person has told to stop. A machine ends it, if one is seen to live. Otherwise that is done from here.
 * Resolves to false if neither came about.
 */
export async function seeStopped(context: ServiceContext, pool: Pool, { key: id, leaseMs }: RunRow): Promise<boolean> {
  const { database } = pool;
  const probe = (key: string) =>
    askSupervisor(database, key, { method: "liveOutput", params: {} }, PROBE_MS).catch(() => undefined);
  for (const until = performance.now() + leaseMs + REACH_MS; performance.now() < until; await sleep(POLL_MS)) {
    const batch = await findBatch(database, id);
    if (!batch?.isOpen || !batch.isStopping) return true;
    const move = nextMove(batch);
    if (move.kind === "park") await parkSlices(database, move.keys);
    else if (move.kind === "close") await closeFromHere(context, pool, id);
    else if ((await Promise.all(batch.slices.map(({ key }) => probe(key)))).some(Boolean)) return true;
  }
  return false;
}

async function closeFromHere(context: ServiceContext, pool: Pool, id: string): Promise<void> {
  const writer = await pool.store.hold(id);
  if (!writer) return;
  const after = writer.state.seq;
  try {
    if (!writer.state.ended) await closeBatch(pool, writer);
    await deliverFromHere(context, pool, writer, after);
  } finally {
    await writer.close();
  }
}
