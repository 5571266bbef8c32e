import { setTimeout as sleep } from "node:timers/promises";
import type { Command, ControlMethods } from "../../protocol/control.ts";
import { stopsRun } from "../../protocol/control.ts";
import { messageOf, StoreError, Unanswered, UsageError } from "../../system/errors.ts";
import { noAnswer } from "../store/socket.ts";
import { type Database, DatabaseAway, SHORT_QUERY_MS } from "./database.ts";
import type { Hold } from "./hold.ts";
import { holderOf, IS_HELD, idOf } from "./run-row.ts";

// A request is for one epoch, and is marked as taken before it is served. So none is served twice, and whoever asked
// can tell one that was never seen from one whose answer is missing.

type Request = { method: "command"; params: Command } | { method: "liveOutput"; params: { agent?: string } };
type Reply = { answer: unknown } | { error: string; isUsage: boolean };

const POLL_MS = 250;
const MAX_WAITING = 256;

const TAKE_OUT = `DELETE FROM brood.inbox USING brood.runs WHERE id = $1 AND key = run
  AND ($2 OR answer IS NOT NULL OR inbox.epoch <> runs.epoch OR NOT ${IS_HELD})
  RETURNING is_taken AS "isTaken", answer`;

// One that is taken and has no answer was in a reply that got lost: each look stores all its answers before the next.
const TAKE = `WITH stale AS (
    DELETE FROM brood.inbox WHERE run = $1 AND created < now() - interval '1 hour'
  ), taken AS (
    UPDATE brood.inbox SET is_taken = true WHERE run = $1 AND epoch = $2 AND answer IS NULL RETURNING id, request
  ) SELECT * FROM taken ORDER BY id`;

const askerOf = (id: string) => `brood answer ${id}`;

/** A stop that a dying supervisor may have taken must not be left to chance, and does no harm twice. */
const isRepeatable = ({ method, params }: Request) => method === "command" && stopsRun(params);

/** Resolves to undefined when the request has no answer, and may be made again. */
export async function askSupervisor(
  database: Database,
  key: string,
  request: Request,
  patienceMs: number,
): Promise<{ answer: unknown } | undefined> {
  const [posted] = await database.query<{ id: string }>(
    `INSERT INTO brood.inbox (run, epoch, request) SELECT key, epoch, $2 FROM brood.runs
      WHERE key = $1 AND machine IS NOT NULL AND ${IS_HELD} AND (SELECT count(*) FROM brood.inbox WHERE run = $1) < ${MAX_WAITING}
      RETURNING id`,
    [key, JSON.stringify(request)],
  );
  if (!posted) return undefined;
  const left = await untilAnswered(database, key, posted.id, patienceMs).catch((error) => {
    throw new Unanswered(`${messageOf(error)} ${noAnswer(idOf(key)).message}`);
  });
  if (left && !left.answer && (!left.isTaken || isRepeatable(request))) return undefined;
  if (!left?.answer) throw noAnswer(idOf(key));
  const reply: Reply = JSON.parse(left.answer);
  if ("error" in reply) throw new (reply.isUsage ? UsageError : Error)(reply.error);
  return reply;
}

/** Takes the request out of the inbox once it has an answer, its supervisor is gone, or the time is up. */
async function untilAnswered(database: Database, key: string, id: string, patienceMs: number) {
  const deadline = performance.now() + patienceMs;
  let woken = Promise.withResolvers<void>();
  const stopListening = database.listener.listen(askerOf(id), () => woken.resolve());
  try {
    await database.notify(holderOf(key));
    for (;;) {
      const isLate = performance.now() > deadline;
      woken = Promise.withResolvers();
      const [left] = await database
        .query<{ isTaken: boolean; answer: string | null }>(TAKE_OUT, [id, isLate], SHORT_QUERY_MS)
        .catch((error) => (error instanceof DatabaseAway && !isLate ? [] : Promise.reject(error)));
      if (left || isLate) return left;
      const waited = new AbortController();
      await Promise.race([woken.promise, sleep(POLL_MS, undefined, { signal: waited.signal }).catch(() => {})]);
      waited.abort();
    }
  } finally {
    stopListening();
  }
}

/** The supervisor's side. Returns the function that stops it, and resolves once the last answers are stored. */
export function serveInbox(database: Database, hold: Hold, methods: ControlMethods): () => Promise<unknown> {
  const { key, epoch, leaseMs } = hold.claim;
  let turn: Promise<unknown> = Promise.resolve();
  let isDue = false;

  const serve = async () => {
    isDue = false;
    if (!hold.onRenewal.has(look)) return;
    const requests = await database.query<{ id: string; request: string }>(TAKE, [key, epoch], leaseMs / 2);
    for (const { id, request } of requests) {
      const reply = hold.onRenewal.has(look) ? await answer(methods, JSON.parse(request)) : undefined;
      const store = "UPDATE brood.inbox SET answer = $2, is_taken = $2::text IS NOT NULL WHERE id = $1";
      await hold.persist(() => database.query(store, [id, reply && JSON.stringify(reply)], leaseMs / 2));
      void database.notify(askerOf(id));
    }
  };
  const look = () => {
    if (isDue) return;
    isDue = true;
    turn = turn.then(serve).catch(() => {}); // The next renewal looks again.
  };

  hold.onRenewal.add(look);
  look();
  return () => {
    hold.onRenewal.delete(look);
    return turn;
  };
}

async function answer(methods: ControlMethods, { method, params }: Request): Promise<Reply> {
  try {
    return { answer: (await (method === "command" ? methods.command(params) : methods.liveOutput(params))) ?? null };
  } catch (error) {
    if (error instanceof StoreError) throw error; // Whether the command is in the journal is not known.
    return { error: messageOf(error), isUsage: error instanceof UsageError };
  }
}
