import { namesOf } from "../../system/text/names.ts";
import { NoSuchRun } from "../store/store.ts";
import type { Sent } from "./sent.ts";
import type { Sql } from "./sql.ts";

/** A run as the database has it now. All its times are by the database's clock, in epoch milliseconds. */
export interface RunRow {
  /** Its id. For a slice of a batch: the batch's id, a dot and a number. */
  key: string;
  format: number;
  queue: string;
  project: string;
  name: string | null;
  createdAt: number;
  leaseMs: number;
  /** The one Temporal workflow that may give it a supervisor. */
  workflow: string;
  seq: number;
  epoch: number;
  isHeld: boolean;
  /** The one that has held it last. Null for a person's command. */
  machine: string | null;
  /** How long until it is to have a supervisor, or null if it is not. */
  dueInMs: number | null;
  hasRequest: boolean;
  isDelivered: boolean;
  isBatch: boolean;
  /** Of a batch, from a start to its end. Its slices then add to its journal, and nobody holds it for longer than that end takes. */
  isDealing: boolean;
  /** How many are up on its queue, and what some of them have said against taking it. */
  machines: number;
  refusals: { machine: string; name: string; reason: string; forMs: number }[];
}

export const IS_HELD = "coalesce(held_until > now(), false)";
export const IN_A_LEASE = "now() + lease_ms * interval '1 ms'";
export const CREATED_AT = "floor(extract(epoch FROM created) * 1000)::float8";

const SELECT = `
  SELECT key, format, queue, project, name, workflow, seq, epoch, machine,
    ${CREATED_AT} AS "createdAt", lease_ms AS "leaseMs", ${IS_HELD} AS "isHeld",
    CASE WHEN due > now() THEN extract(epoch FROM due - now())::float8 * 1000 WHEN due IS NOT NULL THEN 0 END AS "dueInMs",
    request IS NOT NULL AS "hasRequest", is_delivered AS "isDelivered",
    batches.key IS NOT NULL AS "isBatch", batches.key IS NOT NULL AND is_open AS "isDealing",
    (SELECT count(*)::int FROM brood.machines WHERE queue = runs.queue AND alive_until > now()) AS machines,
    (SELECT coalesce(json_agg(json_build_object(
        'machine', id, 'name', machines.name, 'reason', reason, 'forMs', extract(epoch FROM now() - since) * 1000
      ) ORDER BY since), '[]')
      FROM brood.refusals JOIN brood.machines ON id = refusals.machine WHERE run = runs.key AND alive_until > now()) AS refusals
  FROM brood.runs LEFT JOIN brood.batches USING (key)`;

export const idOf = (key: string) => key.replace(/\..*/, "");
export const sliceNumberOf = (key: string) => Number(key.replace(/.*\./, ""));

/** The channel on which a run's readers hear of any change, and the one for its holder. */
export const readersOf = (key: string) => `brood ${idOf(key)}`;
export const holderOf = (key: string) => `brood ${key} holder`;

export async function findRow(sql: Sql, key: string, timeoutMs?: number): Promise<RunRow | undefined> {
  return (await sql.query<RunRow>({ name: "row", text: `${SELECT} WHERE key = $1` }, [key], timeoutMs))[0];
}

/** Oldest first. */
export const findRows = (sql: Sql, condition: string) =>
  sql.query<RunRow>(`${SELECT} WHERE ${condition} ORDER BY created, key`);

/** As a person sees it: a batch is held while any of its slices is, and waits for what they wait for. */
export async function readRow(sql: Sql, key: string, timeoutMs?: number): Promise<RunRow> {
  const row = await findRow(sql, key, timeoutMs);
  if (!row) throw new NoSuchRun(key);
  if (!row.isDealing || row.isHeld) return row;
  const slices = await sql.query<RunRow>(
    `${SELECT} WHERE batch = $1 AND (due IS NOT NULL OR ${IS_HELD})`,
    [key],
    timeoutMs,
  );
  const names = new Set(slices.flatMap(({ isHeld, machine }) => (isHeld && machine) || []));
  const refusals = new Map(slices.flatMap((slice) => slice.refusals).map((refusal) => [refusal.machine, refusal]));
  return {
    ...row,
    isHeld: names.size > 0,
    machine: namesOf([...names].sort()) || null,
    refusals: [...refusals.values()],
  };
}

/** A slice has what its batch's latest start gives it. */
export async function readSent(sql: Sql, key: string): Promise<Sent> {
  const statement = `SELECT coalesce(batches.sent, runs.sent) AS sent
    FROM brood.runs LEFT JOIN brood.batches ON batches.key = batch WHERE runs.key = $1`;
  const [row] = await sql.query<{ sent: string }>(statement, [key]);
  if (!row) throw new NoSuchRun(key);
  return JSON.parse(row.sent);
}

export const describeRefusals = ({ refusals }: Pick<RunRow, "refusals">) =>
  [...Map.groupBy(refusals, ({ reason }) => reason)]
    .map(([reason, alike]) => `${alike.map(({ name }) => name).join(", ")} cannot take it: ${reason}`)
    .join("\n");

/** Why a run that is due has no supervisor. */
export function describeWait(row: RunRow): string | undefined {
  const { isHeld, dueInMs, machines, refusals, queue, machine, hasRequest } = row;
  if (isHeld || dueInMs !== 0) return undefined;
  if (machines === 0)
    return `The run waits for a machine, and none is up on the queue "${queue}". To add one: brood pool work`;
  // One may well be free, while Temporal waits out the last one's lease.
  if (machine && !hasRequest && refusals.length === 0)
    return `The run has left ${machine}, and waits for another machine.`;
  const wanted = refusals.length < machines ? "a free machine" : "a machine that can take it";
  return [`The run waits for ${wanted}.`, describeRefusals(row)].filter(Boolean).join("\n");
}
