import { once } from "node:events";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { lockExclusively } from "../../../system/database.ts";
import { UsageError } from "../../../system/errors.ts";
import { storeFolder } from "../../settings/paths.ts";
import { LOOPBACK, settleAddresses } from "./addresses.ts";
import { POSTGRES_IS_READY, preparePostgres, urlOf, versionIn } from "./postgres.ts";
import { findPrograms } from "./programs.ts";
import { Server } from "./server.ts";

/** They triple the rate at which workflows start. */
const PRAGMAS = ["journal_mode=WAL", "synchronous=NORMAL"].flatMap((pragma) => ["--sqlite-pragma", pragma]);
const TEMPORAL_IS_READY = /Server:\s+\S+:\d+/;

interface UpOptions {
  env: NodeJS.ProcessEnv;
  stop: AbortSignal;
  onReady(up: { temporal: string; database: string; folder: string }): Promise<void>;
}

/** Runs both servers on loopback until `stop` aborts. If one ends first, it stops the other and rejects. */
export async function runServers(options: UpOptions): Promise<void> {
  const folder = join(storeFolder(options.env), "servers");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const unlock = lockExclusively(join(folder, "lock"), 0);
  if (!unlock)
    throw new UsageError(
      `Another \`brood pool up\` is running with the data in ${folder}. Use that one, or stop it first.`,
    );
  const servers: Server[] = [];
  try {
    await serve(folder, servers, options);
  } finally {
    await Promise.all(servers.map((server) => server.stop()));
    unlock();
  }
}

async function serve(folder: string, servers: Server[], { env: given, stop, onReady }: UpOptions): Promise<void> {
  const stopped = once(stop, "abort").then(() => undefined);
  const [file, postgresFolder] = [join(folder, "servers.json"), join(folder, "postgres")];
  const version = versionIn(postgresFolder);
  const programs = findPrograms(given, version);
  if (version && !existsSync(file))
    throw new UsageError(
      `${file} had the database's password, and is gone. Put it back, or delete ${folder} to start anew.`,
    );
  const addresses = await settleAddresses(file);
  // These are for other servers.
  const env = Object.fromEntries(Object.entries(given).filter(([name]) => !/^(PG|TEMPORAL_)/.test(name)));
  const startPostgres = await preparePostgres(postgresFolder, { programs, addresses, env });
  if (stop.aborted) return;

  const flags = ["--headless", "--ip", LOOPBACK, "--port", `${addresses.temporalPort}`, "--db-filename", "temporal.db"];
  if (given.TEMPORAL_NAMESPACE) flags.push(`--namespace=${given.TEMPORAL_NAMESPACE}`);
  const temporal = new Server("Temporal", [programs.temporal, "server", "start-dev", ...flags, ...PRAGMAS], {
    cwd: folder,
    env,
  });
  servers.push(temporal);
  const postgres = startPostgres();
  servers.push(postgres);
  await Promise.all([temporal.untilPrinted(TEMPORAL_IS_READY, stop), postgres.untilPrinted(POSTGRES_IS_READY, stop)]);
  if (stop.aborted) return;

  await onReady({ temporal: `${LOOPBACK}:${addresses.temporalPort}`, database: urlOf(addresses), folder });
  const end = await Promise.race([stopped, temporal.ended, postgres.ended]);
  if (end && !stop.aborted) throw new Error(`${end}\nBoth servers are stopped. To start them again: brood pool up`);
}
