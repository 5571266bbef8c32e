import { setTimeout as sleep } from "node:timers/promises";
import { type Database, SHORT_QUERY_MS } from "./database.ts";
import type { Claim } from "./hold.ts";
import { holderOf, IN_A_LEASE, IS_HELD, readersOf } from "./run-row.ts";
import type { PersonsRequest } from "./sent.ts";

// Each claim raises the run's epoch, and so fences whoever had it.

const CLAIM = `epoch = epoch + 1, held_until = ${IN_A_LEASE}`;
const CLAIMED = `key, epoch, lease_ms AS "leaseMs"`;
const IS_SUPERVISED = `machine IS NOT NULL AND ${IS_HELD}`;
/** Its supervisor has let go, and is sending its last spans and notices. The next holder would send them again. */
const IS_DELIVERING = "machine IS NOT NULL AND held_until IS NULL AND NOT is_delivered";

const HAND_OVER_MS = 10_000;
const DELIVERY_MS = 3000;
const POLL_MS = 100;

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
  const [wanted] = await database.query<{ isBusy: boolean }>(
    `UPDATE brood.runs SET claimed = $3 WHERE key = $1 AND workflow = $2 AND claimed < $3 AND due <= now()
      RETURNING ${IS_SUPERVISED} OR ${IS_DELIVERING} AS "isBusy"`,
    [key, workflow, scheduledAt],
    SHORT_QUERY_MS,
  );
  if (!wanted) return undefined;
  if (wanted.isBusy) {
    // A supervisor that has only lost Temporal hands over, and so no two machines run its commands at once.
    await database.notify(holderOf(key));
    await waitWhile(database, key, IS_SUPERVISED, HAND_OVER_MS);
    await waitWhile(database, key, IS_DELIVERING, DELIVERY_MS);
  }
  const [claim] = await database.query<Omit<MachineClaim, "request"> & { request: string | null }>(
    `UPDATE brood.runs SET ${CLAIM}, machine = $4, tries = tries + 1, is_delivered = false
      WHERE key = $1 AND workflow = $2 AND claimed = $3 AND due <= now() AND (machine IS NOT NULL OR NOT ${IS_HELD})
      RETURNING ${CLAIMED}, tries, request`,
    [key, workflow, scheduledAt, machine],
    SHORT_QUERY_MS,
  );
  if (!claim) return undefined;
  if (claim.epoch > 1) void database.notify(holderOf(key));
  void database.notify(readersOf(key));
  return { ...claim, scheduledAt, request: claim.request === null ? undefined : JSON.parse(claim.request) };
}

/** For a command on a run that has no supervisor. Resolves to undefined when someone holds it. */
export async function claimForPerson(database: Database, key: string): Promise<Claim | undefined> {
  await waitWhile(database, key, IS_DELIVERING, DELIVERY_MS);
  const statement = `UPDATE brood.runs SET ${CLAIM}, machine = NULL WHERE key = $1 AND NOT ${IS_HELD} RETURNING ${CLAIMED}`;
  return (await database.query<Claim>(statement, [key]))[0];
}

/**
 * A person's command that was killed holds its run until the lease ends, and this waits for that. One that lives renews its
 * lease when it is notified, which ends the wait.
 */
export async function outwaitDeadCommand(database: Database, key: string): Promise<void> {
  const [hold] = await database.query<{ until: string; leaseMs: number }>(
    `SELECT held_until::text AS until, lease_ms AS "leaseMs" FROM brood.runs WHERE key = $1 AND machine IS NULL AND ${IS_HELD}`,
    [key],
  );
  if (!hold) return;
  await database.notify(holderOf(key));
  await waitWhile(database, key, `${IS_HELD} AND held_until = $2::timestamptz`, hold.leaseMs, hold.until);
}

/** For a supervisor that has died. Never rejects: the lease would run out by itself. */
export async function endLease(database: Database, { key, epoch }: Claim, { isTry = true } = {}): Promise<void> {
  const statement = `UPDATE brood.runs SET held_until = least(held_until, now()), tries = greatest(tries - $3, 0)
    WHERE key = $1 AND epoch = $2 AND held_until IS NOT NULL RETURNING key`;
  const ended = await database.query(statement, [key, epoch, isTry ? 0 : 1], SHORT_QUERY_MS).catch(() => []);
  if (ended.length > 0) await database.notify(readersOf(key));
}

async function waitWhile(database: Database, key: string, condition: string, limitMs: number, ...values: string[]) {
  const statement = `SELECT FROM brood.runs WHERE key = $1 AND ${condition}`;
  for (const until = performance.now() + limitMs; performance.now() < until; await sleep(POLL_MS))
    if ((await database.query(statement, [key, ...values], SHORT_QUERY_MS)).length === 0) return;
}
