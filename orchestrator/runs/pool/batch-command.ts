import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "../../../protocol/control.ts";
import { stopsRun } from "../../../protocol/control.ts";
import { batchTaskOf } from "../../../state/batch.ts";
import type { RunState } from "../../../state/state.ts";
import { agentsOf, findAgent } from "../../../state/tree.ts";
import { UsageError } from "../../../system/errors.ts";
import { commandToEvent } from "../../engine/commands.ts";
import { reasonFor } from "../../engine/suspension.ts";
import { closeOpenSpans } from "../../engine/take-over.ts";
import { withSlice } from "../../pool/batch/hold-slice.ts";
import { ABORT, giveOrder } from "../../pool/batch/order.ts";
import { slicesWith } from "../../pool/batch/slices.ts";
import { askSupervisor } from "../../pool/inbox.ts";
import type { Pool } from "../../pool/pool.ts";
import { type RunRow, readRow } from "../../pool/run-row.ts";
import { ANSWER_MS, checkSize } from "../../store/socket.ts";
import { readRun, type ServiceContext } from "../context.ts";
import { commandOffline } from "../offline.ts";
import { POLL_MS, REACH_MS } from "../reach.ts";
import { secretsFor } from "../secrets.ts";
import { endDecidedIn } from "./batch-slices.ts";
import { seeStopped } from "./batch-stop.ts";

type Recorded = Parameters<typeof commandToEvent>[0];

interface Batch {
  context: ServiceContext;
  pool: Pool;
  row: RunRow;
  state: RunState;
}

/** Resolves to whether the command is done with, or to undefined if it goes the way of any run's. */
export async function commandBatch(context: ServiceContext, pool: Pool, id: string, command: Command) {
  const row = await readRow(pool.database, id);
  if (!row.isBatch || row.seq === 0) return undefined;
  checkSize(command);
  const isDone = await deliver(context, pool, row, command);
  if (isDone) await pool.store.refresh(id);
  return isDone;
}

async function deliver(context: ServiceContext, pool: Pool, row: RunRow, command: Command) {
  const { key: id, isDealing } = row;
  if (stopsRun(command)) {
    if (!isDealing) return undefined;
    const order =
      command.action === "suspend"
        ? { stop: { ...reasonFor(command), graceMs: command.graceMs ?? 0 } }
        : { stop: ABORT, event: { type: "run.aborting" as const } };
    return (await giveOrder(pool.database, id, order)) && seeStopped(context, pool, row);
  }
  const batch = { context, pool, row, state: (await readRun(context, id)).run };
  if (command.action === "answer") return toTask(batch, commandToEvent(command, batch.state), command);
  if (command.action === "landed" || command.agent === undefined) return toWhole(batch, command);
  return toTask(batch, { agent: command.agent }, command);
}

async function toWhole(batch: Batch, command: Recorded): Promise<boolean> {
  const { context, pool, row, state } = batch;
  const event = commandToEvent(command, state);
  const isPaused = command.action === "landed" ? undefined : command.action === "pause";
  const isDone = row.isDealing
    ? await giveOrder(pool.database, row.key, { event, isPaused })
    : await commandOffline(context, row.key, command);
  if (!isDone || command.action !== "unpause") return Boolean(isDone);
  // Some agents may have been paused by themselves, of which the batch's row says nothing.
  const paused = agentsOf(state).filter(({ isPaused, isHeld, ended }) => (isPaused || isHeld) && !ended);
  const numbers = paused.map(({ id }) => Number.parseInt(id, 10));
  for (const key of (await slicesWith(pool.database, row.key, numbers)).keys()) {
    const unpause = () => toSlice(batch, key, command).catch((error) => isUnpaused(error) || Promise.reject(error));
    for (const until = performance.now() + REACH_MS; !(await unpause()) && performance.now() < until; )
      await sleep(POLL_MS);
  }
  return true;
}

/** It has heard of that from the batch. */
const isUnpaused = (error: unknown) => error instanceof UsageError && error.message.endsWith(" is paused.");

async function toTask(batch: Batch, about: object, command: Recorded): Promise<boolean> {
  const { pool, row, state } = batch;
  const agent = "agent" in about ? String(about.agent) : "";
  if (/^\d+$/.test(agent) && batchTaskOf(state.plan, agent) && !state.agents.has(agent))
    throw new UsageError(
      `Task ${agent} of run ${row.key} has no agent yet. It gets one when a machine has room for it.`,
    );
  const number = Number.parseInt(findAgent(state, agent).id, 10);
  // What was done to a batch that had stopped, such as an abort, is in no slice's journal.
  if (!row.isDealing) commandToEvent(command, state);
  const [key = ""] = (await slicesWith(pool.database, row.key, [number])).keys();
  return toSlice(batch, key, command);
}

async function toSlice({ context, pool, row, state }: Batch, key: string, command: Recorded): Promise<boolean> {
  const request = { method: "command", params: command } as const;
  if (await askSupervisor(pool.database, key, request, row.leaseMs + ANSWER_MS)) return true;
  // Whoever holds a batch counts on its journal to stand still.
  const unlock = row.isDealing ? async () => {} : await pool.store.lock(row.key);
  if (!unlock) return false;
  try {
    return await withSlice(pool, key, async (slice) => {
      slice.secrets = await secretsFor(context, state);
      // Only while its approval is still open does the journal show that a call never ran, and so may run.
      if (command.action === "answer") closeOpenSpans(slice);
      slice.record(commandToEvent(command, slice.state));
      if (command.action === "abort") await endDecidedIn(pool, key, slice);
    });
  } finally {
    await unlock();
  }
}
