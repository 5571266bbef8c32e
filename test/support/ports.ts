import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";

/** Below what the system hands out, so that no connection or `listen(0)` takes a port before its program does. */
const [FIRST, LAST] = [20_000, 32_000];

const given = new Set();

/** A free port on loopback, for a program that cannot say which one it was given. */
export async function freePort() {
  for (let tries = 0; tries < 100; tries++) {
    const port = randomInt(FIRST, LAST);
    if (given.has(port)) continue;
    given.add(port);
    const server = createServer().listen(port, "127.0.0.1");
    if (!(await once(server, "listening").catch(() => false))) continue;
    await once(server.close(), "close");
    return port;
  }
  throw new Error(`No free port between ${FIRST} and ${LAST}`);
}
