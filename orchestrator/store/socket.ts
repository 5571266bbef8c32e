import { once } from "node:events";
import { chmodSync, existsSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import type { MergeRequest } from "../../protocol/changes.ts";
import { type Command, type ControlMethods, MAX_REQUEST_BYTES } from "../../protocol/control.ts";
import { Unanswered, UsageError } from "../../system/errors.ts";
import { ChannelClosed, dispatch, Peer } from "../../system/rpc.ts";

const NAME = "control.sock";
const MAX_PATH_BYTES = 100;
const MAX_CONNECTIONS = 256;
export const ANSWER_MS = 15_000;
const MERGE_MS = 30 * 60_000;
/** Room for what JSON-RPC puts around a command. */
const FRAME_BYTES = 100;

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

export const hasSocket = (folder: string) => existsSync(join(folder, NAME));

/** Resolves to false when nobody serves the run. */
export async function sendControl({ id, folder }: { id: string; folder: string }, command: Command): Promise<boolean> {
  checkSize(command); // The supervisor would only hang up.
  return (
    (await ask(
      folder,
      (peer) => peer.rpc("command", command),
      ANSWER_MS,
      () => noAnswer(id),
    )) !== undefined
  );
}

export function checkSize(command: Command): void {
  if (Buffer.byteLength(JSON.stringify(command)) + FRAME_BYTES > MAX_REQUEST_BYTES)
    throw new UsageError("The command is over the limit of 16 MB. Put the bulk in a file, and name that file instead.");
}

export const noAnswer = (id: string) =>
  new Unanswered(
    `The supervisor of run ${id} did not answer. \`brood events ${id}\` shows whether it took the command.`,
  );

/** Resolves to null when nobody serves the run. */
export async function sendMerge({ id, folder }: { id: string; folder: string }, request: MergeRequest) {
  const unanswered = () =>
    new Error(`The supervisor of run ${id} did not answer. \`brood status ${id}\` shows whether the work is merged.`);
  return (await ask(folder, (peer) => peer.rpc("merge", request), MERGE_MS, unanswered))?.answer ?? null;
}

/** One request on a connection of its own. Resolves to undefined when nobody serves the run. */
async function ask<Answer>(
  folder: string,
  request: (peer: Peer<ControlMethods>) => Promise<Answer>,
  ms: number,
  unanswered: () => Error,
): Promise<{ answer: Answer } | undefined> {
  const peer = await reachControl(folder);
  if (!peer) return undefined;
  try {
    return { answer: await withinTime(peer, request(peer), ms) };
  } catch (error) {
    throw error instanceof ChannelClosed ? unanswered() : error;
  } finally {
    peer.close();
  }
}

export function withinTime<Result>(peer: Peer<ControlMethods>, answer: Promise<Result>, ms: number): Promise<Result> {
  const timer = setTimeout(() => peer.close(), ms);
  return answer.finally(() => clearTimeout(timer));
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
