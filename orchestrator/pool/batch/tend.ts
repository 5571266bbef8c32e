import { setTimeout as sleep } from "node:timers/promises";
import { timeIsUp } from "../../engine/run-limits.ts";
import { ASKED_TO_STOP } from "../../engine/suspension.ts";
import { untilSent } from "../enqueue.ts";
import { type Attempt, live, type Machine } from "../life.ts";
import type { Sql } from "../sql.ts";
import type { NextForBatch } from "../workflows.ts";
import { nextMove } from "./next-move.ts";
import { findBatch, parkSlices, startSlices } from "./slices.ts";
import { stopBatch } from "./terms.ts";

const POLL_MS = 250;

/**
 * A batch's activity. It waits until there are slices for its workflow to start, which are those after `turn`. The
 * batch's own start and end are each a short life.
 */
export async function tend(machine: Machine, key: string, turn: number, attempt: Attempt): Promise<NextForBatch> {
  const { database } = machine.pool;
  await untilSent(database, key);
  while (!attempt.signal.aborted) {
    const row = await findBatch(database, key);
    if (row?.workflow !== attempt.workflow) return null;
    if (!row.isOpen) return live(machine, key, attempt);
    // A resume of a batch that no machine had begins with the end of its last start.
    const stop = row.hasRequest ? ASKED_TO_STOP : row.isLate && timeIsUp(row.terms?.timeoutMs ?? 0);
    if (stop && !row.stop) await stopBatch(database, { key, epoch: row.epoch }, { ...stop, graceMs: 0 });
    else if (row.turns > turn)
      return { afterMs: 0, turn: row.turns, slices: await dueAfter(database, key, turn, row.turns) };
    else {
      const move = nextMove(row);
      if (move.kind === "close") return live(machine, key, attempt);
      if (move.kind === "park") await parkSlices(database, move.keys);
      else if (move.kind === "start") await startSlices(database, key, row, move);
      else await sleep(POLL_MS);
    }
  }
  return { afterMs: 0 };
}

const dueAfter = (sql: Sql, key: string, turn: number, last: number) =>
  sql.query<{ key: string; workflow: string }>(
    "SELECT key, workflow FROM brood.runs WHERE batch = $1 AND turn > $2 AND turn <= $3 AND due IS NOT NULL ORDER BY turn",
    [key, turn, last],
  );
