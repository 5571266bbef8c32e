import { randomBytes, randomInt } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { UsageError, within } from "../../../system/errors.ts";
import { writeWholeSync } from "../../../system/write-whole.ts";

export const LOOPBACK = "127.0.0.1";
/** Clear of the usual ports of both servers, and below those that the system gives to outgoing connections. */
const PORTS = [20_000, 32_000] as const;
const MAX_PORT_TRIES = 100;
/** For the servers of a `pool up` that has just been killed. */
const FREE_MS = 3000;

/** Chosen once, so that settings which were pasted keep working. */
export interface Addresses {
  temporalPort: number;
  postgresPort: number;
  password: string;
}

/** Reads `file`, or makes it. Resolves once both ports are free. */
export async function settleAddresses(file: string): Promise<Addresses> {
  if (!existsSync(file)) {
    const temporalPort = await pickPort();
    const chosen = {
      temporalPort,
      postgresPort: await pickPort(temporalPort),
      password: randomBytes(24).toString("hex"),
    };
    writeWholeSync(file, `${JSON.stringify(chosen, null, 2)}\n`, { mode: 0o600, flush: true });
  }
  const addresses = within(file, () => parse(readFileSync(file, "utf8")));
  const deadline = Date.now() + FREE_MS;
  for (const [server, port] of Object.entries({
    Temporal: addresses.temporalPort,
    PostgreSQL: addresses.postgresPort,
  })) {
    while (!(await isFree(port))) {
      if (Date.now() > deadline)
        throw new UsageError(
          `Port ${port}, which this pool's ${server} uses, is taken. Stop the program that has it, or change the port in ${file} and in your settings.`,
        );
      await sleep(100);
    }
  }
  return addresses;
}

function parse(text: string): Addresses {
  const isPort = (port: number) => Number.isInteger(port) && port > 0 && port < 65_536;
  try {
    const { temporalPort, postgresPort, password } = JSON.parse(text);
    if (isPort(temporalPort) && isPort(postgresPort) && /^\w+$/.test(password ?? ""))
      return { temporalPort, postgresPort, password };
  } catch {
    // The parser's message could quote the password.
  }
  throw new UsageError("It must be JSON with temporalPort, postgresPort and password. Fix it, or delete its folder.");
}

async function pickPort(other?: number): Promise<number> {
  for (let tries = 0; tries < MAX_PORT_TRIES; tries++) {
    const port = randomInt(...PORTS);
    if (port !== other && (await isFree(port))) return port;
  }
  throw new UsageError(`No port from ${PORTS.join(" to ")} can be opened on ${LOOPBACK}.`);
}

async function isFree(port: number): Promise<boolean> {
  const server = createServer().listen(port, LOOPBACK);
  try {
    await once(server, "listening");
  } catch {
    return false;
  }
  await once(server.close(), "close");
  return true;
}
