import { spawnSync } from "node:child_process";
import {
  chownSync,
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { UsageError } from "../../../system/errors.ts";
import { type Addresses, LOOPBACK } from "./addresses.ts";
import type { Programs } from "./programs.ts";
import { Server, type ServerOptions } from "./server.ts";

const USER = "brood";
/** Each machine, supervisor and reader has up to three. */
const MAX_CONNECTIONS = 300;

export const POSTGRES_IS_READY = /ready to accept connections/;

export const urlOf = ({ password, postgresPort }: Addresses) =>
  `postgres://${USER}:${password}@${LOOPBACK}:${postgresPort}/postgres`;

export function versionIn(folder: string): string | undefined {
  const file = join(folder, "data", "PG_VERSION");
  return existsSync(file) ? readFileSync(file, "utf8").trim() : undefined;
}

/** Makes the data in `folder` if there is none, and resolves to the function that starts the server. */
export async function preparePostgres(
  folder: string,
  { programs, addresses, env }: { programs: Programs; addresses: Addresses; env: NodeJS.ProcessEnv },
): Promise<() => Server> {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const owner = process.getuid?.() === 0 ? ordinaryOwner(folder) : undefined;
  if (owner) chownSync(folder, owner.uid, owner.gid);
  // Root's home is closed to that user. Linux lets a process go through a folder that it was handed open.
  const descriptor = owner && process.platform === "linux" ? openSync(folder, "r") : undefined;
  const seen = descriptor === undefined ? folder : "/proc/self/fd/3";
  const options: ServerOptions = { ...owner, descriptor, cwd: "/", env: { ...env, LC_ALL: "C" } };
  if (owner) checkReach(owner, [programs.postgres, programs.initdb, ...(seen === folder ? [folder] : [])]);

  if (!versionIn(folder)) {
    const [fresh, secret] = [join(folder, "new"), join(folder, "password")];
    rmSync(fresh, { recursive: true, force: true });
    writeFileSync(secret, addresses.password, { mode: 0o600 });
    if (owner) chownSync(secret, owner.uid, owner.gid);
    const login = ["-U", USER, "-A", "scram-sha-256", `--pwfile=${seen}/password`];
    const initdb = new Server(
      "initdb",
      [programs.initdb, "-D", `${seen}/new`, ...login, "-E", "UTF8", "--no-locale"],
      options,
    );
    const end = await initdb.ended;
    rmSync(secret);
    if (!initdb.hasSucceeded) throw new UsageError(end);
    renameSync(fresh, join(folder, "data"));
  }
  const flags = ["-h", LOOPBACK, "-p", `${addresses.postgresPort}`, "-k", "", "-N", `${MAX_CONNECTIONS}`];
  return () => new Server("PostgreSQL", [programs.postgres, "-D", `${seen}/data`, ...flags], options);
}

/** PostgreSQL refuses to run as root. */
function ordinaryOwner(folder: string): { uid: number; gid: number } {
  const { uid, gid } = statSync(folder);
  if (uid !== 0) return { uid, gid };
  for (const name of ["postgres", "nobody"]) {
    const [uid, gid] = ["-u", "-g"].map((flag) => Number(spawnSync("/usr/bin/id", [flag, name]).stdout));
    if (uid && gid) return { uid, gid };
  }
  throw new UsageError(
    "PostgreSQL does not run as root, and there is no user postgres or nobody. Run this as an ordinary user.",
  );
}

function checkReach(owner: { uid: number; gid: number }, paths: string[]): void {
  const closed = paths.find(
    (path) => spawnSync("/bin/sh", ["-c", 'test -x "$0"', path], { ...owner, cwd: "/" }).status !== 0,
  );
  if (closed)
    throw new UsageError(
      `PostgreSQL does not run as root, and the user ${owner.uid} that it would run as cannot reach ${closed}. Put that where all users can, or run this as an ordinary user.`,
    );
}
