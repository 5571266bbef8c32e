import { setTimeout as sleep } from "node:timers/promises";
import { type Command, type ControlMethods, MAX_REQUEST_BYTES } from "../../protocol/control.ts";
import { UsageError } from "../../system/errors.ts";
import { ChannelClosed, type Peer } from "../../system/rpc.ts";
import type { StoredRun } from "../store/folders.ts";
import { reachControl } from "../store/socket.ts";

const POLL_MS = 100;
const ANSWER_MS = 15_000;
/** Room for what JSON-RPC puts around a command. */
const FRAME_BYTES = 100;

/** To the run's supervisor, or straight to the journal when it has none. One that is starting or ending is waited for. */
export async function sendCommand(run: StoredRun, command: Command): Promise<void> {
  // The supervisor would only hang up.
  if (Buffer.byteLength(JSON.stringify(command)) + FRAME_BYTES > MAX_REQUEST_BYTES)
    throw new UsageError("The command is over the limit of 16 MB. Put the bulk in a file, and name that file instead.");
  for (const deadline = performance.now() + ANSWER_MS; performance.now() < deadline; await sleep(POLL_MS)) {
    const peer = await reachControl(run.folder);
    if (peer) {
      return withinTime(peer, peer.rpc("command", command))
        .catch((error) => {
          if (!(error instanceof ChannelClosed)) throw error;
          throw new UsageError(
            `The supervisor of run ${run.id} did not answer. \`brood events ${run.id}\` shows whether it took the command.`,
          );
        })
        .finally(() => peer.close());
    }
    const { commandOffline } = await import("./offline.ts");
    if (await commandOffline(run, command)) return;
  }
  throw new UsageError(`Run ${run.id} is held by a supervisor that cannot be reached.`);
}

export function withinTime<Result>(peer: Peer<ControlMethods>, answer: Promise<Result>): Promise<Result> {
  const timer = setTimeout(() => peer.close(), ANSWER_MS);
  return answer.finally(() => clearTimeout(timer));
}
