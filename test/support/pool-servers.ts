import { execFileSync, spawn, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { freePort } from "./ports.ts";

const READY_MS = 20_000;
const PROBE_MS = 5000;
/** Temporal chooses more ports for itself, and another test may take one before it listens there. */
const STARTS = 3;
/** PostgreSQL refuses to run as root. */
const OWNER = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};

/** A real PostgreSQL on loopback. `stop` and `start` keep its data, and `close` removes it. */
export async function startPostgres() {
  const folder = mkdtempSync(join(tmpdir(), "brood-postgres-"));
  if (OWNER.uid) chownSync(folder, OWNER.uid, OWNER.gid);
  const options = { cwd: folder, stdio: "ignore", ...OWNER };
  execFileSync(
    "initdb",
    ["-D", "data", "-U", "brood", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"],
    options,
  );
  writeFileSync(
    join(folder, "data/pg_hba.conf"),
    "host all guest 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n",
  );
  const port = await freePort();
  const server = await serve(folder, {
    spawn: () => spawn("postgres", ["-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-N", "200"], options),
    probe: ["pg_isready", "-h", "127.0.0.1", "-p", port],
    signal: "SIGQUIT",
  });
  const urlOf = (name) => `postgres://brood@127.0.0.1:${port}/${name}`;
  return {
    ...server,
    port,
    /** Resolves to the URL of a new, empty database. */
    async createDatabase() {
      const name = `test_${randomBytes(4).toString("hex")}`;
      await query(urlOf("postgres"), `CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    /** The one user who is asked for a password. */
    createGuest: (password) => query(urlOf("postgres"), `CREATE ROLE guest SUPERUSER LOGIN PASSWORD '${password}'`),
  };
}

/** Temporal's development server, in the same way. */
export async function startTemporal() {
  const folder = mkdtempSync(join(tmpdir(), "brood-temporal-"));
  const port = await freePort();
  const address = `127.0.0.1:${port}`;
  const pragmas = ["journal_mode=WAL", "synchronous=NORMAL"].flatMap((pragma) => ["--sqlite-pragma", pragma]);
  const flags = ["--headless", "--ip", "127.0.0.1", "--port", port, "--db-filename", "temporal.db", ...pragmas];
  const server = await serve(folder, {
    spawn: () =>
      spawn("temporal", ["server", "start-dev", ...flags], { cwd: folder, stdio: ["ignore", "ignore", "pipe"] }),
    probe: ["temporal", "operator", "namespace", "describe", "-n", "default", "--address", address],
    signal: "SIGKILL",
  });
  return { ...server, port, address };
}

/** One statement, on a connection of its own. */
export async function query(url, text, values) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

async function serve(folder, { spawn: launch, probe: [program, ...args], signal }) {
  let running = null;
  const kill = () => running?.child.kill(signal);
  /** Resolves to why the server is not ready, if it is not. */
  async function startOnce() {
    const child = launch();
    running = { child, exited: once(child, "exit") };
    let [said, death] = ["", null];
    child.stderr?.on("data", (text) => {
      said = (said + text).slice(-2000);
    });
    child.on("exit", (status, by) => {
      death = `${child.spawnfile} died (${by ?? status}): ${said}`;
      if (!child.killed) console.error(death);
    });
    for (const deadline = Date.now() + READY_MS; !death && Date.now() < deadline; await sleep(50))
      if (spawnSync(program, args, { timeout: PROBE_MS }).status === 0) return null;
    return death ?? `${child.spawnfile} did not answer: ${said}`;
  }
  const server = {
    async start() {
      const failures = [];
      while (failures.length < STARTS) {
        const failure = await startOnce();
        if (!failure) return;
        failures.push(failure);
        await server.stop();
      }
      throw new Error(failures.join("\n"));
    },
    async stop() {
      kill();
      await running.exited;
    },
    async close() {
      await server.stop();
      process.off("exit", kill);
      rmSync(folder, { recursive: true, force: true });
    },
  };
  process.on("exit", kill);
  await server.start();
  return server;
}
