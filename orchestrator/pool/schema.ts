import { UsageError } from "../../system/errors.ts";
import type { Sql } from "./sql.ts";

/**
 * Each takes the schema from one version to the next. A released one never changes.
 * Events and whatever else holds a person's words are `text`: `jsonb` refuses `\u0000` and half a surrogate pair.
 */
const MIGRATIONS = [
  `
  CREATE SCHEMA IF NOT EXISTS brood;
  CREATE TABLE brood.version (version int NOT NULL);
  INSERT INTO brood.version VALUES (0);

  CREATE TABLE brood.runs (
    key text PRIMARY KEY,
    batch text REFERENCES brood.runs ON DELETE CASCADE,
    format int NOT NULL,
    queue text NOT NULL,
    project text NOT NULL,
    name text,
    created timestamptz NOT NULL DEFAULT now(),
    sent text NOT NULL,
    lease_ms int NOT NULL,
    workflow text NOT NULL,
    seq int NOT NULL DEFAULT 0,
    -- Whether its latest start has no end.
    is_open boolean NOT NULL DEFAULT false,
    -- Of a slice: its place in the order in which its batch has made slices due.
    turn int,
    -- When it is next to have a supervisor, and the start that a person has asked for and no machine has yet made.
    due timestamptz,
    request text,
    -- The fence, and who is inside it.
    epoch int NOT NULL DEFAULT 0,
    claimed bigint NOT NULL DEFAULT 0,
    machine text,
    held_until timestamptz,
    tries int NOT NULL DEFAULT 0,
    -- Whether its last supervisor lived to send its spans and notices.
    is_delivered boolean NOT NULL DEFAULT true
  ) WITH (fillfactor = 50);
  CREATE INDEX ON brood.runs (batch);

  CREATE TABLE brood.events (
    run text NOT NULL REFERENCES brood.runs ON DELETE CASCADE,
    seq int NOT NULL,
    body text NOT NULL,
    -- Of a slice's: the seq that it has in its batch's journal, if it has one.
    batch text,
    place int,
    PRIMARY KEY (run, seq)
  );
  CREATE UNIQUE INDEX ON brood.events (batch, place) WHERE batch IS NOT NULL;

  CREATE TABLE brood.inbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run text NOT NULL REFERENCES brood.runs ON DELETE CASCADE,
    epoch int NOT NULL,
    request text NOT NULL,
    created timestamptz NOT NULL DEFAULT now(),
    is_taken boolean NOT NULL DEFAULT false,
    answer text
  );
  CREATE INDEX ON brood.inbox (run);

  CREATE TABLE brood.machines (
    id text PRIMARY KEY,
    name text NOT NULL,
    queue text NOT NULL,
    version text NOT NULL,
    slots int NOT NULL,
    alive_until timestamptz NOT NULL
  );

  CREATE TABLE brood.refusals (
    run text NOT NULL REFERENCES brood.runs ON DELETE CASCADE,
    machine text NOT NULL REFERENCES brood.machines ON DELETE CASCADE,
    reason text NOT NULL,
    since timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (run, machine)
  );

  -- Small files that lie beside a journal: how far its spans and notices have come.
  CREATE TABLE brood.side_files (
    run text NOT NULL REFERENCES brood.runs ON DELETE CASCADE,
    path text NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (run, path)
  );

  -- Files. A pack has git objects of a project that was sent, and outlives a run for as long as another needs it.
  CREATE TABLE brood.packs (
    id text PRIMARY KEY,
    lineage text NOT NULL,
    -- Null until all of it is here.
    chunks int,
    -- A sender may be about to give it a run.
    wanted_until timestamptz
  );

  CREATE TABLE brood.pack_chunks (
    pack text NOT NULL REFERENCES brood.packs ON DELETE CASCADE,
    number int NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (pack, number)
  );
  ALTER TABLE brood.pack_chunks ALTER content SET STORAGE EXTERNAL;

  CREATE TABLE brood.pack_objects (
    object bytea NOT NULL,
    pack text NOT NULL REFERENCES brood.packs ON DELETE CASCADE,
    PRIMARY KEY (object, pack)
  );
  CREATE INDEX ON brood.pack_objects (pack);

  CREATE TABLE brood.run_packs (
    run text NOT NULL REFERENCES brood.runs ON DELETE CASCADE,
    pack text NOT NULL REFERENCES brood.packs,
    PRIMARY KEY (run, pack)
  );
  CREATE INDEX ON brood.run_packs (pack);

  -- What a run has made, in chunks. Only a file's last chunk has \`earlier\`, and one of the two columns after that.
  CREATE TABLE brood.run_files (
    run text NOT NULL REFERENCES brood.runs ON DELETE CASCADE,
    id bigint GENERATED ALWAYS AS IDENTITY,
    content bytea NOT NULL,
    earlier bigint[],
    -- The name of a long output, or the ids of the git objects whose entries in a pack these are.
    output text,
    objects bytea,
    PRIMARY KEY (run, id)
  );

  -- Batches. What a batch's slices have in common.
  CREATE TABLE brood.batches (
    key text PRIMARY KEY REFERENCES brood.runs ON DELETE CASCADE,
    total int NOT NULL,
    dealt int NOT NULL DEFAULT 0,
    slices int NOT NULL DEFAULT 0,
    turns int NOT NULL DEFAULT 0,
    version int NOT NULL DEFAULT 0,
    tokens float8 NOT NULL DEFAULT 0,
    cost float8 NOT NULL DEFAULT 0,
    pauses jsonb NOT NULL DEFAULT '{}',
    lifted text[] NOT NULL DEFAULT '{}',
    -- These are of its latest start.
    sent text,
    terms text,
    deadline timestamptz,
    is_paused boolean NOT NULL DEFAULT false,
    warned text[] NOT NULL DEFAULT '{}',
    stop text
  ) WITH (fillfactor = 50, toast_tuple_target = 256);

  CREATE TABLE brood.tasks (
    batch text NOT NULL REFERENCES brood.batches ON DELETE CASCADE,
    number int NOT NULL,
    job text NOT NULL,
    slice text,
    is_ended boolean NOT NULL DEFAULT false,
    failure text,
    PRIMARY KEY (batch, number)
  );
  CREATE INDEX ON brood.tasks (slice) WHERE slice IS NOT NULL AND NOT is_ended;
  CREATE INDEX ON brood.tasks (batch, number) WHERE failure IS NOT NULL;

  -- Schedules.
  CREATE TABLE brood.schedules (
    id text PRIMARY KEY,
    name text NOT NULL UNIQUE,
    queue text NOT NULL,
    lease_ms int NOT NULL,
    recipe text NOT NULL,
    -- The last workflow execution that got its run, or was skipped or given up, and the attempt that did so.
    settled text,
    settled_by bigint NOT NULL DEFAULT 0,
    last_run text,
    skipped int NOT NULL DEFAULT 0,
    failed int NOT NULL DEFAULT 0,
    failure text
  );
  `,
];

