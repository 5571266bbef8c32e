import { MAX_DEATHS, TOO_MANY_DEATHS } from "../../state/keep-alive.ts";
import { messageOf } from "../../system/errors.ts";
import { FORMAT, newerFormat } from "../store/journal.ts";
import { claimForMachine, type MachineClaim } from "./claims.ts";
import { untilSent } from "./enqueue.ts";
import { clearLife, makeLifeFolder } from "./life-folder.ts";
import { type Life, runLifeProcess } from "./life-process.ts";
import type { Pool } from "./pool.ts";
import { describeRefusals, findRow, type RunRow, readersOf } from "./run-row.ts";
import type { Ending } from "./unstarted.ts";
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

interface Attempt {
  workflow: string;
  scheduledAt: number;
  /** Aborts when the machine is stopping, or Temporal has given the run to another. */
  signal: AbortSignal;
}

/** The activity: one supervisor's life, if the run is still due and this machine can take it. */
export async function live(machine: Machine, key: string, attempt: Attempt): Promise<Next> {
  const { database } = machine.pool;
  await untilSent(database, key);
  const row = await findRow(database, key);
  if (row?.workflow !== attempt.workflow) return null;
  if (row.dueInMs === null && row.isDelivered) return null;
  if (row.format > FORMAT) return refuse(machine, key, newerFormat(key, row.format).message);
  if (row.dueInMs === null) {
    // Its supervisor may only have lost Temporal, and be about to finish.
    if (row.isHeld) return LEAVE;
    await runLife(machine, { key }, attempt.signal);
    return markDelivered(machine, row).then(() => null);
  }
  if (row.dueInMs > 0) return { afterMs: row.dueInMs };
  const refusedByAll = endingForRefusals(row);
  if (!refusedByAll && row.refusals.some((refusal) => refusal.machine === machine.id)) return LEAVE;

  const claim = await claimForMachine(database, { ...attempt, key, machine: machine.name });
  if (!claim) return LEAVE;
  const giveUp = claim.tries > MAX_DEATHS ? { status: "suspended" as const, ...TOO_MANY_DEATHS } : refusedByAll;
  const { refusal, death } = await runLife(machine, { key, claim, giveUp }, attempt.signal);
  await letGo(machine, claim);
  if (refusal) return refuse(machine, key, refusal);
  if (death) machine.log(`The supervisor of run ${key} ${death}`);
  else await markDelivered(machine, claim);
  // The next life finds out whether there is more to do.
  const after = await findRow(database, key);
  if (after?.dueInMs === null && after.isDelivered) return null;
  return giveUp && death ? { afterMs: claim.leaseMs } : { afterMs: 0 };
}

async function runLife(machine: Machine, life: Pick<Life, "key" | "claim" | "giveUp">, signal: AbortSignal) {
  const { pool, config, log } = machine;
  let folder: string;
  try {
    folder = makeLifeFolder(pool);
  } catch (error) {
    return { refusal: `No folder can be made for it: ${messageOf(error)}` };
  }
  const onStart = () => {
    log(`Run ${life.key} has started here.`);
    pool.database.query("DELETE FROM brood.refusals WHERE run = $1", [life.key]).catch(() => {});
  };
  try {
    return await runLifeProcess(
      { ...life, settings: pool.settings, folder, config },
      { env: pool.env, signal, onStart },
    );
  } finally {
    await clearLife(folder).catch((error) => log(`${folder} could not be cleared: ${messageOf(error)}`));
  }
}

/** A supervisor that has died could not. */
async function letGo({ pool: { database } }: Machine, { key, epoch }: MachineClaim): Promise<void> {
  const statement =
    "UPDATE brood.runs SET held_until = NULL WHERE key = $1 AND epoch = $2 AND held_until IS NOT NULL RETURNING key";
  if ((await database.query(statement, [key, epoch])).length > 0) await database.notify(readersOf(key));
}

/** Unless another machine has taken it since. A person's hold does not count. */
function markDelivered({ pool }: Machine, { key, epoch }: Pick<RunRow, "key" | "epoch">) {
  const statement = "UPDATE brood.runs SET is_delivered = true WHERE key = $1 AND (epoch = $2 OR machine IS NULL)";
  return pool.database.query(statement, [key, epoch]);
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

function endingForRefusals(row: RunRow): Ending | undefined {
  const { refusals, machines, leaseMs } = row;
  if (refusals.length < machines || !refusals.some(({ forMs }) => forMs > LEASES_OF_REFUSAL * leaseMs))
    return undefined;
  return { status: "suspended", cause: "setup", message: `No machine could start the run. ${describeRefusals(row)}` };
}
