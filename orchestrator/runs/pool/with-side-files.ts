import type { Pool } from "../../pool/pool.ts";
import { readRow } from "../../pool/run-row.ts";
import { SideFiles } from "../../pool/side-files.ts";
import { LocalStore } from "../../store/local-store.ts";
import type { ServiceContext } from "../context.ts";

/** `work` gets the run's replica as a local run, and what it notes beside the journal is stored in the pool. */
export async function withSideFiles<Result>(
  context: ServiceContext,
  { database, store }: Pool,
  id: string,
  work: (context: ServiceContext) => Promise<Result>,
): Promise<Result> {
  const [{ epoch }, paths] = [await readRow(database, id), await store.pathsOf(id)];
  const files = new SideFiles(database, id, paths);
  await files.fetch();
  const result = await work({ ...context, store: new LocalStore(paths.store) });
  await files.save(epoch);
  return result;
}
