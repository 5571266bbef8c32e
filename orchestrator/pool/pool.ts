import { hash } from "node:crypto";
import { join } from "node:path";
import { storeFolder } from "../settings/paths.ts";
import type { PoolSettings } from "../settings/pool.ts";
import { Database } from "./database.ts";
import { PoolStore } from "./pool-store.ts";

/** A pool as one process has it. Temporal is reached only by those that start a run or take one. */
export interface Pool {
  settings: PoolSettings;
  env: NodeJS.ProcessEnv;
  database: Database;
  store: PoolStore;
  /** Where this machine keeps its files of this pool. All of them can be had again from the database. */
  folder: string;
}

export async function openPool(settings: PoolSettings, env: NodeJS.ProcessEnv): Promise<Pool> {
  const database = await Database.open(settings.database);
  const folder = join(storeFolder(env), "pool", hash("sha256", database.address).slice(0, 8));
  return { settings, env, database, folder, store: new PoolStore(database, folder) };
}
