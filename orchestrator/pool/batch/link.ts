import type { RunState } from "../../../state/state.ts";
import { steadyNow } from "../../../system/clock.ts";
import { describeFailures, type FailureBound } from "../../engine/plans/batch-failures.ts";
import { type Append, type Epoch, FENCED, isStored, valuesOf } from "../append.ts";
import type { Database } from "../database.ts";
import { idOf } from "../run-row.ts";
import { contributionOf, stopOf } from "./contribution.ts";
import { NEWS, type News, type NewsRow, NOW_MS, newsOf } from "./news.ts";
import { slicesOf, stopBatch } from "./terms.ts";

/** To forget a warning costs only that it is given again. */
const MAX_WARNED = 100;
/** So many more than a bound allows are looked at for the commonest cause. */
const MAX_FURTHER_FAILURES = 1000;

// Locks are taken in this order everywhere: a slice's row, its batch's two, a task's. The batch's is held until the
// commit, so a reader who sees one place sees all before it. A person's hold of a slice stops nothing.
const APPEND = `
  WITH ${FENCED}, placed AS (
    UPDATE brood.runs SET seq = seq + $12 FROM fenced WHERE runs.key = fenced.batch RETURNING seq - $12 AS before
  ), inserted AS (
    INSERT INTO brood.events (run, seq, body, batch, place)
    SELECT key, $3 - 1 + line, body, CASE WHEN place IS NOT NULL THEN batch END, before + place
    FROM fenced, placed, unnest(string_to_array($5, E'\\n'), $13::int[]) WITH ORDINALITY AS lines (body, place, line)
  ), common AS (
    UPDATE brood.batches SET
      version = version + 1,
      tokens = tokens + $14,
      cost = cost + $15,
      pauses = pauses || (
        SELECT coalesce(jsonb_object_agg(model, greatest((pauses ->> model)::float8, ${NOW_MS} + ms)), '{}')
        FROM unnest($16::text[], $17::float8[]) AS asked (model, ms)
      ),
      warned = (warned || $18::text[])[:${MAX_WARNED}],
      lifted = ARRAY(SELECT DISTINCT unnest(lifted || $19::text[])),
      stop = coalesce(stop, CASE WHEN machine IS NOT NULL THEN $20 END)
    FROM fenced, placed WHERE batches.key = fenced.batch RETURNING batches.key, ${NEWS}
  ), outcomes AS (
    UPDATE brood.tasks SET is_ended = latest.is_ended, failure = latest.failure
    FROM common, unnest($21::int[], $22::boolean[], $23::text[]) AS latest (number, is_ended, failure)
    WHERE tasks.batch = common.key AND tasks.number = latest.number
  )
  TABLE common`;

const FAILED = "FROM brood.tasks WHERE batch = $1 AND failure IS NOT NULL AND number <= $2";

/** A slice's line to its batch. Each append adds to what the slices have in common, and brings news of that. */
export class BatchLink {
  news?: News;
  onNews?: () => void;
  /** Only its supervisor counts failures. */
  failures?: FailureBound;
  readonly #database: Database;
  readonly #claim: Epoch;
  readonly #id: string;

  constructor(database: Database, claim: Epoch) {
    this.#database = database;
    this.#claim = claim;
    this.#id = idOf(claim.key);
  }

  /** As `appendEvents`. */
  async append(append: Append, state: RunState): Promise<boolean> {
    const { places, tokens, cost, pauses, warned, outcomes } = contributionOf(append.events, this.news?.warned ?? []);
    const stop = append.due === "never" ? stopOf(state) : undefined;
    const isLifting = append.events.some((event) => event.type === "request.closed" && event.answer === "always");
    const latest = [...outcomes.values()];
    const values = [
      ...valuesOf(this.#claim, append),
      ...[places.findLast((place) => place !== null) ?? 0, places, tokens, cost],
      ...[[...pauses.keys()], Array.from(pauses.values(), (until) => until - steadyNow())],
      ...[warned, isLifting ? [...state.liftedRules] : [], stop && JSON.stringify(stop)],
      ...[
        [...outcomes.keys()],
        latest.map(({ isEnded }) => isEnded),
        latest.map(({ failure }) => JSON.stringify(failure)),
      ],
    ];
    const [row] = await this.#database.query<NewsRow>(
      { name: "append to batch", text: APPEND },
      values,
      this.#claim.leaseMs / 2,
    );
    if (row) this.#hear(row);
    else if (await isStored(this.#database, this.#claim, append)) await this.refresh();
    else return false;
    if (stop || isLifting || pauses.size > 0) void this.#database.notify(slicesOf(this.#id));
    if (latest.some(({ failure }) => failure)) await this.#countFailures();
    return true;
  }

  async refresh(): Promise<void> {
    const statement = `SELECT ${NEWS} FROM brood.batches WHERE key = $1`;
    const [row] = await this.#database.query<NewsRow>(statement, [this.#id], this.#claim.leaseMs / 2);
    if (row) this.#hear(row);
  }

  #hear(row: NewsRow): void {
    if (this.news && row.version <= this.news.version) return;
    this.news = newsOf(row);
    this.onNews?.();
  }

  /** After the append's commit, so that of two slices that fail at once, one sees both. */
  async #countFailures(): Promise<void> {
    const { failures: bound, news } = this;
    if (!bound || !news || news.stop) return;
    const rows = await this.#database.query<{ number: number; job: string; failure: string }>(
      `SELECT number, job, failure ${FAILED} AND (SELECT count(*) ${FAILED}) >= $3 ORDER BY number LIMIT $3 + ${MAX_FURTHER_FAILURES}`,
      [this.#id, bound.among ?? news.total, bound.count],
    );
    if (rows.length === 0) return;
    const failed = rows.map(({ number, job, failure }) => ({ number, job: JSON.parse(job), ...JSON.parse(failure) }));
    await stopBatch(this.#database, this.#claim, describeFailures(bound, failed, news.total));
    await this.refresh();
  }
}
