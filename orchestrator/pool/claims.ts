import type { Database } from "./database.ts";
import type { Claim } from "./hold.ts";
import { holderOf, IN_A_LEASE, IS_HELD, readersOf } from "./run-row.ts";
import type { PersonsRequest } from "./sent.ts";

// Each claim raises the run's epoch, and so fences whoever had it.

const CLAIM = `epoch = epoch + 1, held_until = ${IN_A_LEASE}`;
const CLAIMED = `key, epoch, lease_ms AS "leaseMs"`;

export interface MachineClaim extends Claim {
  /** This one too. Those that ended in good order, or that got somewhere, do not count. */
  tries: number;
  request?: PersonsRequest;
}

/**
 * Temporal has given the run to this machine, so it is taken from any other. `scheduledAt` is when it did so: a machine
 * that thaws starts attempts which were long since given to another.
 */
export async function claimForMachine(
  database: Database,
  { key, workflow, scheduledAt, machine }: { key: string; workflow: string; scheduledAt: number; machine: string },
): Promise<MachineClaim | undefined> {
  const [claim] = await database.query<Omit<MachineClaim, "request"> & { request: string | null }>(
    `UPDATE brood.runs SET ${CLAIM}, claimed = $3, machine = $4, tries = tries + 1, is_delivered = false
      WHERE key = $1 AND workflow = $2 AND claimed < $3 AND due <= now() AND (machine IS NOT NULL OR NOT ${IS_HELD})
      RETURNING ${CLAIMED}, tries, request`,
    [key, workflow, scheduledAt, machine],
  );
  if (!claim) return undefined;
  if (claim.epoch > 1) void database.notify(holderOf(key));
  void database.notify(readersOf(key));
  return { ...claim, request: claim.request === null ? undefined : JSON.parse(claim.request) };
}

/** For a command on a run that has no supervisor. Resolves to undefined when someone holds it. */
export async function claimForPerson(database: Database, key: string): Promise<Claim | undefined> {
  const statement = `UPDATE brood.runs SET ${CLAIM}, machine = NULL WHERE key = $1 AND NOT ${IS_HELD} RETURNING ${CLAIMED}`;
  return (await database.query<Claim>(statement, [key]))[0];
}
