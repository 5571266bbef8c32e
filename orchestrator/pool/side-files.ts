import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { isWithin } from "../../system/paths.ts";
import type { RunPaths } from "../store/folders.ts";
import { SHORT_QUERY_MS } from "./database.ts";
import type { RunRow } from "./run-row.ts";
import type { Sql } from "./sql.ts";

/** A life goes on sending after it has let go of the run, so a person's hold does not fence it. Another machine's does. */
const IS_LATEST_LIFE = "key = $1 AND (epoch = $2 OR machine IS NULL)";

/** Says that the spans and notices up to `seq` need no further life. */
export async function markDelivered(sql: Sql, { key, epoch, seq }: Pick<RunRow, "key" | "epoch" | "seq">) {
  const statement = `UPDATE brood.runs SET is_delivered = true WHERE ${IS_LATEST_LIFE} AND seq = $3`;
  await sql.query(statement, [key, epoch, seq], SHORT_QUERY_MS);
}

/** The small files beside a journal that say how far its spans and notices have come. The next machine goes on from them. */
export class SideFiles {
  readonly #sql: Sql;
  readonly #key: string;
  readonly #paths: RunPaths;
  /** As the database has them. */
  #stored = new Map<string, Buffer>();

  constructor(sql: Sql, key: string, paths: RunPaths) {
    this.#sql = sql;
    this.#key = key;
    this.#paths = paths;
  }

  async fetch(): Promise<void> {
    const statement = "SELECT path, content FROM brood.side_files WHERE run = $1";
    const rows = await this.#sql.query<{ path: string; content: Buffer }>(statement, [this.#key]);
    this.#stored = new Map(rows.map(({ path, content }) => [path, content]));
    const here = this.#read();
    for (const path of here.keys()) if (!this.#stored.has(path)) rmSync(join(this.#paths.run, path), { force: true });
    for (const [path, content] of this.#stored) {
      const file = join(this.#paths.run, path);
      if (here.get(path)?.equals(content) || !this.#locations.some((location) => isWithin(location, file))) continue;
      mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
      // Another command may be reading it.
      const draft = join(this.#paths.run, `side-file.${process.pid}.part`);
      writeFileSync(draft, content, { mode: 0o600 });
      renameSync(draft, file);
    }
  }

  /** Stores what has changed, unless a machine has claimed the run since `epoch`. One call at a time. */
  async save(epoch: number): Promise<void> {
    const here = this.#read();
    const changed = [...here].filter(([path, content]) => !this.#stored.get(path)?.equals(content));
    const gone = [...this.#stored.keys()].filter((path) => !here.has(path));
    if (changed.length + gone.length === 0) return;
    await this.#sql.query(
      `WITH latest AS (SELECT key FROM brood.runs WHERE ${IS_LATEST_LIFE}),
        gone AS (DELETE FROM brood.side_files WHERE run IN (TABLE latest) AND path = ANY($3))
        INSERT INTO brood.side_files SELECT * FROM latest, unnest($4::text[], $5::bytea[])
        ON CONFLICT (run, path) DO UPDATE SET content = excluded.content`,
      [this.#key, epoch, gone, changed.map(([path]) => path), changed.map(([, content]) => content)],
      SHORT_QUERY_MS,
    );
    this.#stored = here;
  }

  get #locations(): string[] {
    const { bookmarks, notices, setbacks } = this.#paths;
    return [bookmarks, notices, setbacks];
  }

  /** By their paths from the run's folder. A lock is of one machine, and to read it would drop it. */
  #read(): Map<string, Buffer> {
    const files = this.#locations
      .filter(existsSync)
      .flatMap((location) =>
        statSync(location).isDirectory() ? readdirSync(location).map((name) => join(location, name)) : location,
      )
      .filter((file) => !file.endsWith(".lock"));
    const contents = new Map<string, Buffer>();
    for (const file of files) {
      try {
        contents.set(relative(this.#paths.run, file), readFileSync(file));
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error; // Another process may have removed it.
      }
    }
    return contents;
  }
}
