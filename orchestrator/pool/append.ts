import type { Event } from "../../protocol/events.ts";
import type { Sql } from "./sql.ts";

export interface Append {
  events: Event[];
  /** When the run is next to have a supervisor, if these events change that. */
  due?: { inMs: number } | "never";
}

// The update takes the row's lock, which a takeover needs too. With a mere look at the epoch, a late append could still
// get in. A person's request outlasts the ends that are recorded on the way to its start.
export const FENCED = `
  fenced AS (
    UPDATE brood.runs SET
      seq = $4,
      is_open = coalesce($11, is_open),
      name = coalesce($6, name),
      tries = CASE WHEN $7 THEN 0 ELSE tries END,
      request = CASE WHEN NOT $8 THEN request END,
      due = CASE
        WHEN NOT $9 OR due IS NULL OR (request IS NOT NULL AND NOT $8) THEN due
        ELSE now() + $10::float8 * interval '1 ms'
      END
    WHERE key = $1 AND epoch = $2 AND seq = $3 - 1 AND held_until IS NOT NULL
    RETURNING key, batch, machine
  )`;

const APPEND = `
  WITH ${FENCED}, inserted AS (
    INSERT INTO brood.events (run, seq, body)
    SELECT key, $3 - 1 + place, body FROM fenced, string_to_table($5, E'\\n') WITH ORDINALITY AS lines (body, place)
  )
  SELECT FROM fenced`;

export type Epoch = { key: string; epoch: number; leaseMs: number };

/** Stores all of these events or none. It can be sent again. Resolves to false when the epoch is over. */
export async function appendEvents(sql: Sql, claim: Epoch, append: Append): Promise<boolean> {
  const fenced = await sql.query({ name: "append", text: APPEND }, valuesOf(claim, append), claim.leaseMs / 2);
  return fenced.length > 0 || isStored(sql, claim, append);
}

export function valuesOf({ key, epoch }: Epoch, { events, due }: Append): unknown[] {
  const edge = events.findLast(({ type }) => type === "run.started" || type === "run.ended");
  return [
    key,
    epoch,
    events[0]?.seq,
    events.at(-1)?.seq,
    events.map((event) => JSON.stringify(event)).join("\n"),
    events.findLast((event) => event.type === "run.started")?.flags.name,
    events.some(isProgress),
    events.some(settlesRequest),
    due !== undefined,
    typeof due === "object" ? due.inMs : null,
    edge && edge.type === "run.started",
  ];
}

/** For an append that was not let in: the answer to an earlier try may have been lost. */
export async function isStored(sql: Sql, { key, epoch, leaseMs }: Epoch, { events }: Append): Promise<boolean> {
  const stored =
    "SELECT FROM brood.runs JOIN brood.events ON run = key WHERE key = $1 AND epoch = $2 AND events.seq = $3";
  return (await sql.query(stored, [key, epoch, events.at(-1)?.seq], leaseMs / 2)).length > 0;
}

/** A model's reply is none: it may ask, each time, for the very call that kills its supervisor. */
const isProgress = (event: Event) =>
  (event.type === "tool.ended" && event.status !== "interrupted") || event.type === "agent.ended";

const settlesRequest = (event: Event) =>
  (event.type === "run.started" && !event.offline) || event.type === "resume.cancelled";
