import type { BatchTask } from "../../../protocol/plan.ts";
import type { Common, Share } from "../../engine/share.ts";
import type { Database } from "../database.ts";
import type { Hold } from "../hold.ts";
import { IS_HELD, idOf } from "../run-row.ts";
import type { BatchLink } from "./link.ts";
import type { News } from "./news.ts";
import { readTerms, slicesOf, type Terms } from "./terms.ts";

/** A supervisor keeps something of each task, so a slice ends. Its last tasks leave slots idle, so it does not end soon. */
const MAX_TASKS = { least: 200, perSlot: 8 };
/** How long a slice keeps its machine, at least, before it makes way for a run that has none. */
const STAY_MS = 10_000;

// The counter may pass the total, so that one statement both moves it and knows where it stood.
const DEAL = `
  WITH fenced AS (
    SELECT batch FROM brood.runs WHERE key = $1 AND epoch = $2 AND held_until IS NOT NULL FOR NO KEY UPDATE
  ), counted AS (
    UPDATE brood.batches SET dealt = dealt + $3, version = version + 1
    FROM fenced WHERE key = batch AND dealt < total AND stop IS NULL RETURNING key, dealt
  )
  UPDATE brood.tasks SET slice = $1 FROM counted WHERE batch = key AND number > dealt - $3 AND number <= dealt
  RETURNING number, job`;

const DEALT = "SELECT number, job FROM brood.tasks WHERE slice = $1 AND NOT is_ended AND number <> ALL($2)";

/** A run, or a slice that has tasks, or any slice of a batch that has no machine at all. */
const WAITING = `
  SELECT FROM brood.runs waiting
  WHERE queue = (SELECT queue FROM brood.runs WHERE key = $1) AND due < now() - interval '2 s' AND NOT ${IS_HELD}
    AND NOT EXISTS (SELECT FROM brood.batches WHERE key = waiting.key)
    AND NOT EXISTS (SELECT FROM brood.refusals WHERE run = waiting.key)
    AND (seq > 0 OR NOT EXISTS (SELECT FROM brood.runs WHERE batch = waiting.batch AND ${IS_HELD}))
  LIMIT 1`;

type Row = { number: number; job: string };

/** The rest of a batch, for the supervisor of one of its slices. */
export class SliceShare implements Share {
  onNews?: () => void;
  readonly #database: Database;
  readonly #hold: Hold;
  readonly #link: BatchLink;
  readonly #terms: Terms;
  #left: number;
  #lookAt = performance.now() + STAY_MS;
  /** Whether it has asked for the tasks that an earlier start was dealt. */
  #hasAsked = false;
  /** A deal whose answer was lost may take effect at any time, also after later ones. */
  #unanswered = 0;

  /** `had` is how many tasks its journal has. */
  static async open(database: Database, hold: Hold, link: BatchLink, had: number): Promise<SliceShare> {
    const id = idOf(hold.claim.key);
    const [terms] = await hold.persist(() => Promise.all([readTerms(database, id), link.refresh()]));
    const refresh = () => void link.refresh().catch(() => {}); // The next append or renewal brings it.
    hold.onRenewal.add(refresh);
    database.listener.listen(slicesOf(id), refresh);
    return new SliceShare(database, hold, link, terms, had);
  }

  private constructor(database: Database, hold: Hold, link: BatchLink, terms: Terms, had: number) {
    this.#database = database;
    this.#hold = hold;
    this.#link = link;
    this.#terms = terms;
    this.#left = Math.max(MAX_TASKS.least, MAX_TASKS.perSlot * terms.concurrency) - had;
    link.failures = terms.failures;
    link.onNews = () => this.onNews?.();
  }

  get common(): Common {
    return this.#link.news as News;
  }

  get trace() {
    return this.#terms.trace;
  }

  get samples() {
    return this.#terms.samples;
  }

  async take(known: number[], count: number) {
    const rows = await this.#hold.persist(() => this.#take(known, count));
    rows.sort((a, b) => a.number - b.number);
    this.#left -= rows.length;
    const jobOf = ({ job }: Row): BatchTask => ({
      ...JSON.parse(job),
      ...(this.#terms.isModelReplaced && { model: undefined }),
    });
    return { jobs: rows.map(jobOf), numbers: rows.map(({ number }) => number) };
  }

  async #take(known: number[], count: number): Promise<Row[]> {
    const { key, epoch } = this.#hold.claim;
    const isInDoubt = !this.#hasAsked || this.#unanswered > 0;
    const owed = isInDoubt ? await this.#database.query<Row>(DEALT, [key, known]) : [];
    if (owed.length > 0) return owed;
    this.#hasAsked = true;
    if (performance.now() > this.#lookAt) {
      if ((await this.#database.query(WAITING, [key])).length > 0) this.#left = 0;
      this.#lookAt = performance.now() + STAY_MS / 5;
    }
    const wanted = Math.min(count, this.#left);
    if (wanted <= 0) return [];
    this.#unanswered++;
    const dealt = await this.#database.query<Row>(DEAL, [key, epoch, wanted]);
    this.#unanswered--;
    return dealt;
  }
}
