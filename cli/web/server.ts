import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { hostname } from "node:os";
import { getRequestListener } from "@hono/node-server";
import type { Runs } from "../../orchestrator/runs/runs.ts";
import { UsageError } from "../../system/errors.ts";
import { Guard, isEveryAddress } from "./guard.ts";
import { createRoutes } from "./routes.ts";

/** The same port each time keeps the addresses of runs good. */
const DEFAULT_PORT = 7330;
const MAX_CONNECTIONS = 256;

export async function servePage(runs: Runs, { port, host = "127.0.0.1" }: { port?: number; host?: string }) {
  // Node would take an empty host for every address.
  if (host.trim() === "") throw new UsageError("--host is empty. Give an address, such as 127.0.0.1.");
  const name = host.replace(/^\[(.*)\]$/, "$1");
  const server = createServer();
  server.maxConnections = MAX_CONNECTIONS;
  const bound = await listen(server, name, port);

  const guard = new Guard(name);
  const stopping = new AbortController();
  const working = new Set<Promise<unknown>>();
  const onWork = (work: Promise<unknown>) => {
    const settled: Promise<unknown> = Promise.allSettled([work]).then(() => working.delete(settled));
    working.add(settled);
  };
  const routes = await createRoutes({ runs, guard, port: bound.port, stopping: stopping.signal, onWork });
  server.on("request", getRequestListener(routes.fetch, { overrideGlobalObjects: false }));

  const shown = isEveryAddress(name) ? hostname() : isIPv6(name) ? `[${name}]` : name;
  return {
    address: `http://${shown}:${bound.port}/?token=${guard.token}`,
    isLoopback: /^(127\.|::1$)/.test(bound.address),
    async close() {
      stopping.abort();
      server.close();
      await Promise.all(working);
      server.closeAllConnections();
    },
  };
}

async function listen(server: Server, host: string, port?: number): Promise<AddressInfo> {
  try {
    await once(server.listen(port ?? DEFAULT_PORT, host), "listening");
    return server.address() as AddressInfo;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "EADDRINUSE" && port === undefined) return listen(server, host, 0);
    const remedy =
      code === "EADDRINUSE" || code === "EACCES"
        ? "Give another --port, or 0 for any that is free."
        : "Give --host an address of this machine.";
    throw new UsageError(`Cannot serve the page on ${host}, port ${port ?? DEFAULT_PORT} (${code}). ${remedy}`);
  }
}
