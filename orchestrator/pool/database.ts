import type { ClientConfig, Pool, PoolClient } from "pg";
import { messageOf, UsageError, within } from "../../system/errors.ts";
import { Listener } from "./listener.ts";
import { loadPg } from "./peers.ts";
import { migrate } from "./schema.ts";
import type { Prepared, Sql } from "./sql.ts";

const CONNECT_MS = 4000;
const QUERY_MS = 30_000;
/** For a statement on one row, where a connection that has gone silent would hold a run up. */
export const SHORT_QUERY_MS = 4000;
const KEEP_ALIVE_MS = 10_000;
/** A process that is frozen in a transaction must not hold a run's row for ever. */
const IDLE_IN_TRANSACTION_MS = 20_000;
const MAX_CONNECTIONS = 2;
/** Classes of SQLSTATE that pass: a connection's, a deadlock, a server that is full, and one that stops or starts. */
const PASSING = /^(08|40|53|57)/;

/** The server gave no answer, or one that may be different in a moment. A statement may have taken effect. */
export class DatabaseAway extends UsageError {}

/** The pool's PostgreSQL database. It never keeps a process alive, and no error of it has the password. */
export class Database implements Sql {
  /** Its host, port and name. */
  readonly address: string;
  readonly listener: Listener;
  readonly #pool: Pool;
  readonly #password?: string;

  /** Makes Brood's schema, or brings it up to date. */
  static async open(url: string): Promise<Database> {
    const pg = await loadPg();
    // The URL may name files, such as a certificate.
    const database = within("pool.database", () => new Database(pg, url));
    try {
      await migrate(database);
      return database;
    } catch (error) {
      void database.close();
      throw error;
    }
  }

  private constructor(pg: typeof import("pg"), url: string) {
    const config: ClientConfig = {
      connectionString: url,
      fallback_application_name: "brood",
      connectionTimeoutMillis: CONNECT_MS,
      keepAlive: true,
      keepAliveInitialDelayMillis: KEEP_ALIVE_MS,
    };
    const { host, port, database, password } = new pg.Client(config);
    this.address = `${host}:${port}/${database}`;
    this.#password = typeof password === "string" ? password : undefined;
    this.#pool = new pg.Pool({ ...config, max: MAX_CONNECTIONS, allowExitOnIdle: true });
    // A connection that breaks between statements is replaced by the next one.
    this.#pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
    this.listener = new Listener(() => new pg.Client(config));
  }

  query<Row>(statement: string | Prepared, values?: unknown[], timeoutMs?: number): Promise<Row[]> {
    return this.#withClient((sql) => sql.query<Row>(statement, values, timeoutMs));
  }

  /** `work` must use the `sql` that it is given. */
  transaction<Result>(work: (sql: Sql) => Promise<Result>): Promise<Result> {
    return this.#withClient(async (sql) => {
      await sql.query(`BEGIN; SET LOCAL idle_in_transaction_session_timeout = ${IDLE_IN_TRANSACTION_MS}`);
      const result = await work(sql);
      await sql.query("COMMIT");
      return result;
    });
  }

  /** Wakes those who listen. They also poll, so a notice that is lost costs only time. */
  notify(channel: string): Promise<unknown> {
    return this.query("SELECT pg_notify($1, '')", [channel], CONNECT_MS).catch(() => {});
  }

  async close(): Promise<void> {
    this.listener.close();
    if (!this.#pool.ending) await this.#pool.end();
  }

  async #withClient<Result>(work: (sql: Sql) => Promise<Result>): Promise<Result> {
    const explain = (error: unknown) => Promise.reject(this.#explain(error));
    const client: PoolClient = await this.#pool.connect().catch(explain);
    const query: Sql["query"] = (given, values, timeoutMs = QUERY_MS) => {
      const statement = { ...(typeof given === "string" ? { text: given } : given), values, query_timeout: timeoutMs };
      return client.query(statement).then(({ rows }) => rows, explain);
    };
    try {
      const result = await work({ query });
      client.release();
      return result;
    } catch (error) {
      // To close the connection also ends its transaction, and a statement that is still under way.
      client.release(true);
      throw error;
    }
  }

  #explain(error: unknown): UsageError {
    const { code = "", severity } = error as { code?: string; severity?: string };
    const said = messageOf(error) || code;
    const reason = this.#password ? said.replaceAll(this.#password, "***") : said;
    const name = `The pool's PostgreSQL database at ${this.address}`;
    if (said.includes("password must be a")) return new UsageError(`${name} wants a password, and its URL has none.`);
    return severity && !PASSING.test(code)
      ? new UsageError(`${name} refused: ${reason}.`, { cause: { code } })
      : new DatabaseAway(`${name} cannot be reached: ${reason}.`);
  }
}
