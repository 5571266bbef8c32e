import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { withSlice } from "../../pool/batch/hold-slice.ts";
import { DatabaseAway } from "../../pool/database.ts";
import { fetchFiles } from "../../pool/files/fetch-files.ts";
import type { Pool } from "../../pool/pool.ts";
import { Replica } from "../../pool/replica.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { endDecided } from "../offline.ts";
import { POLL_MS, REACH_MS } from "../reach.ts";

/** For the holder of a batch: adds to some of its slices, and then brings its own `writer` up to date. */
export async function changeSlices(
  { database }: Pool,
  writer: RunWriter,
  keys: Iterable<string>,
  change: (slice: RunWriter, key: string) => unknown,
): Promise<void> {
  await writer.written();
  const changeOne = (key: string) =>
    withSlice({ database, folder: writer.paths.run }, key, (slice) => {
      slice.secrets = writer.secrets;
      return change(slice, key);
    });
  for (const key of keys) {
    for (const until = performance.now() + REACH_MS; !(await changeOne(key)); await sleep(POLL_MS))
      if (performance.now() > until) throw new DatabaseAway(`Another process holds the slice ${key}.`);
  }
  await Replica.fetch(database, writer.id, writer.paths.store);
  writer.catchUp();
}

/** Puts away those of a slice's agents whose outcome is decided, which takes their files. */
export async function endDecidedIn(pool: Pool, key: string, slice: RunWriter): Promise<void> {
  await fetchFilesOf(pool, key, slice);
  await endDecided(slice, pool.env);
}

export const fetchFilesOf = ({ database, folder }: Pool, key: string, { paths }: RunWriter) =>
  fetchFiles(database, key, paths, { cache: join(folder, "cache") });