const SCHEMA_VERSION = MIGRATIONS.length;

/** A server that takes connections and says nothing is named as soon as one that takes none. */
const FIRST_ANSWER_MS = 4000;

interface Migratable extends Sql {
  address: string;
  transaction<Result>(work: (sql: Sql) => Promise<Result>): Promise<Result>;
}

export async function migrate(database: Migratable): Promise<void> {
  if ((await versionOf(database, database.address)) === SCHEMA_VERSION) return;
  await database.transaction(async (sql) => {
    await sql.query("SELECT pg_advisory_xact_lock(hashtext('brood schema'))");
    for (const migration of MIGRATIONS.slice(await versionOf(sql, database.address))) await sql.query(migration);
    await sql.query("UPDATE brood.version SET version = $1", [SCHEMA_VERSION]);
  });
}

async function versionOf(sql: Sql, address: string): Promise<number> {
  const ask = <Row>(text: string) => sql.query<Row>(text, [], FIRST_ANSWER_MS);
  const tables = await ask("SELECT FROM pg_tables WHERE schemaname = 'brood' AND tablename = 'version'");
  const [{ version } = { version: 0 }] = tables.length > 0 ? await ask<{ version: number }>("TABLE brood.version") : [];
  if (version <= SCHEMA_VERSION) return version;
  throw new UsageError(
    `The pool's database at ${address} has the schema of a newer Brood (${version}, not ${SCHEMA_VERSION}). Upgrade Brood to use it.`,
  );
}
