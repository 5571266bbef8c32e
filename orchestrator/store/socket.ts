import { once } from "node:events";
import { chmodSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { type ControlMethods, MAX_REQUEST_BYTES } from "../../protocol/control.ts";
import { dispatch, Peer } from "../../system/rpc.ts";

const NAME = "control.sock";
const MAX_PATH_BYTES = 100;
const MAX_CONNECTIONS = 256;

/** Serves a live run on a socket in its folder, which only its user can enter. Returns the function that stops that. */
export async function serveControl(folder: string, methods: ControlMethods): Promise<() => void> {
  const path = join(folder, NAME);
  const connections = new Set<Socket>();
  const server = createServer((socket) => {
    connections.add(socket);
    const peer = new Peer(socket, (method, params) => dispatch(methods, method, params), MAX_REQUEST_BYTES);
    void peer.closed.then(() => connections.delete(socket));
  });
  server.maxConnections = MAX_CONNECTIONS;
  rmSync(path, { force: true }); // A dead supervisor's. The caller holds the lock.
  await byShortPath(folder, (short) => once(server.listen(short), "listening"));
  chmodSync(path, 0o600);
  return () => {
    server.close();
    rmSync(path, { force: true });
    for (const socket of connections) socket.unref().destroySoon();
  };
}

/** Resolves to undefined when nobody serves the run. */
export function reachControl(folder: string): Promise<Peer<ControlMethods> | undefined> {
  return byShortPath(folder, async (short) => {
    const socket = connect(short);
    await once(socket, "connect");
    return new Peer<ControlMethods>(socket, () => undefined);
  }).catch(() => undefined);
}

/** The kernel limits a socket's path, but follows a link in it. `/tmp` is named because `TMPDIR` may be long too. */
async function byShortPath<Result>(folder: string, use: (path: string) => Promise<Result>): Promise<Result> {
  if (Buffer.byteLength(join(folder, NAME)) <= MAX_PATH_BYTES) return use(join(folder, NAME));
  const scratch = mkdtempSync("/tmp/brood-");
  try {
    symlinkSync(folder, join(scratch, "run"));
    return await use(join(scratch, "run", NAME));
  } finally {
    rmSync(scratch, { recursive: true });
  }
}
