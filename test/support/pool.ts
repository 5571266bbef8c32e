import { randomBytes } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, vi } from "vitest";
import { signal } from "../../system/processes.ts";
import { findProgram, needs } from "./needs.ts";
import { query, startPostgres, startTemporal } from "./pool-servers.ts";
import { processesWith } from "./program.ts";
import { createWorld } from "./world.ts";

const PROGRAMS = ["temporal", "postgres", "initdb", "pg_isready"];

export const poolTest = needs(...PROGRAMS);

/** One Temporal and one PostgreSQL for a file's tests. */
export function useServers() {
  // Each test starts machines, and many wait out a lease.
  vi.setConfig({ testTimeout: 240_000 });
  const servers = {};
  beforeAll(async () => {
    if (!PROGRAMS.every(findProgram)) return;
    [servers.temporal, servers.postgres] = await Promise.all([startTemporal(), startPostgres()]);
  });
  afterAll(() => Promise.all(Object.values(servers).map((server) => server.close())));
  return servers;
}

/** A person's world, in a repository, with a pool of its own on those servers. It has no machine yet. */
export async function createPoolWorld(servers, script, { settings = {}, lease = "5s", ...options } = {}) {
  const pool = {
    temporal: servers.temporal.address,
    database: await servers.postgres.createDatabase(),
    queue: randomBytes(4).toString("hex"),
    lease,
  };
  const world = await createWorld(script, {
    git: true,
    files: { "a.txt": "start\n" },
    ...options,
    settings: { ...settings, pool },
  });
  return Object.assign(world, {
    pool,
    sql: (text, values) => query(pool.database, text, values),
    machine: (name, more) => startMachine(world, name, more),
    /** Sends a start and resolves to the run's id. */
    async send(...args) {
      const { status, stdout, stderr } = await world.brood(...args, "--pool", "--detach");
      expect(status, stderr).toBe(0);
      return stdout.trim();
    },
  });
}

/** A `pool work` with a home and a store of its own. Its commands find its name in `MACHINE`. */
async function startMachine(world, name, { flags = [], settings = {}, pool = {}, env = {} } = {}) {
  const home = join(world.folder, `machine-${name}`);
  mkdirSync(home);
  const own = { ...world.model.settings, retry: { baseDelay: "10ms" }, ...settings, pool: { ...world.pool, ...pool } };
  world.write(join(home, ".config/brood/config.yaml"), JSON.stringify(own));
  const marks = { MACHINE: name, TEST_MACHINE: home };
  const program = world.start("pool", "work", ...flags, {
    cwd: home,
    env: { HOME: home, BROOD_HOME: join(home, "store"), ...marks, ...env },
  });
  await program.printed(/is ready/);
  const processes = () => processesWith(`TEST_MACHINE=${home}`);
  const signalAll = (which) => processes().filter(({ pid }) => signal(pid, which));
  return {
    program,
    home,
    processes,
    signalAll,
    /** Every process and the disk are gone at once. */
    async destroy() {
      signalAll("SIGSTOP");
      await expect.poll(() => signalAll("SIGKILL")).toEqual([]);
      rmSync(home, { recursive: true, force: true });
    },
  };
}
