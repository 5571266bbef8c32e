import { lstatSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Event } from "../../../protocol/events.ts";
import type { Place } from "../../../protocol/worktree-events.ts";
import { StoreError } from "../../../system/errors.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { cutOff } from "../../workspace/travel/commits.ts";
import { borrowing } from "../../workspace/travel/objects.ts";
import { isHere } from "../../workspace/travel/place.ts";
import type { Sql } from "../sql.ts";
import { chunksOf, OBJECT_ID_BYTES, objectIdOf, openStore, PACK_HEAD_BYTES, withFolder, writePack } from "./chunks.ts";
import { objectsNamedBy, outputsNamedBy } from "./named.ts";

/** To forget some costs only sending them again. */
const MAX_REMEMBERED = 500_000;
const ROWS_PER_PAGE = 1000;

type Holder = Pick<RunWriter, "state" | "paths">;
type Label = { output?: string; objects?: Buffer };

/** Stores what a run's events name, for the holder of one epoch. */
export class RunFiles {
  readonly #sql: Sql;
  readonly #key: string;
  readonly #epoch: number;
  /** Objects, with all that they lead to, and names of long outputs. */
  readonly #stored = new Set<string>();
  #hasAsked = false;

  constructor(sql: Sql, key: string, epoch: number) {
    this.#sql = sql;
    this.#key = key;
    this.#epoch = epoch;
  }

  /** Comes before the append of these events. After a failure it can be called again. */
  async save(events: Event[], holder: Holder): Promise<void> {
    const { state, paths } = holder;
    const { pool } = state;
    if (!pool) return;
    const isNew = (name?: string): name is string =>
      name !== undefined && name !== pool.start.base && !this.#stored.has(name);
    const objects = [...new Set(events.flatMap(objectsNamedBy))].filter(isNew);
    const outputs = [...new Set(events.flatMap((event) => outputsNamedBy(event, paths.output)))].filter(isNew);
    if (objects.length + outputs.length === 0) return;
    if (!this.#hasAsked) await this.#askWhatIsStored();
    if (objects.some(isNew)) await this.#saveObjects(objects.filter(isNew), holder, pool);
    for (const output of outputs.filter(isNew)) {
      const file = join(paths.output, output);
      // Any command can put a name in its result.
      if (!lstatSync(file, { throwIfNoEntry: false })?.isFile()) continue;
      await this.#upload(chunksOf(file), { output });
      this.#remember([output]);
    }
  }

  async #askWhatIsStored(): Promise<void> {
    for (let after = { run: "", id: "0" }; this.#stored.size < MAX_REMEMBERED / 2; ) {
      const rows = await this.#sql.query<{ run: string; id: string; output: string | null; objects: Buffer | null }>(
        `SELECT run, id, output, objects FROM brood.run_files
         WHERE run IN (SELECT key FROM brood.runs WHERE key = $1 OR batch = $1) AND earlier IS NOT NULL AND (run, id) > ($2, $3)
         ORDER BY run, id LIMIT ${ROWS_PER_PAGE}`,
        [this.#key, after.run, after.id],
      );
      for (const { output, objects } of rows)
        this.#remember(output ? [output] : (objects?.toString("hex").match(/.{40}/g) ?? []));
      after = rows.at(-1) ?? after;
      if (rows.length < ROWS_PER_PAGE) break;
    }
    this.#hasAsked = true;
  }

  #saveObjects(named: string[], holder: Holder, { start, repository }: Place): Promise<void> {
    const { paths } = holder;
    return withFolder(paths.run, async (scratch) => {
      const store = openStore(paths.checkpoints, scratch).git;
      const own = isHere(holder) && repository !== paths.checkpoints ? repository : undefined;
      const git = await cutOff(own ? borrowing(store, own) : store, scratch, start, own);
      const revisions = [...named, `^${start.base}`, `^${start.base}^{tree}`];
      const listed = await git.feed(`${revisions.join("\n")}\n`, "rev-list", "--objects", "--stdin");
      const lines = listed.split("\n").filter((line) => line && !this.#stored.has(objectIdOf(line)));
      const ids = lines.map(objectIdOf);
      if (ids.length > 0) {
        const pack = await writePack(git, lines, scratch);
        // Without their heads and checksums, any number of packs can be joined into one.
        const entries = chunksOf(pack, { start: PACK_HEAD_BYTES, end: statSync(pack).size - OBJECT_ID_BYTES - 1 });
        await this.#upload(entries, { objects: Buffer.from(ids.join(""), "hex") });
      }
      this.#remember([...ids, ...named]);
    });
  }

  /** A file counts once its last chunk is there, which names the others. */
  async #upload(chunks: AsyncIterable<Buffer>, label: Label): Promise<void> {
    const earlier: string[] = [];
    let last: Buffer | undefined;
    for await (const chunk of chunks) {
      if (last) earlier.push(await this.#insert(last, {}));
      last = chunk;
    }
    await this.#insert(last ?? Buffer.alloc(0), { ...label, earlier });
  }

  /** The lock makes a takeover wait for the statement, so a run's rows are committed in the order of their ids. */
  async #insert(content: Buffer, { earlier, output, objects }: Label & { earlier?: string[] }): Promise<string> {
    const [row] = await this.#sql.query<{ id: string }>(
      `INSERT INTO brood.run_files (run, content, earlier, output, objects)
       SELECT key, $3, $4, $5, $6 FROM brood.runs WHERE key = $1 AND epoch = $2 FOR NO KEY UPDATE RETURNING id`,
      [this.#key, this.#epoch, content, earlier, output, objects],
    );
    if (!row) throw new StoreError("Another process has taken the run over");
    return row.id;
  }

  #remember(names: string[]): void {
    if (this.#stored.size > MAX_REMEMBERED) this.#stored.clear();
    for (const name of names) this.#stored.add(name);
  }
}
