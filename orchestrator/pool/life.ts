import { type Cancellation, MAX_DEATHS, TOO_MANY_DEATHS } from "../../state/keep-alive.ts";
import { messageOf } from "../../system/errors.ts";
import { FORMAT, newerFormat } from "../store/journal.ts";
import { claimForMachine, endLease } from "./claims.ts";
import { SHORT_QUERY_MS } from "./database.ts";
import { untilSent } from "./enqueue.ts";
import { clearLife, makeLifeFolder } from "./life-folder.ts";
import { type Life, type LifeEnd, type LifeReport, runLifeProcess } from "./life-process.ts";
import type { Pool } from "./pool.ts";
import { describeRefusals, findRow, type RunRow, readersOf } from "./run-row.ts";
import { markDelivered } from "./side-files.ts";
import type { Next } from "./workflows.ts";

/** Before a run that this machine leaves alone is offered again, to any machine. */
const LEAVE: Next = { afterMs: 1000 };
/** How long a run that no machine can take waits for one that can. */
const LEASES_OF_REFUSAL = 4;
const MAX_REASON_CHARACTERS = 2000;

export interface Machine {
  pool: Pool;
  id: string;
  name: string;
  /** Its own `--config`. */
  config?: string;
  log(line: string): void;
}

export interface Attempt {
  workflow: string;
  scheduledAt: number;
  /** Aborts when the machine is stopping, or Temporal has given the run to another. */
  signal: AbortSignal;
}

/** The activity: one supervisor's life, if the run is still due and this machine can take it. */
export async function live(machine: Machine, key: string, attempt: Attempt): Promise<Next> {
  const { database } = machine.pool;
  await untilSent(database, key);
  const row = await findRow(database, key, SHORT_QUERY_MS);
  if (row?.workflow !== attempt.workflow || isOver(row)) return null;
  if (row.format > FORMAT) return refuse(machine, key, newerFormat(key, row.format).message);
  if (row.dueInMs === null) return deliver(machine, row, attempt.signal);
  if (row.dueInMs > 0) return { afterMs: row.dueInMs };
  const refusedByAll = endingForRefusals(row);
  if (!refusedByAll && row.refusals.some((refusal) => refusal.machine === machine.id)) return LEAVE;

  const claim = await claimForMachine(database, { ...attempt, key, machine: machine.name });
  if (!claim) return LEAVE;
  const giveUp = claim.tries > MAX_DEATHS ? TOO_MANY_DEATHS : refusedByAll;
  const { refusal, death, isCutOff } = await runLife(machine, { key, claim, giveUp }, attempt.signal);
  if (death) machine.log(`The supervisor of run ${key} ${death}`);
  if (refusal || death) await endLease(database, claim, { isTry: !isCutOff });
  if (refusal) return refuse(machine, key, refusal);
  if (isCutOff) return LEAVE;
  if (death) return { afterMs: giveUp ? claim.leaseMs : 0 };
  const after = await findRow(database, key, SHORT_QUERY_MS);
  return !after || isOver(after) ? null : { afterMs: 0 };
}

const isOver = ({ dueInMs, isHeld, isDelivered }: RunRow) => dueInMs === null && isDelivered && !isHeld;

/** For a run that has stopped, whose last holder did not send its spans and notices. One death is enough to give up. */
async function deliver(machine: Machine, row: RunRow, signal: AbortSignal): Promise<Next> {
  // A person has it, or a supervisor that has only lost Temporal.
  if (row.isHeld) return LEAVE;
  const { refusal, isCutOff, death = refusal } = await runLife(machine, { key: row.key }, signal);
  if (death && !isCutOff && !signal.aborted) {
    machine.log(`The last spans and notices of run ${row.key} may not have been sent: its supervisor ${death}`);
    await markDelivered(machine.pool.database, row);
  }
  return LEAVE;
}

async function runLife(
  machine: Machine,
  life: Pick<Life, "key" | "claim" | "giveUp">,
  signal: AbortSignal,
): Promise<LifeEnd> {
  const { pool, config, log } = machine;
  let folder: string;
  try {
    folder = makeLifeFolder(pool);
  } catch (error) {
    return { refusal: `No folder can be made for it: ${messageOf(error)}` };
  }
  const onReport = ({ warning, hasStarted }: LifeReport) => {
    if (warning) log(warning);
    if (!hasStarted) return;
    log(`Run ${life.key} has started here.`);
    pool.database.query("DELETE FROM brood.refusals WHERE run = $1", [life.key]).catch(() => {});
  };
  try {
    return await runLifeProcess(
      { ...life, settings: pool.settings, folder, config },
      { env: pool.env, signal, onReport },
    );
  } finally {
    await clearLife(folder).catch((error) => log(`${folder} could not be cleared: ${messageOf(error)}`));
  }
}

async function refuse({ pool: { database }, id, log }: Machine, key: string, reason: string): Promise<Next> {
  const said = await database.query(
    "INSERT INTO brood.refusals (run, machine, reason) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING run",
    [key, id, reason.slice(0, MAX_REASON_CHARACTERS).replaceAll("\0", "").toWellFormed()],
  );
  if (said.length > 0) {
    log(`Run ${key} is left to another machine: ${reason}`);
    await database.notify(readersOf(key));
  }
  return LEAVE;
}

function endingForRefusals(row: RunRow): Cancellation | undefined {
  const { refusals, machines, leaseMs } = row;
  if (refusals.length < machines || !refusals.some(({ forMs }) => forMs > LEASES_OF_REFUSAL * leaseMs))
    return undefined;
  return { cause: "setup", message: `No machine could start the run. ${describeRefusals(row)}` };
}
