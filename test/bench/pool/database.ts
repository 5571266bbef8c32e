import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { call } from "../../../library/scripted-model.ts";
import { appendEvents } from "../../../orchestrator/pool/append.ts";
import { claimForPerson } from "../../../orchestrator/pool/claims.ts";
import { Database } from "../../../orchestrator/pool/database.ts";
import { readersOf } from "../../../orchestrator/pool/run-row.ts";
import { openSite, range } from "./site.ts";

const TURNS = 60;
const WRITERS = 32;
const WRITE_MS = 10_000;

/** A third of the turns each read 2 kB, write a file of 2 kB, and run a command that changes one. */
function turnOf(turn) {
  if (turn % 3 === 0) return call("read", { path: `file-${turn % 20}.txt` });
  if (turn % 3 === 1) return call("write", { path: `new-${turn}.txt`, content: randomBytes(1000).toString("hex") });
  return call("bash", { command: `echo ${turn} >> file-${turn % 20}.txt` });
}

async function totalsOf(site) {
  const tables = await site.sql(
    "SELECT format('brood.%I', tablename) AS name FROM pg_tables WHERE schemaname = 'brood'",
  );
  const sum = (expression) => tables.map(({ name }) => expression(name)).join(" + ");
  const [totals] = await site.sql(
    `SELECT (${sum((name) => `(SELECT count(*) FROM ${name})`)})::float8 AS rows,
      (${sum((name) => `pg_total_relation_size('${name}')`)})::float8 AS bytes,
      (pg_current_wal_lsn() - '0/0')::float8 AS log,
      pg_snapshot_xmax(pg_current_snapshot())::text::float8 AS commits`,
  );
  return totals;
}

/** One agent alone in its run, so that it shares no commit with another. Only commits that write are counted. */
export async function costOfAgent(servers) {
  let [first, last] = [];
  await using site = await openSite(servers, async ({ turn }) => {
    if (turn === 3) first = await totalsOf(site);
    if (turn < TURNS + 3) return turnOf(turn);
    last = await totalsOf(site);
    return "Done";
  });
  await site.machine("north");
  assert.equal(await site.brood("run", "Lead", "--pool"), "Done\n");
  const each = (key, unit = 1) => ((last[key] - first[key]) / TURNS / unit).toFixed(1);
  return {
    said: `${each("rows")} rows, ${each("bytes", 1000)} kB stored, ${each("log", 1000)} kB of log and ${each("commits")} commits a turn`,
  };
}

/** As many appends as the database takes, each with its notice, from writers in this process. */
export async function appendRate(servers) {
  await using site = await openSite(servers, ["Done"]);
  const writers = [];
  for (const _ of range(WRITERS)) {
    const key = (await site.brood("run", "Lead", "--pool", "--detach")).trim();
    writers.push({ key, database: await Database.open(site.database) });
  }
  const message = randomBytes(250).toString("hex");
  const timeUp = AbortSignal.timeout(WRITE_MS);
  const counts = await Promise.all(
    writers.map(async ({ key, database }) => {
      const claim = await claimForPerson(database, key);
      let count = 0;
      for (; !timeUp.aborted; count++) {
        const events = [1, 2].map((place) => ({ seq: 2 * count + place, run: key, type: "warning", message }));
        assert.ok(await appendEvents(database, claim, { events }));
        await database.notify(readersOf(key));
      }
      await database.close();
      return count;
    }),
  );
  return {
    said: `${Math.round((counts.reduce((sum, count) => sum + count) * 1000) / WRITE_MS)} a second from ${WRITERS} runs`,
  };
}
