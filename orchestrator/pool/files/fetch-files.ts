import { createHash } from "node:crypto";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { UsageError } from "../../../system/errors.ts";
import type { RunPaths } from "../../store/folders.ts";
import type { CheckpointStore } from "../../workspace/checkpoints/store.ts";
import type { Sql } from "../sql.ts";
import { CHUNK_BYTES, OBJECT_ID_BYTES, openStore, PACK_HEAD_BYTES, withFolder } from "./chunks.ts";
import { OUTPUT_NAME } from "./named.ts";
import { addPacks, inTurn } from "./pack-cache.ts";

const FILES_PER_PAGE = 5000;
/** Fewer objects than this become a file each, so that a reader who keeps up does not pile up packs. */
const PACK_FROM = 100;

interface StoredFile {
  run: string;
  id: string;
  earlier: string[];
  /** Of its last chunk. */
  bytes: number;
  output: string | null;
  objects: number | null;
}

/** Brings the checkpoints and long outputs in a replica up to date: a run's, or those of a batch and its slices. */
export function fetchFiles(sql: Sql, key: string, paths: RunPaths, { cache }: { cache?: string } = {}): Promise<void> {
  return inTurn(paths.run, () =>
    withFolder(paths.run, async (scratch) => {
      const store = openStore(paths.checkpoints, scratch);
      const packs = await sql.query<{ pack: string }>(
        "SELECT DISTINCT pack FROM brood.run_packs WHERE run IN ($1, (SELECT batch FROM brood.runs WHERE key = $1))",
        [key],
      );
      await addPacks(
        sql,
        packs.map(({ pack }) => pack),
        store.folder,
        cache,
      );

      const bookmark = join(store.folder, "fetched.json");
      const fetched: Record<string, string> = JSON.parse((await readFile(bookmark, "utf8").catch(() => "")) || "{}");
      for (let isDone = false; !isDone; ) {
        const files = await listAfter(sql, key, fetched);
        if (files.length === 0) return;
        await addObjects(
          sql,
          files.filter(({ objects }) => objects),
          store,
          scratch,
        );
        for (const file of files) if (file.output) await addOutput(sql, file, paths.output, scratch);
        for (const { run, id } of files) fetched[run] = id;
        await writeFile(join(scratch, "bookmark"), JSON.stringify(fetched));
        await rename(join(scratch, "bookmark"), bookmark);
        isDone = files.length < FILES_PER_PAGE;
      }
    }),
  );
}

/** `fetched` has the id of the last file that is here, for each run. */
function listAfter(sql: Sql, key: string, fetched: Record<string, string>): Promise<StoredFile[]> {
  return sql.query<StoredFile>(
    `SELECT run, id, earlier, octet_length(content) AS bytes, output, octet_length(objects) / ${OBJECT_ID_BYTES} AS objects
     FROM brood.runs JOIN brood.run_files ON run = key AND id > coalesce(($2::jsonb ->> key)::bigint, 0)
     WHERE (key = $1 OR batch = $1) AND earlier IS NOT NULL ORDER BY id LIMIT ${FILES_PER_PAGE}`,
    [key, JSON.stringify(fetched)],
  );
}

/** As one pack, and so with one git for any number of calls. */
async function addObjects(sql: Sql, files: StoredFile[], { git, folder }: CheckpointStore, scratch: string) {
  const count = files.reduce((sum, { objects }) => sum + (objects ?? 0), 0);
  if (count === 0) return;
  const head = Buffer.alloc(PACK_HEAD_BYTES, "PACK");
  head.writeUInt32BE(2, 4);
  head.writeUInt32BE(count, 8);
  let bytes = 0;
  async function* joined() {
    const checksum = createHash("sha1").update(head);
    yield head;
    for await (const chunk of contentOf(sql, files)) {
      checksum.update(chunk);
      bytes += chunk.length;
      yield chunk;
    }
    yield checksum.digest();
  }
  const draft = join(scratch, "joined");
  await writeFile(`${draft}.pack`, joined(), { flush: true });
  if (count < PACK_FROM && bytes < CHUNK_BYTES)
    return void (await git.bytes(await readFile(`${draft}.pack`), "unpack-objects", "-q"));
  const name = await git.run("index-pack", `${draft}.pack`);
  for (const part of ["pack", "idx"])
    await rename(`${draft}.${part}`, join(folder, `objects/pack/pack-${name}.${part}`));
}

async function addOutput(sql: Sql, file: StoredFile, folder: string, scratch: string): Promise<void> {
  if (!file.output || !OUTPUT_NAME.test(file.output)) return;
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await writeFile(join(scratch, "output"), contentOf(sql, [file]), { mode: 0o600 });
  await rename(join(scratch, "output"), join(folder, file.output));
}

/** The chunks of these files in order. Small ones come several to a statement. */
async function* contentOf(sql: Sql, files: StoredFile[]): AsyncGenerator<Buffer> {
  const groups: { runs: string[]; ids: string[]; bytes: number }[] = [];
  for (const { run, earlier, id: last, bytes: lastBytes } of files) {
    for (const id of [...earlier, last]) {
      const bytes = id === last ? lastBytes : CHUNK_BYTES;
      let group = groups.at(-1);
      if (!group || group.bytes + bytes > CHUNK_BYTES) {
        group = { runs: [], ids: [], bytes: 0 };
        groups.push(group);
      }
      group.runs.push(run);
      group.ids.push(id);
      group.bytes += bytes;
    }
  }
  for (const { runs, ids } of groups) {
    const rows = await sql.query<{ content: Buffer }>(
      `SELECT content FROM unnest($1::text[], $2::bigint[]) WITH ORDINALITY AS wanted (run, id, place)
       JOIN brood.run_files USING (run, id) ORDER BY place`,
      [runs, ids],
    );
    if (rows.length < ids.length)
      throw new UsageError("The pool no longer has the run's files. It may have been pruned.");
    yield Buffer.concat(rows.map(({ content }) => content));
  }
}
